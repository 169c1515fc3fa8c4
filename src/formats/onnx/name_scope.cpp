#include "formats/onnx/name_scope.h"

#include "base/error.h"

namespace nnferry {

NameScope::NameScope(Graph& graph, NameScope* outer)
    : graph_(graph), outer_(outer), depth_(outer != nullptr ? outer->depth_ + 1 : 0) {
  require(depth_ <= kMaxGraphDepth, "subgraphs are nested deeper than the limit of {}", kMaxGraphDepth);
}

Value* NameScope::find_local(const std::string& name) const {
  const auto entry = defined_.find(name);
  return entry != defined_.end() ? entry->second : nullptr;
}

Value* NameScope::resolve(const std::string& name) {
  for (const NameScope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (Value* value = scope->find_local(name)) return value;
  }
  Value*& stand_in = forward_references_[name];
  if (stand_in == nullptr) stand_in = graph_.add_value(name);
  return stand_in;
}

Value* NameScope::define(Value* value) {
  defined_[value->name()] = value;
  if (const auto awaited = forward_references_.extract(value->name()))
    awaited.mapped()->replace_uses_with(value);
  return value;
}

void NameScope::add_input(std::string_view name, Declaration declared) {
  Value* value = find_local(std::string(name));
  const bool gives_default = value != nullptr && value->has_initializer() && !value->is_input();
  if (!gives_default) value = define(graph_.add_value(std::string(name)));
  graph_.add_input(value, std::move(declared));
}

Value* NameScope::value_to_initialize(const std::string& name) {
  Value* value = find_local(name);
  const bool takes_default = value != nullptr && value->is_input() && !value->has_initializer();
  return takes_default ? value : define(graph_.add_value(name));
}

void NameScope::add_initializer(StoredTensor stored) {
  Value* value = value_to_initialize(stored.name);
  graph_.set_initializer(value, std::move(stored));
}

void NameScope::add_initializer(SparseTensor stored) {
  Value* value = value_to_initialize(stored.values.name);
  graph_.set_initializer(value, std::move(stored));
}

Value* NameScope::use(std::string_view name) { return name.empty() ? nullptr : resolve(std::string(name)); }

void NameScope::add_node_output(Node& node, std::string_view name) {
  if (Value* value = node.add_output(std::string(name))) define(value);
}

void NameScope::add_output(std::string_view name, Declaration declared) {
  outputs_.push_back({std::string(name), std::move(declared)});
}

void NameScope::add_value_info(std::string_view name, Declaration declared) {
  declared.position = std::ssize(value_infos_);
  value_infos_.push_back({std::string(name), std::move(declared)});
}

void NameScope::close() {
  for (StrayDeclaration& output : outputs_)
    graph_.add_output(resolve(output.name), std::move(output.declared));
  for (StrayDeclaration& info : value_infos_) {
    Value* value = find_local(info.name);
    if (value != nullptr && !value->declared) {
      value->declared = std::make_shared<const Declaration>(std::move(info.declared));
    } else {
      graph_.stray_declarations.push_back(std::move(info));
    }
  }
  // The enclosing graph may still define the remaining forward references.
  if (outer_ == nullptr) return;
  for (const auto& [name, stand_in] : forward_references_) stand_in->replace_uses_with(outer_->resolve(name));
}

}  // namespace nnferry
