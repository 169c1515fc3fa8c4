#pragma once

#include <array>
#include <cstdint>
#include <cstring>

namespace nnferry::kernels {

// A weight of a block is (integer - zero point) * scale, or codebook[integer] * scale.
enum class WeightFormat { kFloat16, kBfloat16, kBlocks, kCodebookBlocks };

constexpr int kCodebookSize = 16;

// Numbers of 2 to 32 bits as a model stores them: packed from the lowest bits up, and at any alignment.
struct StoredArray {
  const uint8_t* data = nullptr;
  int64_t bits = 32;
  int64_t filter_stride = 0;  // in elements
  int64_t channel_stride = 0;
  bool is_signed = false;
  bool high_bits_first = false;  // within a byte

  // A signed integer is moved into the unsigned range, which changes no difference of two.
  uint32_t at(int64_t filter, int64_t channel) const {
    const int64_t bit = (filter * filter_stride + channel * channel_stride) * bits;
    if (bits == 32) return read<uint32_t>(bit);
    if (bits == 16) return read<uint16_t>(bit);
    const int64_t shift = high_bits_first ? 8 - bits - bit % 8 : bit % 8;
    return (data[bit / 8] >> shift & ((1U << bits) - 1)) ^ (is_signed ? 1U << (bits - 1) : 0);
  }

 private:
  template <class T>
  T read(int64_t bit) const {
    T number;
    std::memcpy(&number, data + bit / 8, sizeof(number));
    return number;
  }
};

// A matrix of weights as a model stores it. All sizes are positive.
struct StoredMatrix {
  WeightFormat format;
  int64_t filters;
  int64_t channels;
  StoredArray values;
  // The rest is only for blocks, which run along the channels. The channel of a parameter counts blocks.
  int64_t block_size = 0;
  StoredArray scales;       // floats
  StoredArray zero_points;  // floats if they have 32 bits; without data, `common_zero_point`
  uint32_t common_zero_point = 0;
  std::array<float, kCodebookSize> codebook{};

  bool has_blocks() const {
    return format == WeightFormat::kBlocks || format == WeightFormat::kCodebookBlocks;
  }
  float scale(int64_t filter, int64_t block) const;
  float zero_point(int64_t filter, int64_t block) const;
};

// Writes the weights of one filter of a matrix of plain blocks.
void decode_filter(const StoredMatrix& matrix, int64_t filter, float* weights);

}  // namespace nnferry::kernels
