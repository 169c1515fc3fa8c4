#include "runtime/steps/conv/separable.h"

#include <algorithm>
#include <cstring>

#include "kernels/conv/channelwise.h"
#include "kernels/conv/window_part.h"
#include "runtime/call.h"

namespace nnferry::runtime {
namespace {

using kernels::Range;

constexpr int64_t kBandFloats = kSeparableBandBytes / sizeof(float);

class Bands {
 public:
  explicit Bands(const ConvolveSeparable& op)
      : op_(op),
        y_(op.window.y),
        input_line_(op.window.x.input * op.channels),
        output_line_(op.window.x.output * op.channels),
        lines_(std::clamp<int64_t>(kBandFloats / input_line_ / y_.stride, 1, y_.output)) {}

  int64_t expanded_floats() const {
    const int64_t lines = op_.expand ? most_inputs_under(y_, lines_) : 0;
    return kernels::round_up(lines * input_line_, kernels::kFloatsPerCacheLine);
  }
  int64_t filtered_floats() const {
    return op_.project ? kernels::round_up(lines_ * output_line_, kernels::kFloatsPerCacheLine) : 0;
  }
  int64_t product_floats() const {
    const auto of = [](const auto& product) { return product ? kernels::scratch_floats(*product) : 0; };
    return std::max(of(op_.expand), of(op_.project));
  }

  void run(const Call& call, Range lines) const {
    Range held;  // counts through all images
    kernels::for_each_band(op_.window, lines, lines_, [&](int64_t image, Range band) {
      const Range own = inputs_under(y_, band);
      const Range needed{image * y_.input + own.begin, image * y_.input + own.end};
      const float* input =
          op_.expand ? expand(call, held, needed) : call.read(0) + needed.begin * input_line_;
      held = needed;
      filter(call, {1, part_of(y_, band), op_.window.x}, input,
             (image * y_.output + band.begin) * op_.window.x.output);
    });
  }

 private:
  static kernels::Epilogue inner_epilogue(const Call& call, size_t at,
                                          const kernels::Activation& activation) {
    return {.shift = call.read(at + 1), .slopes = call.read(at + 2), .activation = activation};
  }

  void multiply(const Call& call, kernels::Convolution product, int64_t pixels, const float* input,
                const float* weights, const kernels::Epilogue& epilogue, float* output) const {
    if (pixels == 0) return;
    product.window = kernels::Window::over_rows(pixels);
    kernels::convolve(product, input, weights, epilogue, output, {0, pixels}, {0, product.layout.panels()},
                      call.task_scratch() + expanded_floats() + filtered_floats());
  }

  // Reuses the lines that overlap with the previous band, and computes the others.
  const float* expand(const Call& call, Range held, Range needed) const {
    float* lines = call.task_scratch();
    const int64_t kept = keep_shared_lines(held, needed, input_line_ * int64_t{sizeof(float)}, lines);
    const int64_t width = op_.window.x.input;
    const int64_t pixel = (needed.begin + kept) * width;
    multiply(call, *op_.expand, (needed.size() - kept) * width,
             call.read(0) + pixel * op_.expand->input_stride, call.read(ConvolveSeparable::kExpand),
             inner_epilogue(call, ConvolveSeparable::kExpand, op_.expand_activation),
             lines + kept * input_line_);
    return lines;
  }

  void filter(const Call& call, const kernels::Window& window, const float* input, int64_t pixel) const {
    const int64_t offset = pixel * (op_.project ? op_.project->output_stride : op_.channels);
    const kernels::Epilogue last = call.epilogue().from(offset, 0);
    const float* weights = call.read(ConvolveSeparable::kDepthwise);
    float* output = call.write(0) + offset;
    const Range lines{0, window.y.output};
    if (!op_.project)
      return kernels::convolve_depthwise(window, op_.channels, input, weights, last, output, lines);

    float* filtered = call.task_scratch() + expanded_floats();
    kernels::convolve_depthwise(window, op_.channels, input, weights,
                                inner_epilogue(call, ConvolveSeparable::kDepthwise, op_.depthwise_activation),
                                filtered, lines);
    multiply(call, *op_.project, window.output_pixels(), filtered, call.read(ConvolveSeparable::kProject),
             last, output);
  }

  const ConvolveSeparable& op_;
  const kernels::WindowAxis& y_;
  int64_t input_line_;
  int64_t output_line_;
  int64_t lines_;  // of output in a band, at most
};

}  // namespace

int64_t ConvolveSeparable::task_scratch() const {
  const Bands bands(*this);
  return (bands.expanded_floats() + bands.filtered_floats() + bands.product_floats()) *
         static_cast<int64_t>(sizeof(float));
}

Description ConvolveSeparable::describe() const {
  const int64_t before = expand ? expand->window.output_pixels() * expand->layout.channels : 0;
  const int64_t after = window.output_pixels() * (window.taps() + (project ? project->layout.filters : 0));
  return {"separable", 2 * static_cast<double>(before + after) * static_cast<double>(channels)};
}

void ConvolveSeparable::run(const Call& call) const {
  const Bands bands(*this);
  const Range all{0, window.output_lines()};
  const int64_t tasks = separable_tasks(call, all.size(), describe().flops);
  call.pool().parallel_for(tasks, [&](int64_t task) { bands.run(call, all.part(task, tasks)); });
}

// Neighbouring tasks both expand the lines between them, so each thread gets one task unless they are long.
int64_t separable_tasks(const Call& call, int64_t lines, double flops) {
  constexpr int64_t kLongTask = 28;
  const int64_t threads = call.pool().threads();
  const int64_t most = std::max<int64_t>(lines / kLongTask / threads, 1) * threads;
  return std::min({call.tasks_worth(flops / kFlopsPerTask), most, lines});
}

int64_t keep_shared_lines(Range held, Range needed, int64_t line_bytes, void* lines) {
  const int64_t kept = std::max<int64_t>(held.end - needed.begin, 0);
  if (kept > 0)
    std::memmove(lines, static_cast<char*>(lines) + (needed.begin - held.begin) * line_bytes,
                 kept * line_bytes);
  return kept;
}

}  // namespace nnferry::runtime
