#include "runtime/execute.h"

#include <algorithm>

#include "kernels/layout.h"

namespace nnferry::runtime {
namespace {

using kernels::divide_up;
using kernels::Range;

// The least work that repays handing a task to another thread.
constexpr double kFlopsPerTask = 500'000;
constexpr double kFloatsPerTask = 16'000;
// More tasks than threads, so that a thread that is held up leaves its share to the others.
constexpr int64_t kTasksPerThread = 4;

float* writable(const Slot& slot, const Memory& memory) {
  if (slot.space == Slot::Space::kOutput) return memory.outputs[slot.index];
  return memory.arena + memory.buffers[slot.index].offset;
}

const float* readable(const Slot& slot, const Memory& memory) {
  if (slot.space == Slot::Space::kNone) return nullptr;
  if (slot.space == Slot::Space::kInput) return memory.inputs[slot.index];
  if (slot.space == Slot::Space::kConstant) return memory.constants[slot.index];
  return writable(slot, memory);
}

class StepRunner {
 public:
  StepRunner(const Step& step, const Memory& memory, ThreadPool& pool)
      : pool_(pool),
        flops_(flops(step.kernel)),
        input_(readable(step.input, memory)),
        weights_(readable(step.weights, memory)),
        output_(writable(step.output, memory)),
        epilogue_{readable(step.scale, memory), readable(step.shift, memory), readable(step.addend, memory),
                  readable(step.slopes, memory), step.activation} {}

  // Cutting the pixels makes every task read all weights, and cutting the panels makes it read all pixels. So
  // the larger of the two is cut first.
  void operator()(const Convolve& kernel) const {
    const kernels::Convolution& convolution = kernel.group;
    const kernels::PackedLayout& layout = convolution.layout;
    const Range pixels{0, convolution.window.output_pixels()};
    const Range panels{0, layout.panels()};
    const int64_t wanted = divide_up(tasks_worth(flops_ / kFlopsPerTask), kernel.groups);
    const bool weights_larger = layout.filters * layout.taps > pixels.size();
    const int64_t panel_parts = weights_larger ? std::min(wanted, panels.size()) : 1;
    const int64_t pixel_parts = std::min(divide_up(wanted, panel_parts), pixels.size());
    pool_.parallel_for(kernel.groups * pixel_parts * panel_parts, [&](int64_t task) {
      const int64_t group = task / panel_parts / pixel_parts;
      const int64_t filter = group * layout.filters;
      kernels::convolve(convolution, input_ + group * layout.channels, weights_ + group * layout.size(),
                        epilogue_.from(filter, filter), output_ + filter,
                        pixels.part(task / panel_parts % pixel_parts, pixel_parts),
                        panels.part(task % panel_parts, panel_parts));
    });
  }

  void operator()(const ConvolveDepthwise& kernel) const {
    split(kernel.window.output_lines(), flops_, [&](Range lines) {
      kernels::convolve_depthwise(kernel.window, kernel.channels, input_, weights_, epilogue_, output_,
                                  lines);
    });
  }

  void operator()(const Pool& kernel) const {
    split(kernel.window.output_lines(), flops_, [&](Range lines) {
      kernels::pool(kernel.pooling, kernel.window, kernel.channels, input_, output_, lines);
    });
  }

  void operator()(const Elementwise& kernel) const {
    if (epilogue_.scale || epilogue_.shift || epilogue_.slopes) {
      split(kernel.rows, flops_,
            [&](Range rows) { finish(rows.begin * kernel.channels, rows.size(), kernel.channels); });
    } else {
      // Nothing depends on the channel, so long rows fill the vectors best.
      split(kernel.rows * kernel.channels, flops_, [&](Range part) { finish(part.begin, 1, part.size()); });
    }
  }

  void operator()(const Transpose& kernel) const {
    const Range rows{0, kernel.rows};
    const Range columns{0, kernel.columns};
    const int64_t size = kernel.rows * kernel.columns;
    const int64_t parts = tasks_worth(static_cast<double>(size) / kFloatsPerTask);
    const bool tall = kernel.rows > kernel.columns;
    split(kernel.matrices * parts, static_cast<double>(kernel.matrices * size), [&](Range pieces) {
      for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
        const int64_t offset = piece / parts * size;
        kernels::transpose(input_ + offset, kernel.rows, kernel.columns, output_ + offset,
                           tall ? rows.part(piece % parts, parts) : rows,
                           tall ? columns : columns.part(piece % parts, parts));
      }
    });
  }

  void operator()(const Copy& kernel) const {
    split(kernel.rows, static_cast<double>(kernel.rows * kernel.columns), [&](Range rows) {
      kernels::copy_rows(input_, kernel.columns, output_ + kernel.first_column, kernel.output_columns, rows);
    });
  }

 private:
  // At most `affordable` tasks, and the same number for each thread where there are enough.
  int64_t tasks_worth(double affordable) const {
    const int64_t threads = pool_.threads();
    const auto most = static_cast<double>(threads == 1 ? 1 : threads * kTasksPerThread);
    const auto tasks = static_cast<int64_t>(std::clamp(affordable, 1.0, most));
    return tasks < threads ? tasks : tasks / threads * threads;
  }

  // Shares `count` items, which together touch about `floats` numbers, among the threads.
  template <class Work>
  void split(int64_t count, double floats, const Work& work) const {
    const int64_t parts = std::min(count, tasks_worth(floats / kFloatsPerTask));
    pool_.parallel_for(parts, [&](int64_t part) { work(Range{0, count}.part(part, parts)); });
  }

  void finish(int64_t offset, int64_t rows, int64_t channels) const {
    kernels::elementwise(input_ + offset, rows, channels, epilogue_.from(offset, 0), output_ + offset);
  }

  ThreadPool& pool_;
  double flops_;
  const float* input_;
  const float* weights_;
  float* output_;
  kernels::Epilogue epilogue_;
};

}  // namespace

void execute(const Step& step, const Memory& memory, ThreadPool& pool) {
  std::visit(StepRunner(step, memory, pool), step.kernel);
}

}  // namespace nnferry::runtime
