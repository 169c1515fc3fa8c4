#include "ir/node.h"

#include <algorithm>

#include "base/text.h"
#include "ir/graph.h"

namespace nnferry {

std::string Node::label() const {
  std::string op = printable(canonical_domain(domain).empty() ? op_type : domain + "." + op_type);
  if (schema != nullptr) op += fmt::format("-{}", schema->version);
  if (!name.empty()) return fmt::format("node {} ({})", quote(name), op);
  for (const Value* value : outputs_) {
    if (value != nullptr) return fmt::format("node of {} ({})", quote(value->name()), op);
  }
  return fmt::format("node ({})", op);
}

Place Node::place() const {
  const auto first = std::ranges::find_if(outputs_, [](const Value* value) { return value != nullptr; });
  return {label(), name.empty() && first != outputs_.end() ? (*first)->name() : name, op_type};
}

void Node::set_input(size_t position, Value* value) {
  if (position >= inputs_.size()) {
    inputs_.resize(position + 1);
    use_slots_.resize(position + 1);
  }
  if (Value* old = inputs_[position]) {
    const Use moved = old->uses_.back();
    old->uses_[use_slots_[position]] = moved;
    moved.node->use_slots_[moved.position] = use_slots_[position];
    old->uses_.pop_back();
  }
  inputs_[position] = value;
  if (value != nullptr) {
    use_slots_[position] = value->uses_.size();
    value->uses_.push_back({this, static_cast<int>(position)});
  }
}

void Node::set_inputs(const Values& values) {
  for (size_t position = values.size(); position < inputs_.size(); ++position) set_input(position, nullptr);
  inputs_.resize(values.size());
  use_slots_.resize(values.size());
  for (size_t position = 0; position < values.size(); ++position) set_input(position, values[position]);
}

Value* Node::add_output(std::string output_name) {
  Value* value = output_name.empty() ? nullptr : graph_->add_value(std::move(output_name));
  if (value != nullptr) value->producer_ = this;
  outputs_.push_back(value);
  return value;
}

void Node::keep_outputs(size_t count) {
  for (; outputs_.size() > count; outputs_.pop_back()) {
    Value* value = outputs_.back();
    if (value == nullptr) continue;
    value->producer_ = nullptr;
    value->fact = {};
  }
}

const Attribute* Node::attribute(std::string_view attribute_name) const {
  for (const Attribute& attribute : attributes_) {
    if (attribute.name == attribute_name) return &attribute;
  }
  return nullptr;
}

void Node::adopt_graphs(const Attribute& attribute) {
  for (const auto& subgraph : attribute.graphs) subgraph->nest_in(*graph_, this);
}

void Node::add_attribute(Attribute attribute) {
  adopt_graphs(attribute);
  attributes_.push_back(std::move(attribute));
}

void Node::set_attribute(Attribute attribute) {
  for (Attribute& existing : attributes_) {
    if (existing.name != attribute.name) continue;
    adopt_graphs(attribute);
    existing = std::move(attribute);
    return;
  }
  add_attribute(std::move(attribute));
}

void Node::remove_attribute(std::string_view attribute_name) {
  const std::string removed(attribute_name);  // the view may point into the list
  std::erase_if(attributes_, [&](const Attribute& attribute) { return attribute.name == removed; });
}

std::vector<Graph*> Node::subgraphs() const {
  std::vector<Graph*> graphs;
  for (const Attribute& attribute : attributes_) {
    for (const auto& subgraph : attribute.graphs) graphs.push_back(subgraph.get());
  }
  return graphs;
}

}  // namespace nnferry
