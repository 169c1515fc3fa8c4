#include "verify/rounding/sensitivity.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace nnferry {
namespace {

// A few perturbed runs rarely show an element's largest move.
constexpr double kMarginOfFloats = 4;
constexpr double kMarginAmongElements = 2;
// An element is ill-conditioned if rounding can move it by this fraction of its scale.
constexpr double kIllConditionedShare = 0.05;

bool is_numeric(const Tensor& tensor) {
  return tensor.dtype() != DType::kString && category_of(tensor.dtype()) != Category::kComplex;
}

bool have_like_parts(const std::vector<Tensor>& a, const std::vector<Tensor>& b) {
  return std::ranges::equal(a, b, [](const Tensor& x, const Tensor& y) { return have_one_form(x, y); });
}

// Whether the elements that moved about as far as the largest error outnumber the errors. Both are given as
// fractions of the scales.
bool moves_cover(const std::vector<double>& errors, std::vector<double> moves) {
  if (errors.size() >= moves.size()) return false;
  const auto enough = moves.begin() + std::ssize(errors);
  std::ranges::nth_element(moves, enough, std::greater());
  return std::ranges::max(errors) <= kMarginAmongElements * *enough;
}

Explanation explain(const Tensor& centre, const Tensor& other, const std::vector<double>& largest_moves,
                    Tolerance tolerance, Spread spread) {
  if (compare(centre, other, tolerance).agrees()) return Explanation::kRounding;
  if (!is_numeric(centre)) return Explanation::kNone;
  const Elements<double> ours = centre.as<double>();
  const Elements<double> theirs = other.as<double>();
  const bool has_floats = is_float(centre.dtype());
  if (!has_floats) tolerance = {};
  const Scales scales(ours, centre.shape(), tolerance.precision);
  const Scales coarse_scales(ours, centre.shape(), Precision::kCoarse);

  std::vector<double> errors;  // those that the element's own move does not explain
  std::vector<double> moves;
  int64_t ill_conditioned = 0;
  for (int64_t i = 0; i < centre.size(); ++i) {
    const double own_move = (has_floats ? kMarginOfFloats : 1) * largest_moves[i];
    const double scale = largest_moves[i] > 0 || ours[i] != theirs[i] ? coarse_scales.at(i) : 0;
    if (largest_moves[i] > 0) moves.push_back(largest_moves[i] / scale);
    if (own_move > kIllConditionedShare * scale) ++ill_conditioned;
    if (!has_floats && std::abs(ours[i]) > 0x1p53)
      return Explanation::kNone;  // a double hides the difference
    if (is_same_number(ours[i], theirs[i])) continue;
    const double error = std::abs(ours[i] - theirs[i]);
    if (!std::isfinite(error)) return Explanation::kNone;
    if (error > tolerance.allowed(ours[i], scales.at(i)) + own_move) errors.push_back(error / scale);
  }
  if (!errors.empty()) {
    if (spread == Spread::kEachElement || !moves_cover(errors, std::move(moves))) return Explanation::kNone;
    if (std::ranges::max(errors) > kIllConditionedShare) return Explanation::kIllConditioned;
  }
  return 2 * ill_conditioned > centre.size() ? Explanation::kIllConditioned : Explanation::kRounding;
}

}  // namespace

Sensitivity::Sensitivity(Datum centre, Datum other, Tolerance tolerance, const Datum& unmoved)
    : centre_(std::move(centre)),
      other_(std::move(other)),
      tolerance_(tolerance),
      parts_(tensors_in(unmoved.omitted() ? centre_ : unmoved)) {
  for (const Tensor& part : parts_) largest_moves_.emplace_back(part.size());
}

void Sensitivity::add(const Datum& moved) {
  if (moved.omitted()) return;
  was_reproduced_ = was_reproduced_ || compare(moved, other_, tolerance_).agrees();
  const std::vector<Tensor> parts = tensors_in(moved);
  if (!have_like_parts(parts, parts_)) {
    changed_form_ = true;
    return;
  }
  for (size_t part = 0; part < parts.size(); ++part) {
    if (!is_numeric(parts[part])) continue;
    const Elements<double> before = parts_[part].as<double>();
    const Elements<double> after = parts[part].as<double>();
    for (size_t i = 0; i < after.size(); ++i) {
      const double move = std::abs(after[i] - before[i]);
      if (std::isfinite(move)) largest_moves_[part][i] = std::max(largest_moves_[part][i], move);
    }
  }
}

bool Sensitivity::is_clearly_different() const {
  constexpr double kFarMore = 100;
  constexpr int64_t kMany = 64;
  if (changed_form_ || centre_.kind() != Kind::kTensor || !is_float(centre_.dtype()) ||
      !have_one_form(centre_, other_) || largest_moves_.size() != 1)
    return false;
  const Elements<double> ours = centre_.tensor().as<double>();
  const Elements<double> theirs = other_.tensor().as<double>();
  double furthest = 0;
  for (const double move : largest_moves_.front()) furthest = std::max(furthest, move);
  int64_t far_off = 0;
  for (size_t i = 0; i < ours.size(); ++i)
    far_off += std::abs(ours[i] - theirs[i]) > kFarMore * furthest ? 1 : 0;
  return furthest > 0 && far_off >= kMany;
}

Explanation Sensitivity::explanation(Spread spread) const {
  if (is_finite(centre_) != is_finite(other_)) return Explanation::kNone;
  const std::vector<Tensor> centres = tensors_in(centre_);
  const std::vector<Tensor> others = tensors_in(other_);
  if (!have_like_parts(others, centres) || !have_like_parts(centres, parts_)) {
    if (was_reproduced_) return Explanation::kRounding;
    return changed_form_ && spread == Spread::kAmongElements ? Explanation::kIllConditioned
                                                             : Explanation::kNone;
  }
  Explanation whole = Explanation::kRounding;
  for (size_t part = 0; part < parts_.size(); ++part) {
    const Explanation found = explain(centres[part], others[part], largest_moves_[part], tolerance_, spread);
    if (found == Explanation::kNone)
      return was_reproduced_ && is_finite(centre_) ? Explanation::kRounding : found;
    if (found == Explanation::kIllConditioned) whole = found;
  }
  return whole;
}

}  // namespace nnferry
