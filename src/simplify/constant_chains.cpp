// (x + a) + b becomes x + (a + b), and likewise for factors.

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

#include "simplify/affine.h"
#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

// Beyond these, a model means the rounding or the overflow that its first step causes.
constexpr double kMaxCancellation = 16;
constexpr double kMaxFactor = 1 << 20;
constexpr size_t kValuesToFollow = 12;

double peak(const std::vector<double>& numbers) {
  double highest = 0;
  for (const double number : numbers) highest = std::max(highest, std::abs(number));
  return highest;
}

bool is_moderate(const std::vector<double>& factors) {
  return peak(factors) <= kMaxFactor && peak(factors) >= 1 / kMaxFactor;
}

// Such a step rounds nothing.
bool only_flips_signs(const ConstantStep& step) {
  return step.multiplies &&
         std::ranges::all_of(step.numbers, [](double factor) { return std::abs(factor) == 1; });
}

// Whether a nearby operator could turn the last bit into a whole step, as where sizes are computed in floats.
bool feeds_a_threshold(const Value* result) {
  constexpr std::string_view kThresholds[] = {
      "Cast",           "CastLike", "Ceil",        "Floor", "Round", "Equal", "Greater",
      "GreaterOrEqual", "Less",     "LessOrEqual", "Mod",   "Range", "Sign"};
  std::vector<const Value*> reached = {result};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const Use& use : reached[next]->uses()) {
      if (std::ranges::count(kThresholds, use.node->op_type) > 0) return true;
      if (use.node->is("Resize") && use.position > 0) return true;
      if (reached.size() < kValuesToFollow && use.node->output() != nullptr)
        reached.push_back(use.node->output());
    }
  }
  return false;
}

// The shape of both together, if they pair element by element or one is a single number.
std::optional<Ints> common_shape(const Tensor& a, const Tensor& b) {
  const auto padded = [&](Ints shape) {
    shape.insert(shape.begin(), std::max(a.rank(), b.rank()) - std::ssize(shape), 1);
    return shape;
  };
  if (a.size() == 1) return padded(b.shape());
  if (b.size() == 1 || padded(a.shape()) == padded(b.shape())) return padded(a.shape());
  return std::nullopt;
}

void gather_constants(Edit& e) {
  const std::optional<ConstantStep> second = read_constant_step(e.node());
  const Node* before = second ? sole_producer(second->input) : nullptr;
  if (before == nullptr) return;
  const std::optional<ConstantStep> first = read_constant_step(*before);
  if (!first || first->multiplies != second->multiplies || reads_dequantized(*before)) return;
  const auto shape = common_shape(*stored_tensor(first->constant), *stored_tensor(second->constant));
  const bool is_exact = only_flips_signs(*first) && only_flips_signs(*second);
  if (!shape || (!is_exact && feeds_a_threshold(e.node().output()))) return;
  if (std::max(growth_of_copy(first->constant), growth_of_copy(second->constant)) > e.max_growth()) return;

  const std::vector<double>& a = first->numbers;
  const std::vector<double>& b = second->numbers;
  std::vector<double> both(element_count(*shape));
  for (size_t i = 0; i < both.size(); ++i) {
    const double left = a[i % a.size()], right = b[i % b.size()];
    both[i] = first->multiplies ? left * right : left + right;
  }
  if (first->multiplies ? !is_moderate(a) || !is_moderate(b) : peak(a) > kMaxCancellation * peak(both))
    return;
  Value* constant = e.constant(finite_tensor(Edit::dtype(first->input), *shape, both));
  e.replace_with({e.op(first->multiplies ? "Mul" : "Add", {first->input, constant})});
}

}  // namespace

Pass constant_chains_pass() {
  return {.name = "constant-chains",
          .summary = "Gathers the constants of consecutive sums or products",
          .rule = gather_constants};
}

}  // namespace nnferry::simplify
