#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "lossy/range.h"

namespace nnferry::lossy::quant {

// Magnitudes are counted in bins of an eighth of an octave, which the upper bits of a float number.
struct MagnitudeBins {
  static constexpr int kShift = 20;

  static int bin_of(float value) {
    return static_cast<int>((std::bit_cast<uint32_t>(value) & INT32_MAX) >> kShift);
  }
  static float middle_of(int bin) { return std::bit_cast<float>(bin << kShift | 1 << (kShift - 1)); }
  static float end_of(int bin) { return std::bit_cast<float>((bin + 1) << kShift); }
};

// For each channel of a value, how often the magnitudes of its top eight octaves occur with each sign.
class ChannelHistograms {
 public:
  explicit ChannelHistograms(int64_t channels) : channels_(channels) {}

  void add(const Tensor& tensor, int64_t channel_axis);

  int64_t channels() const { return std::ssize(channels_); }
  double rows() const { return rows_; }  // how many numbers each channel has had
  // Rounded outwards to the bins.
  Range range_of(int64_t channel) const;

  // Calls visit(value, count) for the middle of each bin that is not empty.
  template <class Visit>
  void for_each_bin(int64_t channel, const Visit& visit) const {
    const Channel& own = channels_[channel];
    for (int slot = 1; slot < kSlots; ++slot) {
      for (const bool is_negative : {false, true}) {
        const uint32_t count = own.counts[is_negative][slot];
        const float magnitude = MagnitudeBins::middle_of(own.lowest_bin + slot);
        if (count > 0) visit(is_negative ? -magnitude : magnitude, static_cast<double>(count));
      }
    }
  }

 private:
  static constexpr int kSlots = 64;

  // Slot 0 holds all that is too small to matter.
  struct Channel {
    int lowest_bin = 0;
    std::array<std::array<uint32_t, kSlots>, 2> counts = {};

    void add(float value);
    void slide_up_to(int bin);
  };

  std::vector<Channel> channels_;
  double rows_ = 0;
};

}  // namespace nnferry::lossy::quant
