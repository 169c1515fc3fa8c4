#include "runtime/steps/elementwise/numbers.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <type_traits>

namespace nnferry::runtime {
namespace {

// C++ leaves a float outside the integer's range undefined.
template <class To, class From>
To converted(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if (value >= 0x1p63 && value < 0x1p64) return static_cast<To>(static_cast<uint64_t>(value));
    return static_cast<To>(std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) : INT64_MIN);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

void ConvertNumbers::run(const Call& call) const {
  with_number(from, [&]<class From>(From) {
    const From* input = call.read<From>(0);
    if (to == Number::kBool) {
      std::transform(input, input + count, call.write<uint8_t>(0), [](From value) { return value != 0; });
      return;
    }
    with_number(to, [&]<class To>(To) {
      std::transform(input, input + count, call.write<To>(0), converted<To, From>);
    });
  });
}

void DrawRandom::run(const Call& call) const {
  std::mt19937_64 generator(host::random_seed());
  std::normal_distribution<float> normal;
  std::generate_n(call.write(0), count, [&] {
    if (is_normal) return first + second * normal(generator);
    return first + (second - first) * (static_cast<float>(generator() >> 40) * 0x1p-24F);
  });
}

}  // namespace nnferry::runtime
