#include "verify/runtimes/avoid_entry.h"

#include <algorithm>
#include <unordered_map>

#include "target/attribute_choices.h"

namespace nnferry {
namespace {

constexpr size_t kMostNodesInFull = 8;

class EntryWriter {
 public:
  explicit EntryWriter(std::span<const Node* const> piece)
      : piece_(piece), max_depth_(piece.size() <= kMostNodesInFull ? kMostNodesInFull : 2) {}

  target::Avoided write() {
    const auto outputs = piece_.back()->outputs();
    entry_.pattern =
        part_for(*std::ranges::find_if(outputs, [](const Value* value) { return value != nullptr; }), 0);
    return entry_;
  }

 private:
  target::Pattern part_for(const Value* value, size_t depth) {
    if (value == nullptr) return {};
    const auto [named, is_new] = names_.emplace(value, depth == 0 ? "y" : fmt::format("x{}", names_.size()));
    target::Pattern part = {named->second};
    if (!is_new) return part;

    target::Condition& condition = entry_.where[part.name];
    const Fact& fact = value->fact;
    if (fact.dtype != DType::kUnknown) condition.types = {{fact.dtype}};
    if (fact.rank()) condition.ranks = {static_cast<int>(*fact.rank()), static_cast<int>(*fact.rank())};
    const Node* node = value->producer();
    if (depth == max_depth_ || std::ranges::count(piece_, node) == 0) {
      condition.constant = fact.constant.has_value();
      return part;
    }
    for (const Attribute& attribute : node->attributes()) {
      if (const std::optional<target::AttributeValue> found = target::attribute_value(*node, attribute.name))
        condition.attributes[attribute.name] = {*found};
    }
    part.operators = {target::operator_key(node->domain, node->op_type)};
    for (const Value* input : node->inputs()) part.inputs.push_back(part_for(input, depth + 1));
    return part;
  }

  std::span<const Node* const> piece_;
  size_t max_depth_;
  std::unordered_map<const Value*, std::string> names_;
  target::Avoided entry_;
};

target::Avoided without_attributes(target::Avoided entry) {
  for (auto& [name, condition] : entry.where) condition.attributes.clear();
  return entry;
}

target::Avoided at_any_rank(const target::Avoided& exact) {
  target::Avoided entry = without_attributes(exact);
  for (auto& [name, condition] : entry.where) {
    condition.ranks = {};
    condition.constant.reset();
  }
  return entry;
}

}  // namespace

target::Avoided avoid_entry_for(std::span<const Node* const> piece, std::string reason) {
  target::Avoided entry = EntryWriter(piece).write();
  entry.reason = std::move(reason);
  return entry;
}

std::vector<target::Avoided> entries_to_try(const target::Avoided& exact,
                                            std::span<const target::Avoided> known) {
  const auto count_alike = [&](const auto& widen) {
    return std::ranges::count_if(known,
                                 [&](const target::Avoided& other) { return widen(other) == widen(exact); });
  };
  std::vector<target::Avoided> entries;
  if (count_alike(at_any_rank) > 1) entries.push_back(at_any_rank(exact));
  entries.push_back(count_alike(without_attributes) > 0 ? without_attributes(exact) : exact);
  return entries;
}

}  // namespace nnferry
