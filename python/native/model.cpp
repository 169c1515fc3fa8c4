#include "model.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "api/io/model_file.h"
#include "api/io/save_model.h"
#include "base/files/atomic_file.h"
#include "base/text.h"
#include "formats/onnx_proto/onnx_fields.h"
#include "formats/protobuf/wire_reader.h"
#include "interruptible.h"
#include "ir/clone.h"
#include "reports.h"
#include "text.h"

namespace nnferry::python {
namespace {

nb::object to_port(const Port& port) {
  const Type& type = port.declared.type;
  const bool has_dtype = type.kind == Kind::kTensor && type.dtype != DType::kUnknown;
  return nb::module_::import_("nnferry.model")
      .attr("Port")(to_str(port.value->name()), to_str(to_string(type)),
                    has_dtype ? nb::object(to_str(name_of(type.dtype))) : nb::none(),
                    type.shape ? nb::object(to_tuple(*type.shape, to_size)) : nb::none());
}

nb::tuple inputs(const PythonModel& self) {
  std::vector<Port> ports = self.model->graph->inputs();
  std::erase_if(ports, [](const Port& port) { return port.value->has_initializer(); });
  return to_tuple(ports, to_port);
}

nb::dict opsets(const PythonModel& self) {
  nb::dict versions;
  for (const OpsetImport& entry : self.model->opsets) versions[to_str(entry.domain)] = entry.version;
  return versions;
}

nb::bytes to_bytes(const PythonModel& self) {
  const std::string bytes = run_interruptibly([&] { return serialize_model(*self.model); });
  return nb::bytes(bytes.data(), bytes.size());
}

nb::tuple save(const PythonModel& self, const nb::bytes& path) {
  const std::string target = from_text(path);
  return to_messages(run_interruptibly([&] { return save_model(*self.model, target); }));
}

// The binary format, whatever the name says.
void save_binary(const PythonModel& self, const nb::bytes& path) {
  const std::string target = from_text(path);
  run_interruptibly([&] { write_file(target, serialize_model(*self.model)); });
}

// Renames an output. An inner value that has the name is renamed first. If an input or an output has it,
// nothing changes.
void rename_output(Graph& graph, Value& output, const std::string& name) {
  const auto has_name = [&](const Port& port) { return port.value->name() == name; };
  if (std::ranges::any_of(graph.inputs(), has_name) || std::ranges::any_of(graph.outputs(), has_name)) return;
  for (Value* weight : graph.initializers()) {
    if (weight->name() == name) weight->rename(graph.fresh_name(name));
  }
  for (Node& node : graph.nodes()) {
    for (Value* value : node.outputs()) {
      if (value != nullptr && value->name() == name) value->rename(graph.fresh_name(name));
    }
  }
  output.rename(name);
}

// `order` has each new output's old position and its new name.
PythonModel with_outputs(const PythonModel& self, const nb::list& order) {
  auto model = std::make_shared<Model>(clone(*self.model));
  Graph& graph = *model->graph;
  const std::vector<Port> old = graph.outputs();
  for (const nb::handle entry : order) {
    const Port& port = old.at(nb::cast<size_t>(entry[0]));
    rename_output(graph, *port.value, from_text(entry[1]));
    graph.add_output(port.value, port.declared);
  }
  for (size_t position = old.size(); position > 0; --position) graph.remove_output(position - 1);
  return {std::move(model), self.is_translation};
}

// Fixes the dynamic dimensions of inputs, which are found by name or by denotation.
PythonModel with_fixed_sizes(const PythonModel& self, const nb::dict& by_name,
                             const nb::dict& by_denotation) {
  auto model = std::make_shared<Model>(clone(*self.model));
  for (size_t position = 0; position < model->graph->inputs().size(); ++position) {
    auto& shape = model->graph->input_declaration(position).type.shape;
    if (!shape) continue;
    for (DeclaredDim& dim : *shape) {
      const std::string denotation =
          lowercase(find_bytes_field(dim.other_fields, proto::dimension::kDenotation).value_or(""));
      const nb::object size =
          by_name.attr("get")(to_str(dim.name.value_or("")), by_denotation.attr("get")(to_str(denotation)));
      if (size.is_none()) continue;
      const auto chosen = nb::cast<int64_t>(size);
      require(chosen >= 0 && (dim.size.value_or(-1) < 0 || dim.size == chosen),
              "a dimension of input {} cannot be set to {}", quote(model->graph->input(position)->name()),
              chosen);
      dim = {.size = chosen};
    }
  }
  return {std::move(model), self.is_translation};
}

// Its inputs that are declared as scalars take any shape.
PythonModel with_open_scalars(const PythonModel& self) {
  auto model = std::make_shared<Model>(clone(*self.model));
  for (size_t position = 0; position < model->graph->inputs().size(); ++position) {
    auto& shape = model->graph->input_declaration(position).type.shape;
    if (shape && shape->empty()) shape.reset();
  }
  return {std::move(model), self.is_translation};
}

}  // namespace

nb::object to_size(const DeclaredDim& dim) {
  if (dim.size.value_or(-1) >= 0) return nb::int_(*dim.size);
  return dim.name && !dim.name->empty() ? nb::object(to_str(*dim.name)) : nb::none();
}

void bind_model(nb::module_& m) {
  nb::class_<PythonModel>(m, "Model", nb::is_final())
      .def_rw("is_translation", &PythonModel::is_translation)
      .def("inputs", inputs)
      .def("outputs", [](const PythonModel& self) { return to_tuple(self.model->graph->outputs(), to_port); })
      .def("opsets", opsets)
      .def("node_count", [](const PythonModel& self) { return self.model->graph->node_count(); })
      .def("to_bytes", to_bytes)
      .def("save", save)
      .def("save_binary", save_binary)
      .def("with_outputs", with_outputs)
      .def("with_fixed_sizes", with_fixed_sizes)
      .def("with_open_scalars", with_open_scalars);
}

}  // namespace nnferry::python
