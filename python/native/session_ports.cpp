#include "session_ports.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/declarations.h"
#include "analysis/inference.h"
#include "interruptible.h"
#include "ir/clone.h"
#include "model.h"
#include "text.h"

namespace nnferry::python {
namespace {

std::string type_text(const Type& type) {
  const std::string inner = type.inner ? type_text(*type.inner) : "";
  switch (type.kind) {
    case Kind::kTensor:
      return fmt::format("tensor({})", name_of(type.dtype));
    case Kind::kSparseTensor:
      return fmt::format("sparse_tensor({})", name_of(type.dtype));
    case Kind::kSequence:
      return fmt::format("seq({})", inner);
    case Kind::kMap:
      return fmt::format("map({},{})", name_of(type.dtype), inner);
    case Kind::kOptional:
      return fmt::format("optional({})", inner);
    default:
      return to_string(type);
  }
}

bool is_fixed(const DeclaredDim& dim) { return dim.size.value_or(-1) >= 0; }
bool is_named(const DeclaredDim& dim) { return dim.name && !dim.name->empty(); }

// An optional tensor has the shape of its content.
const Type& shaped_part(const Type& type) {
  return type.kind == Kind::kOptional && type.inner ? *type.inner : type;
}

// An unknown rank looks like a scalar's.
std::vector<DeclaredDim> dims_of(const Type& type) {
  return shaped_part(type).shape.value_or(std::vector<DeclaredDim>{});
}

nb::tuple describe(const Port& port, const Type& type, const std::vector<DeclaredDim>& dims) {
  nb::list shape;
  for (const DeclaredDim& dim : dims) shape.append(to_size(dim));
  return nb::make_tuple(to_str(port.value->name()), to_str(type_text(type)), shape);
}

bool names_an_input_size(const Model& model, const DeclaredDim& dim) {
  return is_named(dim) && std::ranges::any_of(model.graph->inputs(), [&](const Port& port) {
           return std::ranges::count(dims_of(port.declared.type), dim.name, &DeclaredDim::name) > 0;
         });
}

// Merges declared and inferred sizes. It prefers a number, then a declared name, then the name of an input's
// size. Where the two contradict each other, the size is left unknown.
std::vector<DeclaredDim> merged_dims(const Model& model, const Type& declared, const Type& inferred) {
  if (!shaped_part(inferred).shape) return dims_of(declared);
  const std::vector<DeclaredDim> found = dims_of(inferred);
  std::vector<DeclaredDim> dims =
      shaped_part(declared).shape.value_or(std::vector<DeclaredDim>(found.size()));
  if (dims.size() != found.size()) return {};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    DeclaredDim& dim = dims[axis];
    if (is_fixed(dim)) {
      if (is_fixed(found[axis]) && dim.size != found[axis].size) dim = {};
    } else if (is_fixed(found[axis]) || (!is_named(dim) && names_an_input_size(model, found[axis]))) {
      dim = found[axis];
    }
  }
  return dims;
}

}  // namespace

nb::list describe_inputs(const Model& model, bool with_default) {
  nb::list ports;
  if (with_default && !model.inputs_override_initializers()) return ports;
  for (const Port& port : model.graph->inputs()) {
    if (port.value->has_initializer() != with_default) continue;
    ports.append(describe(port, port.declared.type, dims_of(port.declared.type)));
  }
  return ports;
}

nb::list describe_outputs(const Model& model) {
  const Model inferred = run_interruptibly([&] {
    Model copy = clone(model);
    infer_facts(copy);
    declare_facts(copy);
    return copy;
  });
  nb::list ports;
  for (size_t position = 0; position < model.graph->outputs().size(); ++position) {
    const Port& port = model.graph->outputs()[position];
    const Type& declared = port.declared.type;
    const Type& found = inferred.graph->outputs()[position].declared.type;
    const Type& type = declared.kind == Kind::kUnknown ? found : declared;
    ports.append(describe(port, type, merged_dims(model, declared, found)));
  }
  return ports;
}

nb::dict describe_metadata(const Model& model) {
  constexpr uint32_t kModelVersionField = 1 << 5;
  const bool has_version =
      model.model_version != 0 || (model.annotations.stated_fields & kModelVersionField) != 0;
  nb::dict custom;
  for (const auto& [key, value] : model.annotations.metadata) custom[to_str(key)] = to_str(value);

  nb::dict fields;
  fields["producer_name"] = to_str(model.producer_name);
  fields["graph_name"] = to_str(model.graph->name);
  fields["domain"] = to_str(model.domain);
  fields["description"] = to_str(model.annotations.doc);
  fields["graph_description"] = to_str(model.graph->annotations.doc);
  fields["version"] = has_version ? model.model_version : INT64_MAX;
  fields["custom_metadata_map"] = custom;
  return fields;
}

}  // namespace nnferry::python
