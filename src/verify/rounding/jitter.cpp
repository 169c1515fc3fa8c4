#include "verify/rounding/jitter.h"

#include <bit>
#include <cmath>

#include "ops/traits/query.h"

namespace nnferry {
namespace {

constexpr double kStepOfAScale = 1e-4;

// In [-1, 1].
double random_direction(uint64_t key) {
  for (int round = 0; round < 3; ++round) key = (key ^ key >> 32) * 0x9E3779B97F4A7C15;
  return static_cast<double>(key >> 11) * 0x1p-52 - 1;
}

// The first two perturbations move the whole tensor one way by the full step, which flips every near tie.
double direction(double value, int perturbation, uint64_t salt) {
  const double sign = perturbation % 2 == 0 ? 1 : -1;
  if (perturbation < 2) return std::copysign(1, random_direction(salt + 1)) * sign;
  return sign * random_direction(std::bit_cast<uint64_t>(value) + perturbation / 2 + salt * kPerturbations);
}

// Round numbers come from exact arithmetic, or were chosen to hit a tie. The test for a short mantissa does
// not apply to 16-bit types, where every number has one.
bool is_round(double value, DType dtype) {
  constexpr int kMostBitsOfAShortNumber = 12;
  const bool is_short = std::countr_zero(std::bit_cast<uint64_t>(value)) >= 53 - kMostBitsOfAShortNumber;
  return std::trunc(value * 4) == value * 4 || (is_short && bit_width(dtype) > 16);
}

Datum moved(const Datum& datum, double step, int perturbation, uint64_t salt, bool keeps_round_numbers) {
  if (datum.kind() != Kind::kTensor || !is_float(datum.dtype())) return datum;
  std::vector<double> elements = datum.tensor().as<double>().copy();
  for (double& element : elements) {
    if (!keeps_round_numbers || !is_round(element, datum.dtype()))
      element *= 1 + step * direction(element, perturbation, salt);
  }
  return Tensor::of(datum.tensor().shape(), std::move(elements)).cast(datum.dtype());
}

}  // namespace

double unit_roundoff(DType dtype) {
  return dtype == DType::kBfloat16 ? 0x1p-8 : dtype == DType::kFloat16 ? 0x1p-11 : 0x1p-24;
}

Datum jittered(const Datum& datum, double step, int perturbation, uint64_t salt) {
  return moved(datum, step, perturbation, salt, true);
}

bool requantizes(const Node& node) { return has_class(node, OpClass::kRequantizes); }

Bindings with_jittered_scales(Bindings operands, int perturbation) {
  for (auto& [value, datum] : operands) {
    // Scales that all move alike would cancel.
    const uint64_t salt = std::hash<std::string>()(value->name());
    datum = moved(datum, kStepOfAScale, perturbation, salt, false);
  }
  return operands;
}

}  // namespace nnferry
