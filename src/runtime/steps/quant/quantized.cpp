#include "runtime/steps/quant/quantized.h"

#include <algorithm>

#include "runtime/call.h"

namespace nnferry::runtime {
namespace {

using kernels::Range;

void split_elements(const Call& call, int64_t count, const auto& work) {
  call.split(count, static_cast<double>(count), work);
}

void split_lines(const Call& call, const kernels::Window& window, int64_t channels, const auto& work) {
  const auto results = static_cast<double>(window.output_pixels() * channels);
  call.split(window.output_lines(), results * static_cast<double>(window.taps()), work);
}

}  // namespace

void QuantizeDynamically::run(const Call& call) const {
  const kernels::QuantParams params = kernels::dynamic_params(call.read(0), count);
  split_elements(call, count, [&](Range part) {
    kernels::quantize(call.read(0) + part.begin, part.size(), params, call.write<uint8_t>(0) + part.begin);
  });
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
  split_elements(call, count, [&](Range part) {
    kernels::look_up_bytes(call.read<uint8_t>(0) + part.begin, part.size(), call.read<uint8_t>(1),
                           call.write<uint8_t>(0) + part.begin);
  });
}

void CombineQuantized::run(const Call& call) const {
  const auto* a = call.read<uint8_t>(0);
  const auto* b = call.read<uint8_t>(1);
  auto* output = call.write<uint8_t>(0);
  if (repeats == Repeats::kNeither) {
    return split_elements(call, matrices * rows * columns, [&](Range part) {
      kernels::combine_quantized(pair, {a + part.begin}, {b + part.begin}, 1, part.size(),
                                 output + part.begin);
    });
  }
  call.split(matrices * rows, static_cast<double>(matrices * rows * columns), [&](Range part) {
    for (int64_t row = part.begin, end = 0; row < part.end; row = end) {
      end = std::min(part.end, (row / rows + 1) * rows);
      const auto rows_of = [&](const uint8_t* data, Repeats which) {
        return repeats == which ? kernels::ByteRows{data + row / rows * columns, 0}
                                : kernels::ByteRows{data + row * columns, columns};
      };
      kernels::combine_quantized(pair, rows_of(a, Repeats::kA), rows_of(b, Repeats::kB), end - row, columns,
                                 output + row * columns);
    }
  });
}

void AverageQuantized::run(const Call& call) const {
  split_lines(call, average.window, average.channels, [&](Range lines) {
    kernels::average_quantized(average, call.read<uint8_t>(0), call.write<void>(0), lines);
  });
}

void MaximizeQuantized::run(const Call& call) const {
  split_lines(call, maximum.window, maximum.channels, [&](Range lines) {
    kernels::maximize_quantized(maximum, call.read<uint8_t>(0), call.write<uint8_t>(0), lines);
  });
}

}  // namespace nnferry::runtime
