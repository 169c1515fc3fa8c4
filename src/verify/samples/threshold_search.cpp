#include "verify/samples/threshold_search.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "interp/interpreter.h"
#include "ir/traversal.h"
#include "ops/traits/query.h"
#include "verify/input_analysis/thresholds.h"
#include "verify/work_limits.h"

namespace nnferry {
namespace {

constexpr double kLeastGain = 1e-4;
constexpr double kMostGain = 1e3;
// How near to a threshold the bisection comes, as a ratio of gains. The samples then keep the same distance,
// so that rounding cannot decide their side.
constexpr double kNearUnshared = 1.002;
constexpr double kNearShared = 1.15;
constexpr double kWellPast = 1.6;
// Thresholds this close are one number in two precisions.
constexpr double kSameThreshold = 1e-3;
constexpr size_t kMaxCrossedThresholds = 3;  // of one model
constexpr double kLeastTrials = 12;          // fewer would find nothing

struct InnerThreshold {
  const Value* operand;
  double threshold;
  bool decides;  // it is a comparison, and not the bound of a clip
  bool is_in_one_model = false;
};

std::vector<InnerThreshold> inner_thresholds_of(const Model& model) {
  std::vector<InnerThreshold> thresholds;
  for_each_node(*model.graph, [&](const Node& node) {
    const bool decides = has_class(node, OpClass::kComparison) || node.is("NonMaxSuppression");
    for (int position = 0; position < std::ssize(node.inputs()) && !node.is("Equal"); ++position) {
      const Value* operand = node.input(position);
      if (operand == nullptr || operand->producer() == nullptr || operand->fact.constant ||
          operand->fact.symbolic)
        continue;
      if (!is_float(operand->fact.dtype) && !is_integer(operand->fact.dtype)) continue;
      for (const double threshold : thresholds_at(node, position))
        thresholds.push_back({operand, threshold, decides});
    }
  });
  return thresholds;
}

void mark_unshared(std::vector<InnerThreshold>& ours, const std::vector<InnerThreshold>& theirs) {
  std::multiset<double> unmatched;
  for (const InnerThreshold& inner : theirs) unmatched.insert(inner.threshold);
  for (InnerThreshold& inner : ours) {
    const double margin = kSameThreshold * std::abs(inner.threshold);
    const auto match = unmatched.lower_bound(inner.threshold - margin);
    inner.is_in_one_model = match == unmatched.end() || *match > inner.threshold + margin;
    if (!inner.is_in_one_model) unmatched.erase(match);
  }
}

struct Extent {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
};

// On which sides of a threshold the operand has elements. Neither, if its node did not run.
struct Sides {
  bool below;
  bool above;

  bool operator==(const Sides&) const = default;
};

class GainSearch {
 public:
  GainSearch(const Sampler& sampler, const Model& model, std::vector<InnerThreshold> thresholds,
             uint32_t seed)
      : sampler_(sampler),
        model_(model),
        interpreter_(model, Unrunnable::kFailWhenReached),
        thresholds_(std::move(thresholds)),
        seed_(seed) {}

  void add_styles(std::vector<Style>& styles) {
    const double work_limit = (thresholds_.front().is_in_one_model ? 20 : 2) * kSamplingWork;
    sides_at({Distribution::kNormal, 1, true}, thresholds_.front());
    if (budget_.spent() * kLeastTrials > work_limit) return;
    size_t crossed = 0;
    for (const InnerThreshold& inner : thresholds_) {
      if (crossed == kMaxCrossedThresholds || budget_.spent() > work_limit) return;
      const Sides ordinary = sides_at({Distribution::kNormal, 1, true}, inner);
      if (!inner.is_in_one_model && ordinary.below && ordinary.above) continue;
      if (cross(inner, styles)) ++crossed;
    }
  }

 private:
  using Extents = std::map<const Value*, Extent>;

  bool cross(const InnerThreshold& inner, std::vector<Style>& styles) {
    for (const Style& unit :
         {Style{Distribution::kNormal, 1, true}, Style{Distribution::kPositive, 1, true},
          Style{Distribution::kPositive, -1, true}, Style{Distribution::kPatches, 1, true}}) {
      const auto scaled = [&](double gain) { return Style{unit.distribution, unit.gain * gain, true}; };
      double weak = kLeastGain;
      double strong = kMostGain;
      const Sides at_rest = sides_at(scaled(weak), inner);
      if (sides_at(scaled(strong), inner) == at_rest) continue;
      const double near = inner.is_in_one_model ? kNearUnshared : kNearShared;
      while (strong / weak > near) {
        const double middle = std::sqrt(weak * strong);
        (sides_at(scaled(middle), inner) == at_rest ? weak : strong) = middle;
      }
      for (const double gain : {strong * near, weak / near, strong * kWellPast}) {
        if (std::ranges::count(styles, scaled(gain)) == 0) styles.push_back(scaled(gain));
      }
      return true;
    }
    return false;
  }

  Sides sides_at(const Style& style, const InnerThreshold& inner) {
    const auto [entry, is_new] = trials_.try_emplace({style.distribution, style.gain});
    if (is_new) entry->second = measure(style);
    const Extent& extent = entry->second[inner.operand];
    return {extent.least<inner.threshold, extent.most> inner.threshold};
  }

  Extents measure(const Style& style) const {
    Extents extents;
    for (const InnerThreshold& inner : thresholds_) extents[inner.operand] = {};
    const auto observe = [&](const Node& node, std::span<const Datum> outputs) {
      for (size_t position = 0; position < outputs.size(); ++position) {
        const auto entry = extents.find(node.output(position));
        if (entry == extents.end() || outputs[position].kind() != Kind::kTensor) continue;
        for (const double number : outputs[position].tensor().as<double>())
          entry->second = {std::fmin(entry->second.least, number), std::fmax(entry->second.most, number)};
      }
    };
    try {
      interpreter_.run(feeds_for(style), observe);
    } catch (
        const Error&) {  // NOLINT(bugprone-empty-catch): the thresholds ahead of the failure were measured
    }
    return extents;
  }

  Feeds feeds_for(const Style& style) const {
    Feeds drawn = sampler_.draw(style, seed_);
    if (&model_ == &sampler_.model()) return drawn;
    Feeds feeds;
    for (const auto& [name, datum] : drawn) {
      const Value* input = sampler_.counterpart(name);
      if (input == nullptr) continue;
      const bool needs_cast = datum.kind() == Kind::kTensor && datum.dtype() != input->fact.dtype &&
                              datum.dtype() != DType::kString && is_float(input->fact.dtype);
      feeds.push_back({input->name(), needs_cast ? Datum(datum.tensor().cast(input->fact.dtype)) : datum});
    }
    return feeds;
  }

  const Sampler& sampler_;
  const Model& model_;
  Interpreter interpreter_;
  std::vector<InnerThreshold> thresholds_;  // those of only one model come first
  uint32_t seed_;
  std::map<std::pair<Distribution, double>, Extents> trials_;
  WorkBudget budget_{kUnlimitedWork};
};

void search_model(const Sampler& sampler, const Model& model, std::vector<InnerThreshold> thresholds,
                  uint32_t seed, std::vector<Style>& styles) {
  if (thresholds.empty()) return;
  std::ranges::stable_sort(thresholds, std::greater{}, [](const InnerThreshold& inner) {
    return std::pair(inner.is_in_one_model, inner.decides);
  });
  try {
    GainSearch(sampler, model, std::move(thresholds), seed).add_styles(styles);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the comparison says why the model cannot be run
  }
}

}  // namespace

std::vector<Style> threshold_crossing_styles(const Sampler& sampler, uint32_t seed) {
  std::vector<InnerThreshold> ours = inner_thresholds_of(sampler.model());
  std::vector<InnerThreshold> theirs;
  if (sampler.other() != nullptr) {
    theirs = inner_thresholds_of(*sampler.other());
    mark_unshared(ours, theirs);
    mark_unshared(theirs, ours);
  }
  std::erase_if(ours, [](const InnerThreshold& inner) { return !inner.is_in_one_model && !inner.decides; });
  std::erase_if(theirs, [](const InnerThreshold& inner) { return !inner.is_in_one_model; });
  std::vector<Style> styles;
  search_model(sampler, sampler.model(), std::move(ours), seed, styles);
  if (sampler.other() != nullptr) search_model(sampler, *sampler.other(), std::move(theirs), seed, styles);
  return styles;
}

}  // namespace nnferry
