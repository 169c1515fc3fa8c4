#include "runtime/steps/quant/quantized.h"

#include <algorithm>

#include "runtime/call.h"

namespace nnferry::runtime {
namespace {

using kernels::Range;

// How much faster a product of bytes is than one of floats.
constexpr double kSpeedOfBytes = 4;

void split_elements(const Call& call, int64_t count, const auto& work) {
  call.split(count, static_cast<double>(count), work);
}

}  // namespace

Description ConvertQuantized::describe() const {
  return {way == Way::kBoth ? "quantize and back" : way == Way::kQuantize ? "quantize" : "dequantize"};
}

void ConvertQuantized::run(const Call& call) const {
  split_elements(call, count, [&](Range part) {
    const int64_t at = part.begin;
    if (way == Way::kQuantize) {
      kernels::quantize(call.read(0) + at, part.size(), to_integer, call.write<uint8_t>(0) + at);
    } else if (way == Way::kDequantize) {
      kernels::dequantize(call.read<uint8_t>(0) + at, part.size(), to_float, call.write(0) + at);
    } else {
      kernels::quantize_and_back(call.read(0) + at, part.size(), to_integer, to_float, call.write(0) + at);
    }
  });
}

void QuantizeDynamically::run(const Call& call) const {
  const kernels::QuantParams params = kernels::dynamic_params(call.read(0), count);
  ConvertQuantized{ConvertQuantized::Way::kQuantize, count, params}.run(call);
  *call.write(1) = params.scale;
  *call.write<uint8_t>(2) = static_cast<uint8_t>(params.zero_point);
}

void Requantize::run(const Call& call) const {
  call.split(rows, static_cast<double>(rows * columns), [&](Range part) {
    kernels::requantize(call.read<uint8_t>(0), part, columns, from, to, call.write<uint8_t>(0),
                        output_columns);
  });
}

void LookUpBytes::run(const Call& call) const {
  const auto* quantized = call.read<uint8_t>(0);
  const auto* table = call.read<uint8_t>(1);
  split_elements(call, count, [&](Range part) {
    std::transform(quantized + part.begin, quantized + part.end, call.write<uint8_t>(0) + part.begin,
                   [table](uint8_t byte) { return table[byte]; });
  });
}

void CombineQuantized::run(const Call& call) const {
  split_elements(call, count, [&](Range part) {
    kernels::combine_quantized(pair, call.read<uint8_t>(0) + part.begin, call.read<uint8_t>(1) + part.begin,
                               part.size(), call.write<uint8_t>(0) + part.begin);
  });
}

void AverageQuantized::run(const Call& call) const {
  const kernels::Window& window = average.window;
  const auto results = static_cast<double>(window.output_pixels() * average.channels);
  call.split(window.output_lines(), results * static_cast<double>(window.taps()), [&](Range lines) {
    kernels::average_quantized(average, call.read<uint8_t>(0), call.write<uint8_t>(0), lines);
  });
}

Description MultiplyQuantized::describe() const {
  const auto sums = static_cast<double>(product.window.output_pixels() * product.groups * product.filters);
  const bool floats = product.result == kernels::QuantizedProduct::Result::kFloats;
  return {"integer product", 2 * sums * static_cast<double>(product.depth()), floats ? ~0U : 0U};
}

// Tasks that share pixels gather the same patches, so the panels are cut only where there are few pixels.
void MultiplyQuantized::run(const Call& call) const {
  constexpr int64_t kLeastPixels = 24;
  kernels::QuantizedProduct op = product;
  if (const auto* zero_point = call.read<uint8_t>(2)) {
    op.input.zero_point = op.input.is_signed() ? static_cast<int8_t>(*zero_point) : *zero_point;
  }
  const Range pixels{0, op.window.output_pixels()};
  const Range panels{0, op.panels()};
  const int64_t tasks =
      call.tasks_worth(describe().flops / kFlopsPerTask / (op.is_depthwise() ? 0.25 : kSpeedOfBytes));
  const int64_t pixel_parts = std::min(tasks, kernels::divide_up(pixels.size(), kLeastPixels));
  const int64_t panel_parts = std::min(tasks / pixel_parts, panels.size());
  call.pool().parallel_for(pixel_parts * panel_parts, [&](int64_t task) {
    kernels::multiply_quantized(op,
                                {call.read<uint8_t>(0), call.read<void>(1), call.epilogue(),
                                 call.write<void>(0), call.task_scratch<uint8_t>()},
                                pixels.part(task / panel_parts, pixel_parts),
                                panels.part(task % panel_parts, panel_parts));
  });
}

}  // namespace nnferry::runtime
