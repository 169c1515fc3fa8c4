#include "verify/samples/steering.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "interp/interpreter.h"
#include "ir/traversal.h"
#include "verify/runs/allowance.h"
#include "verify/samples/thresholds.h"

namespace nnferry {
namespace {

constexpr double kLeastGain = 1e-4;
constexpr double kMostGain = 1e3;
// How near to a threshold the search comes, as a ratio of gains. It stays as far away, where rounding cannot
// decide.
constexpr double kNearDisputed = 1.002;
constexpr double kNearShared = 1.15;
constexpr double kWellPast = 1.6;
// Thresholds this close are one number in two precisions.
constexpr double kSameThreshold = 1e-3;
constexpr size_t kMostSteeredGates = 3;  // of one model
constexpr double kLeastTrials = 12;      // fewer would find nothing

struct Gate {
  const Value* operand;
  double threshold;
  bool decides;  // it is a comparison, and not the bound of a clip
  bool is_disputed = false;
};

std::vector<Gate> gates_of(const Model& model) {
  std::vector<Gate> gates;
  for_each_node(*model.graph, [&](const Node& node) {
    const bool decides = is_comparison(node) || node.is("NonMaxSuppression");
    for (int position = 0; position < std::ssize(node.inputs()) && !node.is("Equal"); ++position) {
      const Value* operand = node.input(position);
      if (operand == nullptr || operand->producer() == nullptr || operand->fact.constant ||
          operand->fact.symbolic)
        continue;
      if (!is_float(operand->fact.dtype) && !is_integer(operand->fact.dtype)) continue;
      for (const double threshold : thresholds_at(node, position))
        gates.push_back({operand, threshold, decides});
    }
  });
  return gates;
}

void mark_disputed(std::vector<Gate>& ours, const std::vector<Gate>& theirs) {
  std::multiset<double> unmatched;
  for (const Gate& gate : theirs) unmatched.insert(gate.threshold);
  for (Gate& gate : ours) {
    const double margin = kSameThreshold * std::abs(gate.threshold);
    const auto match = unmatched.lower_bound(gate.threshold - margin);
    gate.is_disputed = match == unmatched.end() || *match > gate.threshold + margin;
    if (!gate.is_disputed) unmatched.erase(match);
  }
}

struct Extent {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
};

// Where the elements of a gate's operand lie. Neither, if the gate was not reached.
struct Sides {
  bool below;
  bool above;

  bool operator==(const Sides&) const = default;
};

class Steering {
 public:
  Steering(const Sampler& sampler, const Model& model, std::vector<Gate> gates, uint32_t seed)
      : sampler_(sampler),
        model_(model),
        interpreter_(model, Unrunnable::kFailWhenReached),
        gates_(std::move(gates)),
        seed_(seed) {}

  void add_styles(std::vector<Style>& styles) {
    const double allowance = (gates_.front().is_disputed ? 20 : 2) * kAmpleWork;
    sides_at({Flavour::kSigned, 1, true}, gates_.front());
    if (budget_.spent() * kLeastTrials > allowance) return;
    size_t steered = 0;
    for (const Gate& gate : gates_) {
      if (steered == kMostSteeredGates || budget_.spent() > allowance) return;
      const Sides ordinary = sides_at({Flavour::kSigned, 1, true}, gate);
      if (!gate.is_disputed && ordinary.below && ordinary.above) continue;
      if (steer(gate, styles)) ++steered;
    }
  }

 private:
  using Extents = std::map<const Value*, Extent>;

  bool steer(const Gate& gate, std::vector<Style>& styles) {
    for (const Style& unit : {Style{Flavour::kSigned, 1, true}, Style{Flavour::kPositive, 1, true},
                              Style{Flavour::kPositive, -1, true}, Style{Flavour::kPatches, 1, true}}) {
      const auto scaled = [&](double gain) { return Style{unit.flavour, unit.gain * gain, true}; };
      double weak = kLeastGain;
      double strong = kMostGain;
      const Sides at_rest = sides_at(scaled(weak), gate);
      if (sides_at(scaled(strong), gate) == at_rest) continue;
      const double near = gate.is_disputed ? kNearDisputed : kNearShared;
      while (strong / weak > near) {
        const double middle = std::sqrt(weak * strong);
        (sides_at(scaled(middle), gate) == at_rest ? weak : strong) = middle;
      }
      for (const double gain : {strong * near, weak / near, strong * kWellPast}) {
        if (std::ranges::count(styles, scaled(gain)) == 0) styles.push_back(scaled(gain));
      }
      return true;
    }
    return false;
  }

  Sides sides_at(const Style& style, const Gate& gate) {
    const auto [entry, is_new] = trials_.try_emplace({style.flavour, style.gain});
    if (is_new) entry->second = measure(style);
    const Extent& extent = entry->second[gate.operand];
    return {extent.least<gate.threshold, extent.most> gate.threshold};
  }

  Extents measure(const Style& style) const {
    Extents extents;
    for (const Gate& gate : gates_) extents[gate.operand] = {};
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
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the gates ahead of the failure were measured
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
  std::vector<Gate> gates_;  // the disputed ones first
  uint32_t seed_;
  std::map<std::pair<Flavour, double>, Extents> trials_;
  WorkBudget budget_{kUnlimitedWork};
};

void steer_model(const Sampler& sampler, const Model& model, std::vector<Gate> gates, uint32_t seed,
                 std::vector<Style>& styles) {
  if (gates.empty()) return;
  std::ranges::stable_sort(gates, std::greater{},
                           [](const Gate& gate) { return std::pair(gate.is_disputed, gate.decides); });
  try {
    Steering(sampler, model, std::move(gates), seed).add_styles(styles);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the comparison says why the model cannot be run
  }
}

}  // namespace

std::vector<Style> steered_styles(const Sampler& sampler, uint32_t seed) {
  std::vector<Gate> ours = gates_of(sampler.model());
  std::vector<Gate> theirs;
  if (sampler.other() != nullptr) {
    theirs = gates_of(*sampler.other());
    mark_disputed(ours, theirs);
    mark_disputed(theirs, ours);
  }
  std::erase_if(ours, [](const Gate& gate) { return !gate.is_disputed && !gate.decides; });
  std::erase_if(theirs, [](const Gate& gate) { return !gate.is_disputed; });
  std::vector<Style> styles;
  steer_model(sampler, sampler.model(), std::move(ours), seed, styles);
  if (sampler.other() != nullptr) steer_model(sampler, *sampler.other(), std::move(theirs), seed, styles);
  return styles;
}

}  // namespace nnferry
