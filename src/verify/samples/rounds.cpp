#include "verify/samples/rounds.h"

#include <algorithm>
#include <utility>

#include "analysis/cost.h"
#include "base/budget.h"
#include "ir/op_types.h"
#include "ir/traversal.h"
#include "ops/traits/query.h"
#include "verify/input_analysis/node_constants.h"
#include "verify/input_analysis/thresholds.h"

namespace nnferry {
namespace {

// Repeated halving gives odd sizes whether it rounds up or down (21, 11 or 21, 10, 5), so rounding errors in
// size formulas show.
constexpr int64_t kOddSize = 21;
constexpr size_t kBoundariesPerRound = 16;
constexpr size_t kMaxBoundaryRounds = 16;
constexpr int kRoundsForOverlaps = 24;

struct Reasons {
  bool has_scaling = false;
  bool has_bounds = false;    // something happens only to large values
  bool has_division = false;  // an epsilon may guard it
  bool has_padding = false;
  bool has_overlaps = false;  // few pairs of random boxes overlap by about the threshold
  size_t boundary_rounds = 0;
};

bool treats_large_values_apart(const Node& node) {
  if (has_class(node, OpClass::kComparison) ||
      is_any_of(node,
                {"Clip", "Exp", "Max", "Min", "NonMaxSuppression", "NonZero", "QuantizeLinear", "Tanh"}))
    return true;
  // With a bias, only large inputs may reach zero.
  if (is_any_of(node, {"Abs", "LeakyRelu", "PRelu", "Relu"})) return true;
  const bool may_wrap =
      node.is("Cast") && node.output() != nullptr && bit_width(node.output()->fact.dtype) <= 16;
  return may_wrap || !thresholds_at(node, 0).empty();
}

bool divides(const Node& node) {
  if (node.is("Div")) return node.input(1) != nullptr && !node.input(1)->fact.constant;
  return has_class(node, OpClass::kSingularAtZero) || is_any_of(node, {"LRN", "Pow"}) ||
         has_class(node, OpClass::kNormalization);
}

// A scalar takes one value in a round, so it needs many rounds to visit its boundaries.
size_t boundary_rounds_for(const Value& input, const InputRole& role) {
  const size_t count = role.boundaries.size();
  const bool is_single = element_count(input.fact.sizes().value_or(Ints{2})) == 1;
  if (role.mask.is_certain) return 0;
  // A row takes one path through a tree, so trees too need many.
  const bool feeds_trees =
      std::ranges::any_of(role.boundaries, [](const Boundary& each) { return each.column >= 0; });
  const size_t needed =
      is_single || feeds_trees ? 3 * count : (count + kBoundariesPerRound - 1) / kBoundariesPerRound;
  return std::min(std::max<size_t>(needed, role.non_finite.empty() ? 0 : 2), kMaxBoundaryRounds);
}

Reasons reasons_of(const Sampler& sampler) {
  Reasons reasons;
  const Values inputs = sampler.model().graph->required_inputs();
  const std::vector<InputRole> roles = sampler.roles();
  size_t flags = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const InputRole& role = roles[i];
    const DType dtype = inputs[i]->fact.dtype;
    reasons.has_scaling = reasons.has_scaling || role.scaling;
    reasons.has_padding = reasons.has_padding || role.mask.kind != MaskKind::kNone ||
                          (is_integer(dtype) && !role.boundaries.empty());
    reasons.boundary_rounds = std::max(reasons.boundary_rounds, boundary_rounds_for(*inputs[i], role));
    if (dtype == DType::kBool && element_count(inputs[i]->fact.sizes().value_or(Ints{2})) == 1) ++flags;
  }
  if (flags > 2)
    // For all combinations of three flags.
    reasons.boundary_rounds = std::max<size_t>(reasons.boundary_rounds, 3);
  for (const Model* model : {&sampler.model(), sampler.other()}) {
    if (model == nullptr) continue;
    for_each_node(*model, [&](const Node& node) {
      reasons.has_bounds = reasons.has_bounds || treats_large_values_apart(node);
      reasons.has_division = reasons.has_division || divides(node);
      reasons.has_overlaps = reasons.has_overlaps || node.is("NonMaxSuppression");
    });
  }
  return reasons;
}

void add_lengths(const std::vector<Length>& lengths, bool unshared, std::vector<Round>& rounds) {
  for (const Length& length : lengths) {
    if (length.is_in_one_model == unshared)
      rounds.push_back({.style = {.is_padded = false}, .length = length, .is_for_its_sizes = true});
  }
}

}  // namespace

bool is_extreme(const Style& style) {
  return style.gain != 1 || style.undoes_scaling ||
         (style.distribution != Distribution::kNormal && !is_mild(style.distribution));
}

Round first_round() { return {.sizes = SizePreference{2, true, 0}}; }

std::vector<Round> later_rounds(const Sampler& sampler, const std::vector<Length>& lengths) {
  using enum Distribution;
  const Reasons reasons = reasons_of(sampler);
  const bool scaled = reasons.has_scaling;
  std::vector<Round> rounds;
  const auto add_if = [&](bool has_reason, Style style) {
    if (has_reason) rounds.push_back({style});
  };
  rounds.push_back(
      {{scaled ? kNormal : kHalves, 1, scaled}, SizePreference{1, true, 1}, {}, Untying::kUnequal});
  add_if(reasons.boundary_rounds > 0, {kBoundaries});
  add_lengths(lengths, true, rounds);
  rounds.push_back({{kPositive}, SizePreference{2, true, 0, kOddSize}});
  rounds.push_back({{kLarge, 1, scaled}, SizePreference{3, true, 2}, {}, Untying::kUnequal});
  rounds.push_back({{kSmall}, SizePreference{2, false, 2}});

  add_if(scaled || reasons.has_bounds, {kPixels});
  add_if(reasons.has_division || reasons.has_padding, {kZeroRows});
  for (const Untying untying : {Untying::kLastIsOne, Untying::kFirstIsOne})
    rounds.push_back({.untying = untying, .is_for_its_sizes = true});
  add_lengths(lengths, false, rounds);
  add_if(reasons.has_bounds, {kPatches, 3, scaled});
  add_if(reasons.has_division, {kNormal, 1e-4});
  rounds.push_back({.sizes = SizePreference{1, false, 0, 1}, .is_for_its_sizes = true});
  add_if(scaled, {kHalves});
  add_if(scaled && reasons.has_division, {kSmall, 1, true});
  add_if(reasons.has_bounds, {kPatches, 100, scaled});
  add_if(reasons.has_division, {kNormal, 1e-7});
  add_if(reasons.has_division || reasons.has_bounds, {kNormal, 0});
  for (int turn = 1; std::cmp_less(turn, reasons.boundary_rounds); ++turn)
    rounds.push_back({{.distribution = kBoundaries, .turn = turn}});
  for (int round = 0; round < kRoundsForOverlaps; ++round)
    add_if(reasons.has_overlaps, {round % 2 == 0 ? kPositive : kPatches});
  return rounds;
}

int64_t count_tiny_softmaxes(const Sampler& sampler) {
  constexpr int64_t kFewestChoices = 4;
  int64_t count = 0;
  for_each_node(*sampler.model().graph, [&](const Node& node) {
    if (!is_any_of(node, {"Softmax", "LogSoftmax"})) return;
    const std::optional<Dim> choices = dim_along(node.input(0), integer_attribute(node, "axis", -1));
    if (choices && choices->constant().value_or(kFewestChoices) < kFewestChoices) ++count;
  });
  return count;
}

double estimated_work(const Sampler& sampler) {
  const Dim products = cost_of(sampler.model()).multiply_adds;
  double work = kWorkOfAProduct * static_cast<double>(products.constant().value_or(0));
  for_each_node(*sampler.model().graph, [&](const Node& node) {
    for (const Value* output : node.outputs()) {
      if (output == nullptr) continue;
      double elements = 1;
      for (const int64_t size : output->fact.sizes().value_or(Ints{})) elements *= static_cast<double>(size);
      work += elements;
    }
  });
  return work;
}

}  // namespace nnferry
