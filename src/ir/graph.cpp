#include "ir/graph.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"

namespace nnferry {

// Each name that was ever taken, with the last number tried after it.
struct Graph::Names : std::unordered_map<std::string, int64_t> {};

Graph::Graph(Graph* parent) : parent_(parent) {}

// Captured values outlive this graph, so their uses here must be removed.
Graph::~Graph() {
  while (!outputs_.empty()) remove_output(outputs_.size() - 1);
  for (Node& node : nodes()) {
    node.attributes_.clear();
    node.set_inputs({});
  }
}

Graph::NodeRange& Graph::NodeRange::operator++() {
  do {
    node_ = node_->next_;
  } while (node_ != nullptr && node_->erased_);
  return *this;
}

void Graph::link(Node& node, Node* before) {
  node.next_ = before;
  node.previous_ = before != nullptr ? before->previous_ : last_;
  (node.previous_ != nullptr ? node.previous_->next_ : first_) = &node;
  (before != nullptr ? before->previous_ : last_) = &node;
  ++node_count_;
}

// The node keeps its own links, so that an iteration standing on it goes on.
void Graph::unlink(Node& node) {
  (node.previous_ != nullptr ? node.previous_->next_ : first_) = node.next_;
  (node.next_ != nullptr ? node.next_->previous_ : last_) = node.previous_;
  --node_count_;
}

Node& Graph::add_node(std::string op_type, Node* before) {
  Node& node = *nodes_.emplace_back(new Node(this));
  node.op_type = std::move(op_type);
  link(node, before);
  return node;
}

void Graph::move_node(Node& node, Node* before) {
  if (&node == before) return;
  unlink(node);
  link(node, before);
}

void Graph::erase(Node& node) {
  if (node.erased_) return;
  unlink(node);
  node.erased_ = true;
  node.set_inputs({});
  node.keep_outputs(0);
  node.attributes_ = {};
}

Value* Graph::add_value(std::string value_name) {
  note_name(value_name);
  return values_.emplace_back(new Value(this, std::move(value_name))).get();
}

void Graph::add_input(Value* value, Declaration declared) {
  value->is_input_ = true;
  inputs_.push_back({value, std::move(declared)});
}

void Graph::remove_input(size_t position) {
  inputs_[position].value->is_input_ = false;
  inputs_.erase(inputs_.begin() + position);
}

Values Graph::required_inputs() const {
  Values required;
  for (const Port& port : inputs_) {
    if (!port.value->has_initializer()) required.push_back(port.value);
  }
  return required;
}

void Graph::add_output(Value* value, Declaration declared) {
  outputs_.push_back({nullptr, std::move(declared)});
  set_output(outputs_.size() - 1, value);
}

void Graph::set_output(size_t position, Value* value) {
  if (Value* old = outputs_[position].value) old->output_of_.erase(std::ranges::find(old->output_of_, this));
  outputs_[position].value = value;
  if (value != nullptr) value->output_of_.push_back(this);
}

void Graph::remove_output(size_t position) {
  set_output(position, nullptr);
  outputs_.erase(outputs_.begin() + position);
}

Values Graph::initializers() const {
  Values present;
  std::unordered_set<const Value*> listed;
  for (Value* value : initializers_) {
    if (value->has_initializer() && listed.insert(value).second) present.push_back(value);
  }
  return present;
}

void Graph::set_initializer(Value* value, StoredTensor stored) {
  initializers_.push_back(value);
  value->sparse_initializer.reset();
  value->initializer = std::make_shared<const StoredTensor>(std::move(stored));
}

void Graph::set_initializer(Value* value, SparseTensor stored) {
  initializers_.push_back(value);
  value->initializer.reset();
  value->sparse_initializer = std::make_shared<const SparseTensor>(std::move(stored));
}

void Graph::nest_in(Graph& parent, Node* owner) {
  const bool names_are_noted = parent_ != nullptr && &root() == &parent.root();
  parent_ = &parent;
  owner_ = owner;
  if (!names_are_noted && root().names_) note_all_names(*root().names_);
}

void Graph::note_name(const std::string& value_name) {
  if (const auto& names = root().names_) names->try_emplace(value_name, 0);
}

void Graph::note_all_names(Names& names) const {
  for (const auto& value : values_) names.try_emplace(value->name(), 0);
  for (const StrayDeclaration& stray : stray_declarations) names.try_emplace(stray.name, 0);
  for (const Node& node : nodes()) {
    for (const Graph* subgraph : node.subgraphs()) subgraph->note_all_names(names);
  }
}

std::string Graph::fresh_name(const std::string& hint) {
  std::unique_ptr<Names>& names = root().names_;
  if (!names) {
    names = std::make_unique<Names>();
    // A subgraph under construction is not yet reachable from above.
    for (const Graph* graph = this; graph != nullptr; graph = graph->parent_) graph->note_all_names(*names);
  }
  const std::string stem = hint.empty() ? "value" : hint;
  std::string candidate = stem;
  while (!names->try_emplace(candidate, 0).second) candidate = fmt::format("{}_{}", stem, ++names->at(stem));
  return candidate;
}

}  // namespace nnferry
