// Every conversion widens to double, int64_t or uint64_t and narrows once, so no pair of types has code of
// its own.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "base/budget.h"
#include "base/error.h"
#include "base/tensors/narrow_float.h"
#include "base/tensors/tensor.h"

namespace nnferry {
namespace {

constexpr size_t kCastChunk = 512;

template <class Stored, class Wide, class Convert>
void load(const char* from, std::span<Wide> to, Convert convert) {
  for (size_t i = 0; i < to.size(); ++i) {
    Stored stored;
    std::memcpy(&stored, from + i * sizeof(Stored), sizeof(Stored));
    to[i] = static_cast<Wide>(convert(stored));
  }
}

template <class Stored, class Wide, class Convert>
void store(std::span<Wide> from, char* to, Convert convert) {
  for (size_t i = 0; i < from.size(); ++i) {
    const auto stored = static_cast<Stored>(convert(from[i]));
    std::memcpy(to + i * sizeof(Stored), &stored, sizeof(Stored));
  }
}

constexpr auto kUnchanged = [](auto value) { return value; };

template <class Visit>
void with_unsigned_of_width(DType type, Visit visit) {
  switch (byte_width(type)) {
    case 1:
      return visit(uint8_t{});
    case 2:
      return visit(uint16_t{});
    case 4:
      return visit(uint32_t{});
    default:
      return visit(uint64_t{});
  }
}

void widen(DType type, const char* from, std::span<double> to) {
  if (type == DType::kFloat) return load<float>(from, to, kUnchanged);
  if (type == DType::kDouble) return load<double>(from, to, kUnchanged);
  std::array<uint16_t, kCastChunk> buffer;
  const std::span<uint16_t> bits(buffer.data(), to.size());
  with_unsigned_of_width(type, [&]<class Bits>(Bits) { load<Bits>(from, bits, kUnchanged); });
  decode_floats(type, bits, to.data());
}

template <class Integer>
void widen(DType type, const char* from, std::span<Integer> to) {
  if (type == DType::kBool) return load<uint8_t>(from, to, [](uint8_t value) { return value != 0; });
  const int spare_bits = 64 - bit_width(type);
  const bool extend_sign = !is_unsigned(type);
  with_unsigned_of_width(type, [&]<class Bits>(Bits) {
    load<Bits>(from, to, [=](uint64_t bits) -> uint64_t {
      return extend_sign ? static_cast<int64_t>(bits << spare_bits) >> spare_bits : bits;
    });
  });
}

// ONNX leaves the result for NaN and values beyond 64 bits undefined. In C++ the cast is undefined behaviour,
// so they are handled first.
template <class Wide>
uint64_t integer_bits(Wide value) {
  if constexpr (std::is_floating_point_v<Wide>) {
    if (std::isnan(value) || value <= -0x1p63 || value >= 0x1p64) return static_cast<uint64_t>(INT64_MIN);
    if (value < 0) return static_cast<uint64_t>(static_cast<int64_t>(value));
  }
  return static_cast<uint64_t>(value);
}

template <class Wide>
void narrow(std::span<Wide> from, DType type, bool saturate, char* to) {
  if (type == DType::kFloat) return store<float>(from, to, kUnchanged);
  if (type == DType::kDouble) return store<double>(from, to, kUnchanged);
  if (type == DType::kBool) return store<uint8_t>(from, to, [](Wide value) { return value != 0; });
  const uint64_t mask = UINT64_MAX >> (64 - bit_width(type));
  with_unsigned_of_width(type, [&]<class Bits>(Bits) {
    if (!is_float(type)) return store<Bits>(from, to, [=](Wide value) { return integer_bits(value) & mask; });
    std::array<double, kCastChunk> values;
    std::array<uint16_t, kCastChunk> bits;
    std::ranges::copy(from, values.begin());
    encode_floats(type, {values.data(), from.size()}, saturate, bits.data());
    store<Bits>(std::span(bits.data(), from.size()), to, kUnchanged);
  });
}

bool is_real_number(DType type) { return is_float(type) || is_integer(type) || type == DType::kBool; }

}  // namespace

Tensor Tensor::cast(DType to, bool saturate) const {
  if (to == dtype_) return *this;
  require(is_real_number(dtype_) && is_real_number(to), "cannot convert {} to {}", name_of(dtype_),
          name_of(to));
  const char* source = bit_width(dtype_) < 8 ? bytes().data() : raw().data();
  const int64_t byte_count = affordable(size_, byte_width(to)) * byte_width(to);
  const std::shared_ptr<char[]> result(new char[byte_count]);
  with_wide_type(dtype_, [&]<class Wide>(Wide) {
    std::array<Wide, kCastChunk> buffer;
    for (int64_t done = 0; done < size_; done += std::ssize(buffer)) {
      const std::span<Wide> chunk(buffer.data(), std::min<int64_t>(std::ssize(buffer), size_ - done));
      widen(dtype_, source + done * byte_width(dtype_), chunk);
      narrow(chunk, to, saturate, result.get() + done * byte_width(to));
    }
  });
  return from_bytes(to, shape_, {result, std::string_view(result.get(), byte_count)});
}

}  // namespace nnferry
