#include "lossy/quantize/statistics/channel_histograms.h"

#include <algorithm>

namespace nnferry::lossy::quant {

void ChannelHistograms::Channel::slide_up_to(int bin) {
  const int distance = std::min(bin - (lowest_bin + kSlots - 1), kSlots);
  for (auto& of_sign : counts) {
    std::shift_left(of_sign.begin(), of_sign.end(), distance);
    std::fill(of_sign.end() - distance, of_sign.end(), 0);
  }
  lowest_bin = bin - (kSlots - 1);
}

inline void ChannelHistograms::Channel::add(float value) {
  const int bin = MagnitudeBins::bin_of(value);
  if (bin >= lowest_bin + kSlots) [[unlikely]] {
    if (!std::isfinite(value)) return;
    slide_up_to(bin);
  }
  ++counts[std::signbit(value)][std::max(bin - lowest_bin, 0)];
}

void ChannelHistograms::add(const Tensor& tensor, int64_t channel_axis) {
  const Elements<float> values = tensor.as<float>();
  if (values.empty()) return;
  const Ints& shape = tensor.shape();
  const int64_t run =
      element_count(Ints(shape.begin() + normalize_axis(channel_axis, tensor.rank()) + 1, shape.end()));
  for (const float* next = values.data(); next != values.data() + values.size();) {
    for (Channel& channel : channels_) {
      for (const float* end = next + run; next != end; ++next) channel.add(*next);
    }
  }
  rows_ += static_cast<double>(values.size()) / static_cast<double>(channels());
}

Range ChannelHistograms::range_of(int64_t channel) const {
  Range range;
  for_each_bin(channel, [&](float value, double /*count*/) {
    range.include(std::copysign(MagnitudeBins::end_of(MagnitudeBins::bin_of(value)), value));
  });
  return range;
}

}  // namespace nnferry::lossy::quant
