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

Ints sizes_of(const Fact& fact) { return fact.sizes().value_or(Ints{}); }

// Axes of size 1 are special: they are broadcast, or taken for the batch.
target::Interval one_or_more(int64_t size) {
  return size == 1 ? target::Interval{1, 1} : target::Interval{.first = 2};
}

std::map<int, target::Interval> kinds_of_sizes(const Fact& fact) {
  std::map<int, target::Interval> kinds;
  for (const int64_t size : sizes_of(fact)) kinds.emplace(kinds.size(), one_or_more(size));
  return kinds;
}

// What an entry says beyond the operators and their constant operands.
enum class Detail { kNothing, kAttributes, kShapesOfConstants };

class TreeWriter {
 public:
  explicit TreeWriter(Detail detail) : detail_(detail) {}

  Pattern part(const Value* value) {
    if (value == nullptr) return {};
    if (value->fact.constant) {
      const std::string name = fmt::format("c{}", where.size() + 1);
      where[name].constant = true;
      if (detail_ == Detail::kShapesOfConstants) {
        where[name].ranks = rank_and_type_of(*value).ranks;
        where[name].sizes = kinds_of_sizes(value->fact);
      }
      return {.name = name};
    }
    if (names_.contains(value)) return {.name = names_.at(value)};
    Pattern pattern;
    if (uses_in_pattern(*value) > 1) pattern.name = names_[value] = fmt::format("x{}", names_.size() + 1);
    const Node* node = value->producer();
    if (node == nullptr || is_context(*value)) return pattern;
    pattern.operators = {target::operator_key(node->domain, node->op_type)};
    if (detail_ == Detail::kAttributes) add_attributes(*node, pattern);
    // Axes and the like are inputs in some opsets only.
    for (const Value* input : node->inputs()) {
      if (input != nullptr && input->fact.constant && input->fact.dtype == DType::kInt64) break;
      pattern.inputs.push_back(part(input));
    }
    return pattern;
  }

  std::map<std::string, Condition> where;

 private:
  void add_attributes(const Node& node, Pattern& pattern) {
    for (const Attribute& attribute : node.attributes()) {
      if (attribute.type != AttributeType::kInt) continue;
      if (pattern.name.empty()) pattern.name = fmt::format("n{}", where.size() + 1);
      where[pattern.name].attributes[attribute.name] = {*target::attribute_value(node, attribute.name)};
    }
  }

  static int uses_in_pattern(const Value& value) {
    int count = 0;
    for (const Use& use : value.uses()) count += is_context(*use.node->output()) ? 0 : 1;
    return count;
  }

  Detail detail_;
  std::map<const Value*, std::string> names_;
};

Avoided entry_for_tree(const Node& root, Detail detail) {
  TreeWriter writer(detail);
  return {.pattern = writer.part(root.output()), .where = writer.where};
}

// The operator with its attributes, and the types, ranks and constancy of its operands.
Avoided entry_for_node(const Node& node) {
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
  return entry;
}

Avoided without_types(Avoided entry) {
  for (auto& [name, condition] : entry.where) condition.types.reset();
  return entry;
}

// By their names in `entry_for_node`.
std::map<std::string, const Fact*> named_operands(const Node& node) {
  std::map<std::string, const Fact*> operands = {{"y", &node.output()->fact}};
  for (size_t position = 0; position < node.inputs().size(); ++position) {
    if (const Value* input = node.input(position)) operands[input_name(position)] = &input->fact;
  }
  return operands;
}

// Some converters need an attribute although it has its default, and some need it left out.
void add_by_stated_attributes(const Avoided& entry, const Node& node, std::vector<Avoided>& entries) {
  for (const auto& [name, values] : entry.where.at("y").attributes) {
    Condition& result = entries.emplace_back(entry).where["y"];
    (node.attribute(name) != nullptr ? result.present : result.absent).push_back(name);
  }
}

void add_by_outer_axes(const Avoided& entry, const Node& node, std::vector<Avoided>& entries) {
  for (const auto& [name, fact] : named_operands(node)) {
    const Ints sizes = sizes_of(*fact);
    if (sizes.empty()) continue;
    entries.emplace_back(entry).where[name].sizes[-1] = one_or_more(sizes.back());
    entries.emplace_back(entry).where[name].sizes[0] = one_or_more(sizes.front());
  }
}

void add_by_short_constants(const Avoided& entry, const Node& node, std::vector<Avoided>& entries) {
  for (size_t position = node.inputs().size(); position-- > 0;) {
    const Value* input = node.input(position);
    if (input == nullptr || !input->fact.constant || node.schema->input(position)->name == "shape") continue;
    const Tensor& constant = *input->fact.constant;
    if (constant.size() == 0 || constant.size() > kLongestTellingConstant ||
        constant.dtype() == DType::kString)
      continue;
    entries.emplace_back(entry).where[input_name(position)].values = {constant.as<double>().copy()};
  }
}

// A converter that traces the model with made-up indices fails on a table that is too short for them.
void add_by_table_length(const Avoided& entry, const Node& node, std::vector<Avoided>& entries) {
  if (!node.is("Gather") || !node.input(0)->fact.constant) return;
  const int rows = static_cast<int>(sizes_of(node.input(0)->fact).front());
  entries.emplace_back(entry).where[input_name(0)].sizes[0] = {.last = rows};
}

Avoided by_all_axes(Avoided entry, const Node& node) {
  for (const auto& [name, fact] : named_operands(node)) entry.where[name].sizes = kinds_of_sizes(*fact);
  return entry;
}

}  // namespace

std::vector<Avoided> node_patterns(const Node& node) {
  const Avoided typed = entry_for_node(node);
  const Avoided entry = has_unusual_type(node) ? typed : without_types(typed);
  std::vector<Avoided> entries = {has_unusual_type(node) ? by_types_alone(typed) : entry, typed};
  add_by_outer_axes(entry, node, entries);
  add_by_short_constants(entry, node, entries);
  add_by_table_length(entry, node, entries);
  add_by_stated_attributes(entry, node, entries);
  entries.push_back(by_all_axes(typed, node));
  return entries;
}

std::vector<Avoided> tree_patterns(const Node& root) {
  const Avoided any_rank = entry_for_tree(root, Detail::kNothing);
  Avoided this_rank = any_rank;
  this_rank.pattern.name = "y";
  this_rank.where["y"] = rank_and_type_of(*root.output());
  return {any_rank, entry_for_tree(root, Detail::kAttributes), this_rank,
          entry_for_tree(root, Detail::kShapesOfConstants)};
}

Avoided widened(Avoided entry, const std::function<bool(const Avoided&)>& is_acceptable) {
  const auto where = entry.where;
  const auto try_edit = [&](const std::string& name, const auto& edit) {
    Avoided wider = entry;
    edit(wider.where[name]);
    if (is_acceptable(wider)) entry = std::move(wider);
  };
  // What goes last is kept, so the least likely causes go first: lists such as strides, and the result's
  // rank.
  for (const bool is_list : {true, false}) {
    for (const auto& choices : where.at("y").attributes) {
      if (std::holds_alternative<std::vector<double>>(choices.second.front()) == is_list)
        try_edit("y", [&](Condition& wider) { wider.attributes.erase(choices.first); });
    }
  }
  const auto drop_rank = [](Condition& wider) { wider.ranks = {}; };
  try_edit("y", drop_rank);
  for (const auto& named : where) try_edit(named.first, drop_rank);
  for (const auto& named : where)
    try_edit(named.first, [](Condition& wider) { wider.ranks.last = target::Interval::kUnbounded; });
  std::erase_if(entry.where, [](const auto& named) { return named.second == Condition{}; });
  return entry;
}

}  // namespace nnferry::probe
