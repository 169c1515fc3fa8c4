// (x + a) + b becomes x + (a + b), and likewise for factors.

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "simplify/pass.h"
#include "simplify/passes/affine.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

// With more cancellation than this, the model probably intends the rounding of its first step.
constexpr double kMaxCancellation = 16;

double peak(const std::vector<double>& numbers) {
  double highest = 0;
  for (const double number : numbers) highest = std::max(highest, std::abs(number));
  return highest;
}

// Such a step rounds nothing.
bool only_flips_signs(const ConstantStep& step) {
  return step.multiplies &&
         std::ranges::all_of(step.numbers, [](double factor) { return std::abs(factor) == 1; });
}

bool can_gather(const ConstantStep& first, const ConstantStep& second, const std::vector<double>& both,
                const Value* result) {
  const Sensitivity sensitivity = sensitivity_of(result);
  if (!first.multiplies) {
    // The operand is no layer's output, so it may be an integer that cancels the first term exactly.
    return peak(first.numbers) <= kMaxCancellation * peak(both) &&
           can_merge_step(first.numbers, {.shift = second.numbers}, Edit::dtype(first.input),
                          std::max(sensitivity, Sensitivity::kOutput));
  }
  if (only_flips_signs(first) && only_flips_signs(second)) return true;
  return sensitivity != Sensitivity::kThreshold && std::ranges::all_of(first.numbers, is_moderate) &&
         std::ranges::all_of(second.numbers, is_moderate);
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
  const std::optional<ConstantStep> second = mergeable_step(e.node());
  const Node* before = second ? sole_producer(second->input) : nullptr;
  if (before == nullptr) return;
  const std::optional<ConstantStep> first = mergeable_step(*before);
  if (!first || first->multiplies != second->multiplies || reads_dequantized(*before)) return;
  const auto shape = common_shape(*stored_constant(first->constant), *stored_constant(second->constant));
  if (!shape || e.node().output() == nullptr) return;
  if (std::max(growth_of_copy(first->constant), growth_of_copy(second->constant)) > e.max_growth()) return;

  const std::vector<double>& a = first->numbers;
  const std::vector<double>& b = second->numbers;
  std::vector<double> both(element_count(*shape));
  for (size_t i = 0; i < both.size(); ++i) {
    const double left = a[i % a.size()], right = b[i % b.size()];
    both[i] = first->multiplies ? left * right : left + right;
  }
  if (!can_gather(*first, *second, both, e.node().output())) return;
  Value* constant = e.constant(finite_tensor(Edit::dtype(first->input), *shape, both));
  e.replace_with({e.op(first->multiplies ? "Mul" : "Add", {first->input, constant})});
}

}  // namespace

Pass constant_chains_pass() {
  return {.name = "constant-chains",
          .summary = "Combines the constants of consecutive additions or multiplications",
          .rule = gather_constants};
}

}  // namespace nnferry::simplify
