#include "runtime/steps/rowwise/reduce.h"

#include <cmath>

#include "kernels/simd/float_buffer.h"
#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

void ReduceAxis::run(const Call& call) const {
  call.split(input.outer * input.inner, input.size(), [&](Range results) {
    kernels::reduce(reduction, call.read(0), input.length, input.inner, call.write(0), results);
  });
}

void FindExtreme::run(const Call& call) const {
  call.split(input.outer * input.inner, input.size(), [&](Range results) {
    kernels::find_extreme(search, call.read(0), input.length, input.inner, call.write<int64_t>(0), results);
  });
}

void FilterAxis::run(const Call& call) const {
  call.split(output.outer * output.length, output.size(), [&](Range rows) {
    kernels::filter_axis(filter, call.read(0), output.inner, call.write(0), rows);
  });
}

// For (x + centre) * scale + shift. Subtracting the mean first keeps the precision where it is far larger
// than the deviations.
void NormalizeGroups::find_terms(const Call& call, const float* image) const {
  const int64_t channels = input.inner;
  double* means = call.write<double>(1);
  double* squares = means + channels;
  constexpr int64_t kLine = kernels::kFloatsPerCacheLine;
  call.split(kernels::divide_up(channels, kLine), static_cast<double>(input.length * channels),
             [&](Range lines) {
               const int64_t first = lines.begin * kLine;
               kernels::column_moments(image + first, input.length, channels,
                                       std::min(lines.end * kLine, channels) - first, means + first,
                                       squares + first);
             });
  float* terms = call.write(2);
  const auto members = static_cast<double>(channels_per_group);
  for (int64_t first = 0; first < channels; first += channels_per_group) {
    const int64_t end = first + channels_per_group;
    double mean = 0;
    double variance = 0;
    for (int64_t c = first; c < end; ++c) mean += means[c] / members;
    for (int64_t c = first; c < end; ++c) {
      variance +=
          (squares[c] / static_cast<double>(input.length) + (means[c] - mean) * (means[c] - mean)) / members;
    }
    for (int64_t c = first; c < end; ++c) {
      const double scale = call.read(1)[c / channels_per_scale] / std::sqrt(variance + epsilon);
      terms[c] = static_cast<float>(-mean);
      terms[channels + c] = static_cast<float>(scale);
      terms[2 * channels + c] =
          static_cast<float>(call.read(2)[c / channels_per_scale] - (mean + terms[c]) * scale);
    }
  }
}

void NormalizeGroups::run(const Call& call) const {
  const int64_t channels = input.inner;
  const int64_t band = kernels::divide_up(2048, channels);  // rows that stay in the cache for the second pass
  const float* terms = call.write(2);
  kernels::Epilogue epilogue = call.epilogue();
  epilogue.scale = terms + channels;
  epilogue.shift = terms + 2 * channels;
  for (int64_t image = 0; image < input.outer; ++image) {
    find_terms(call, call.read(0) + image * input.length * channels);
    call.split(input.length, static_cast<double>(input.length * channels), [&](Range pixels) {
      for (int64_t pixel = pixels.begin; pixel < pixels.end; pixel += band) {
        const int64_t offset = (image * input.length + pixel) * channels;
        const int64_t rows = std::min(band, pixels.end - pixel);
        float* to = call.write(0) + offset;
        kernels::elementwise(call.read(0) + offset, rows, channels, {.shift = terms}, to);
        kernels::elementwise(to, rows, channels, epilogue.from(offset, 0), to);
      }
    });
  }
}

}  // namespace nnferry::runtime
