#include "runtime/steps/quant/integer_separable.h"

#include <algorithm>

#include "kernels/conv/window_part.h"
#include "runtime/call.h"
#include "runtime/steps/conv/separable.h"

namespace nnferry::runtime {
namespace {

class IntegerBands {
  using Op = ConvolveSeparableIntegers;
  using Range = kernels::Range;

 public:
  explicit IntegerBands(const Op& op)
      : op_(op),
        window_(op.depthwise.step.product.window),
        channels_(op.depthwise.step.product.weights.groups),
        input_line_(window_.x.input * channels_),
        lines_(
            std::clamp<int64_t>(kSeparableBandBytes / input_line_ / window_.y.stride, 1, window_.y.output)),
        expanded_bytes_(
            op.expand ? kernels::in_cache_lines(most_inputs_under(window_.y, lines_) * input_line_) : 0),
        filtered_bytes_(op.project ? kernels::in_cache_lines(lines_ * window_.x.output * channels_) : 0) {}

  int64_t scratch_bytes() const {
    const auto of = [](const std::optional<Op::Layer>& layer) {
      return layer ? layer->step.task_scratch() : 0;
    };
    return expanded_bytes_ + filtered_bytes_ +
           std::max({of(op_.expand), op_.depthwise.step.task_scratch(), of(op_.project)});
  }

  void run(const Call& call, Range lines) const {
    Range held;  // counts through all images
    kernels::for_each_band(window_, lines, lines_, [&](int64_t image, Range band) {
      const Range own = inputs_under(window_.y, band);
      const Range needed{image * window_.y.input + own.begin, image * window_.y.input + own.end};
      if (op_.expand) expand(call, held, needed);
      held = needed;
      filter(call, needed.begin, {1, part_of(window_.y, band), window_.x},
             (image * window_.y.output + band.begin) * window_.x.output);
    });
  }

 private:
  kernels::IntegerOperands operands_of(const Call& call, const Op::Layer& layer,
                                       Op::Position position) const {
    const size_t first = Op::first_read(position);
    kernels::IntegerOperands operands = layer.step.operands(call, first);
    operands.epilogue = {call.read(first + Op::kScale), call.read(first + Op::kShift),
                         call.read(first + Op::kAddend), call.read(first + Op::kSlopes), layer.activation};
    operands.scratch = call.task_scratch<uint8_t>() + expanded_bytes_ + filtered_bytes_;
    operands.output = call.write<void>(0);
    return operands;
  }

  static void multiply(const Call& call, const Op::Layer& layer, Op::Position position,
                       const kernels::Window& window, const kernels::IntegerOperands& operands) {
    if (window.output_pixels() == 0) return;
    kernels::IntegerProduct product = layer.step.product;
    product.set_window(window);
    kernels::multiply_integers(product, operands, {0, product.window.output_lines()}, {0, product.panels()});
    if (const auto* table = call.read<uint8_t>(Op::first_read(position) + Op::kTable)) {
      auto* bytes = static_cast<uint8_t*>(operands.output);
      kernels::look_up_bytes(bytes, window.output_pixels() * product.weights.all_filters(), table, bytes);
    }
  }

  void expand(const Call& call, Range held, Range needed) const {
    auto* lines = call.task_scratch<uint8_t>();
    const int64_t kept = keep_shared_lines(held, needed, input_line_, lines);
    const kernels::IntegerFilters& weights = op_.expand->step.product.weights;
    kernels::IntegerOperands operands = operands_of(call, *op_.expand, Op::kExpand);
    operands.input += (needed.begin + kept) * window_.x.input * weights.groups * weights.channels;
    operands.output = lines + kept * input_line_;
    multiply(call, *op_.expand, Op::kExpand,
             kernels::Window::over_rows((needed.size() - kept) * window_.x.input), operands);
  }

  void filter(const Call& call, int64_t input_line, const kernels::Window& band, int64_t pixel) const {
    uint8_t* filtered = call.task_scratch<uint8_t>() + expanded_bytes_;
    kernels::IntegerOperands operands = operands_of(call, op_.depthwise, Op::kDepthwise);
    operands.input = op_.expand ? call.task_scratch<uint8_t>() : operands.input + input_line * input_line_;
    if (op_.project) {
      operands.output = filtered;
    } else {
      op_.depthwise.step.advance_output(operands, pixel);
    }
    multiply(call, op_.depthwise, Op::kDepthwise, band, operands);
    if (!op_.project) return;

    operands = operands_of(call, *op_.project, Op::kProject);
    operands.input = filtered;
    op_.project->step.advance_output(operands, pixel);
    multiply(call, *op_.project, Op::kProject, kernels::Window::over_rows(band.output_pixels()), operands);
  }

  const Op& op_;
  const kernels::Window& window_;
  int64_t channels_;
  int64_t input_line_;
  int64_t lines_;  // of output in a band, at most
  int64_t expanded_bytes_;
  int64_t filtered_bytes_;
};

}  // namespace

int64_t ConvolveSeparableIntegers::task_scratch() const { return IntegerBands(*this).scratch_bytes(); }

Description ConvolveSeparableIntegers::describe() const {
  const auto flops = [](const std::optional<Layer>& layer) {
    return layer ? layer->step.describe().flops : 0;
  };
  return {"integer separable", flops(expand) + depthwise.step.describe().flops + flops(project)};
}

void ConvolveSeparableIntegers::run(const Call& call) const {
  const IntegerBands bands(*this);
  const kernels::Range all{0, depthwise.step.product.window.output_lines()};
  const int64_t tasks = separable_tasks(call, all.size(), describe().flops);
  call.pool().parallel_for(tasks, [&](int64_t task) { bands.run(call, all.part(task, tasks)); });
}

}  // namespace nnferry::runtime
