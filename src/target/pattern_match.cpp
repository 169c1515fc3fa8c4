#include "target/pattern_match.h"

#include <algorithm>

#include "target/attribute_choices.h"

namespace nnferry::target {
namespace {

bool names_operator(const Pattern& pattern, const Node& node) {
  return std::ranges::any_of(pattern.operators, [&](const std::string& key) {
    return key.ends_with(node.op_type) && key == operator_key(node.domain, node.op_type);
  });
}

bool holds_one_of(const Fact& fact, std::span<const AttributeValue> values) {
  const std::optional<Tensor>& constant = fact.constant;
  if (!constant || constant->size() > kMaxTrackedElements || constant->dtype() == DType::kString)
    return false;
  return is_among_choices(constant->as<double>().copy(), values);
}

bool has_size_in(const Fact& fact, int axis, Interval range) {
  const int64_t rank = fact.rank().value_or(0);
  if (axis < -rank || axis >= rank) return false;
  const std::optional<int64_t> size = (*fact.shape)[axis < 0 ? axis + rank : axis].constant();
  // A free size is seldom small.
  return size ? range.contains(*size) : range.last == Interval::kUnbounded;
}

bool meets(const Condition& condition, const Value& value, const Retyping& retyping) {
  const Fact& fact = value.fact;
  if (condition.types && std::ranges::count(*condition.types, retyping.type_of(value)) == 0) return false;
  if (condition.ranks != Interval{} && !(fact.rank() && condition.ranks.contains(*fact.rank()))) return false;
  for (const auto& [axis, range] : condition.sizes) {
    if (!has_size_in(fact, axis, range)) return false;
  }
  if (condition.constant && *condition.constant != fact.constant.has_value()) return false;
  if (!condition.values.empty() && !holds_one_of(fact, condition.values)) return false;
  const auto is_stated = [&](const std::string& name) {
    return value.producer() != nullptr && value.producer()->attribute(name) != nullptr;
  };
  if (std::ranges::any_of(condition.absent, is_stated) || !std::ranges::all_of(condition.present, is_stated))
    return false;
  return std::ranges::all_of(condition.attributes, [&](const auto& entry) {
    if (value.producer() == nullptr) return false;
    const std::optional<AttributeValue> found = attribute_value(*value.producer(), entry.first);
    return found && is_among_choices(*found, entry.second);
  });
}

class PatternMatcher {
 public:
  PatternMatcher(const Avoided& avoided, const Retyping& retyping) : avoided_(avoided), retyping_(retyping) {}

  bool matches(const Pattern& pattern, const Value* value) {
    if (value == nullptr) return pattern == Pattern{};
    if (!pattern.name.empty() && !bind(pattern.name, *value)) return false;
    if (pattern.operators.empty()) return true;
    const Node* node = value->producer();
    if (node == nullptr || !names_operator(pattern, *node)) return false;
    nodes.push_back(node);
    for (size_t position = 0; position < pattern.inputs.size(); ++position) {
      if (!matches(pattern.inputs[position], node->input(position))) return false;
    }
    return true;
  }

  std::vector<const Node*> nodes;

 private:
  bool bind(const std::string& name, const Value& value) {
    if (bound_.emplace(name, &value).first->second != &value) return false;
    const auto condition = avoided_.where.find(name);
    return condition == avoided_.where.end() || meets(condition->second, value, retyping_);
  }

  const Avoided& avoided_;
  const Retyping& retyping_;
  std::map<std::string_view, const Value*> bound_;
};

// The nodes that could be `pattern` in a match that holds `inner`, found by following uses up from `inner`.
std::vector<const Node*> candidates_above(const Pattern& pattern, const Node& inner) {
  std::vector<const Node*> found;
  if (names_operator(pattern, inner)) found.push_back(&inner);
  for (size_t position = 0; position < pattern.inputs.size(); ++position) {
    for (const Node* below : candidates_above(pattern.inputs[position], inner)) {
      for (const Value* output : below->outputs()) {
        if (output == nullptr) continue;
        for (const Use& use : output->uses()) {
          if (use.position == position && names_operator(pattern, *use.node)) found.push_back(use.node);
        }
      }
    }
  }
  return found;
}

}  // namespace

std::vector<const Node*> match_at(const Avoided& avoided, const Node& root, const Retyping& retyping) {
  if (!names_operator(avoided.pattern, root)) return {};
  const auto output =
      std::ranges::find_if(root.outputs(), [](const Value* value) { return value != nullptr; });
  PatternMatcher matcher(avoided, retyping);
  if (output == root.outputs().end() || !matcher.matches(avoided.pattern, *output)) return {};
  return std::move(matcher.nodes);
}

std::vector<const Node*> match_around(const Avoided& avoided, const Node& inner, const Retyping& retyping) {
  for (const Node* root : candidates_above(avoided.pattern, inner)) {
    if (root == &inner) continue;
    if (std::vector<const Node*> nodes = match_at(avoided, *root, retyping); !nodes.empty()) return nodes;
  }
  return {};
}

}  // namespace nnferry::target
