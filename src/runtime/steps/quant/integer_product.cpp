#include "runtime/steps/quant/integer_product.h"

#include <algorithm>

#include "runtime/call.h"
#include "runtime/steps/conv/convolution.h"

namespace nnferry::runtime {
namespace {

using kernels::IntegerOperands;
using kernels::IntegerProduct;
using kernels::Range;

int64_t product_count(const std::optional<MultiplyIntegers::Batch>& batch) {
  return batch ? count_of(batch->sizes) : 1;
}

}  // namespace

int64_t MultiplyIntegers::task_scratch() const {
  return product.scratch_bytes() + (batch ? product.weights.packed_size() * int64_t{sizeof(int32_t)} : 0);
}

IntegerOperands MultiplyIntegers::operands(const Call& call, size_t first) const {
  const auto bytes = [&](Read which) {
    return kernels::PerFilter<uint8_t>{call.read<uint8_t>(first + which), !is_per_filter[which]};
  };
  const auto floats = [&](Read which) {
    return kernels::PerFilter<float>{call.read(first + which), !is_per_filter[which]};
  };
  return {.input = bytes(kInput).data,
          .packed = bytes(kWeights).data,
          .input_zero_points = bytes(kInputZeroPoints),
          .input_scales = floats(kInputScales),
          .weight_scales = floats(kWeightScales),
          .multipliers = floats(kMultipliers),
          .output_scales = floats(kOutputScales),
          .output_zero_points = bytes(kOutputZeroPoints),
          .residual = bytes(kResidual).data};
}

void MultiplyIntegers::advance_output(IntegerOperands& operands, int64_t pixels) const {
  const int64_t elements = pixels * product.weights.all_filters();
  const int64_t width = product.result == IntegerProduct::Result::kBytes ? 1 : sizeof(float);
  operands.output = static_cast<char*>(operands.output) + elements * width;
  operands.epilogue = operands.epilogue.from(elements, 0);
  if (operands.residual) operands.residual += elements;
}

Description MultiplyIntegers::describe() const {
  const kernels::IntegerFilters& weights = product.weights;
  const auto sums =
      static_cast<double>(product_count(batch) * product.window.output_pixels() * weights.all_filters());
  const unsigned terms = product.dequantized_addend ? kActivation : ~0U;
  const char* dense = product.uses_winograd() ? "integer winograd" : "integer product";
  return {weights.is_depthwise() ? "integer depthwise" : dense,
          2 * sums * static_cast<double>(weights.taps * weights.channels),
          product.result == IntegerProduct::Result::kFloats ? terms : 0U};
}

void MultiplyIntegers::run(const Call& call) const {
  IntegerOperands all = operands(call, 0);
  all.output = call.write<void>(0);
  all.epilogue = call.epilogue();
  const bool is_depthwise = product.weights.is_depthwise();
  const int64_t tasks =
      call.tasks_worth(describe().flops / kFlopsPerTask / (is_depthwise ? 0.5 : kSpeedOfBytes));
  if (batch) return run_batch(call, all, tasks);

  const Range lines{0, product.window.output_lines()};
  const Range panels{0, product.panels()};
  const Cut cut = is_depthwise ? Cut{1, tasks}
                               : cut_product(product.weights.layout(), product.window.output_pixels(), tasks);
  call.pool().parallel_for(cut.places * cut.panels, [&](int64_t task) {
    IntegerOperands own = all;
    own.scratch = call.task_scratch<uint8_t>();
    kernels::multiply_integers(product, own, lines.part(task / cut.panels, cut.places),
                               panels.part(task % cut.panels, cut.panels));
  });
}

void MultiplyIntegers::run_batch(const Call& call, const IntegerOperands& all, int64_t tasks) const {
  const int64_t rows = product.window.output_lines();
  const Range stacked{0, product_count(batch) * rows};
  call.pool().parallel_for(tasks, [&](int64_t task) {
    const Range part = stacked.part(task, tasks);
    for (int64_t index = part.begin / rows; index * rows < part.end; ++index) {
      IntegerOperands own = all;
      own.scratch = call.task_scratch<uint8_t>();
      uint8_t* packed = own.scratch + product.scratch_bytes();
      kernels::pack_integers(product.weights,
                             {call.read<uint8_t>(kWeights) + batch->weights.offset(index, batch->sizes),
                              batch->weights_are_signed,
                              batch->weights.strides.column,
                              batch->weights.strides.row,
                              {&batch->weight_zero_point}},
                             packed);
      own.packed = packed;
      own.input += batch->inputs.offset(index, batch->sizes);
      advance_output(own, index * rows);
      const Range lines{std::max<int64_t>(part.begin - index * rows, 0),
                        std::min(part.end - index * rows, rows)};
      kernels::multiply_integers(product, own, lines, {0, product.panels()});
    }
  });
}

}  // namespace nnferry::runtime
