#include "probe/avoid_entries.h"

#include <algorithm>
#include <map>

#include "probe/expression.h"
#include "probe/operands.h"
#include "target/attribute_choices.h"

namespace nnferry::probe {
namespace {

using target::Avoided;
using target::Condition;
using target::Pattern;

constexpr int64_t kLongestTellingConstant = 2;  // such as axes or a step

Condition rank_and_type_of(const Value& value) {
  Condition condition;
  if (const auto rank = value.fact.rank())
    condition.ranks = {static_cast<int>(*rank), static_cast<int>(*rank)};
  condition.types = {value.fact.dtype};
  return condition;
}

// Then the types are a likelier cause than the ranks.
bool has_unusual_type(const Node& node) {
  return node.is("Cast") || std::ranges::any_of(operands_of(node), [](const Operand& operand) {
           return operand.dtype() != DType::kFloat && operand.dtype() != DType::kInt64;
         });
}

Avoided by_types_alone(Avoided entry) {
  for (auto& [name, condition] : entry.where) condition.ranks = {};
  return entry;
}

std::string input_name(size_t position) { return {static_cast<char>('a' + position)}; }

class TreeWriter {
 public:
  Pattern part(const Value* value) {
    if (value == nullptr) return {};
    if (value->fact.constant) {
      const std::string name = fmt::format("c{}", where.size() + 1);
      where[name].constant = true;
      return {.name = name};
    }
    if (names_.contains(value)) return {.name = names_.at(value)};
    Pattern pattern;
    if (uses_in_pattern(*value) > 1) pattern.name = names_[value] = fmt::format("x{}", names_.size() + 1);
    const Node* node = value->producer();
    if (node == nullptr || is_context(*value)) return pattern;
    pattern.operators = {target::operator_key(node->domain, node->op_type)};
    // Axes and the like are inputs in some opsets only.
    for (const Value* input : node->inputs()) {
      if (input != nullptr && input->fact.constant && input->fact.dtype == DType::kInt64) break;
      pattern.inputs.push_back(part(input));
    }
    return pattern;
  }

  std::map<std::string, Condition> where;

 private:
  static int uses_in_pattern(const Value& value) {
    int count = 0;
    for (const Use& use : value.uses()) count += is_context(*use.node->output()) ? 0 : 1;
    return count;
  }

  std::map<const Value*, std::string> names_;
};

}  // namespace

std::vector<Avoided> node_patterns(const Node& node) {
  Avoided entry = {.pattern = {.name = "y", .operators = {target::operator_key(node.domain, node.op_type)}}};
  Condition& result = entry.where["y"] = rank_and_type_of(*node.output());
  for (const AttributeSpec& spec : node.schema->attributes) {
    // The size of a kernel or a state is the probe's own choice.
    if (spec.name == "kernel_shape" || spec.name == "hidden_size") continue;
    // An entry never matches at a version that lacks one of its attributes.
    const auto has_it = [&](const Schema& version) { return version.attribute(spec.name) != nullptr; };
    const bool is_in_all_versions =
        std::ranges::all_of(versions_of(node.schema->domain, node.op_type), has_it);
    const bool is_telling =
        node.attribute(spec.name) != nullptr || (spec.type != AttributeType::kFloat && is_in_all_versions);
    if (const auto value = target::attribute_value(node, spec.name); value && is_telling)
      result.attributes[spec.name] = {*value};
  }
  for (size_t position = 0; position < node.inputs().size(); ++position) {
    const Value* input = node.input(position);
    entry.pattern.inputs.push_back({.name = input != nullptr ? input_name(position) : ""});
    if (input == nullptr) continue;
    Condition& condition = entry.where[input_name(position)] = rank_and_type_of(*input);
    condition.constant = input->fact.constant.has_value();
  }

  std::vector<Avoided> entries;
  if (has_unusual_type(node)) {
    entries.push_back(by_types_alone(entry));
  } else {
    for (auto& [name, condition] : entry.where) condition.types.reset();
  }
  entries.push_back(entry);
  for (size_t position = node.inputs().size(); position-- > 0;) {
    const Value* input = node.input(position);
    if (input == nullptr || !input->fact.constant || node.schema->input(position)->name == "shape") continue;
    const Tensor& constant = *input->fact.constant;
    if (constant.size() == 0 || constant.size() > kLongestTellingConstant ||
        constant.dtype() == DType::kString)
      continue;
    entries.emplace_back(entry).where[input_name(position)].values = {constant.as<double>().copy()};
  }
  return entries;
}

std::vector<Avoided> tree_patterns(const Node& root) {
  TreeWriter writer;
  const Avoided any_rank = {.pattern = writer.part(root.output()), .where = writer.where};
  Avoided this_rank = any_rank;
  this_rank.pattern.name = "y";
  this_rank.where["y"] = rank_and_type_of(*root.output());
  return {any_rank, this_rank};
}

}  // namespace nnferry::probe
