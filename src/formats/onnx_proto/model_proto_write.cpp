#include <bit>

#include "formats/onnx/graph_listing.h"
#include "formats/onnx_proto/model_proto.h"
#include "formats/onnx_proto/onnx_fields.h"
#include "formats/onnx_proto/type_proto.h"

namespace nnferry {
namespace {

constexpr int64_t kFirstIrVersionWithAttributeTypes = 2;

// Whether the value is one that protobuf supplies for an absent field.
bool holds_default(const Attribute& attribute) {
  switch (attribute.type) {
    case AttributeType::kFloat:
      return attribute.floats.size() == 1 && std::bit_cast<uint32_t>(attribute.floats[0]) == 0;
    case AttributeType::kInt:
      return attribute.ints.size() == 1 && attribute.ints[0] == 0;
    case AttributeType::kString:
      return attribute.strings.size() == 1 && attribute.strings[0].empty();
    default:
      return false;
  }
}

class ModelWriter {
 public:
  ModelWriter(WireWriter& out, const Model& model, ExternalDataWriter& external)
      : out_(out), model_(model), external_(external) {}

  void write_model() {
    using namespace proto::model;
    out_.optional_integer(kIrVersion, model_.ir_version, model_.annotations);
    out_.optional_bytes(kProducerName, model_.producer_name, model_.annotations);
    out_.optional_bytes(kProducerVersion, model_.producer_version, model_.annotations);
    out_.optional_bytes(kDomain, model_.domain, model_.annotations);
    out_.optional_integer(kModelVersion, model_.model_version, model_.annotations);
    out_.message(kGraph, [&] { write_graph(*model_.graph); });
    write_opsets(kOpsetImport, model_.opsets);
    out_.annotations(model_.annotations, kAnnotations);
    for (const Function& function : model_.functions)
      out_.message(kFunction, [&] { write_function(function); });
  }

 private:
  void write_opsets(FieldNumber number, const OpsetImports& opsets) {
    using namespace proto::opset;
    for (const OpsetImport& opset : opsets) {
      out_.message(number, [&] {
        if (!opset.domain.empty() || !was_left_out(opset.annotations, kDomain))
          out_.bytes(kDomain, opset.domain);
        out_.optional_integer(kVersion, opset.version, opset.annotations);
        out_.annotations(opset.annotations);
      });
    }
  }

  void write_function(const Function& function) {
    using namespace proto::function;
    const Graph& body = *function.body;
    out_.optional_bytes(kName, function.name, function.annotations);
    for (const Port& port : body.inputs()) out_.bytes(kInput, port.value->name());
    for (const Port& port : body.outputs()) out_.bytes(kOutput, port.value->name());
    for (const std::string& name : function.attribute_names) out_.bytes(kAttributeName, name);
    write_nodes(kNode, body);
    write_opsets(kOpsetImport, function.opsets);
    out_.optional_bytes(kDomain, function.domain, function.annotations);
    write_attributes(kAttributeDefault, function.attribute_defaults);
    write_value_infos(kValueInfo, body);
    out_.optional_bytes(kOverload, function.overload, function.annotations);
    out_.annotations(function.annotations, kAnnotations);
  }

  void write_graph(const Graph& graph) {
    using namespace proto::graph;
    write_nodes(kNode, graph);
    out_.optional_bytes(kName, graph.name, graph.annotations);
    for (const Value* value : graph.initializers()) write_initializer(*value);
    write_ports(kInput, graph.inputs());
    write_ports(kOutput, graph.outputs());
    write_value_infos(kValueInfo, graph);
    out_.annotations(graph.annotations, kAnnotations);
  }

  void write_initializer(const Value& value) {
    using namespace proto::graph;
    if (value.initializer) {
      out_.message(kInitializer, [&] { write_tensor(out_, value.name(), *value.initializer, &external_); });
    } else {
      out_.message(kSparseInitializer,
                   [&] { write_sparse_tensor(out_, value.name(), *value.sparse_initializer, &external_); });
    }
  }

  void write_ports(FieldNumber number, const std::vector<Port>& ports) {
    for (const Port& port : ports) {
      out_.message(number, [&] { write_value_info(out_, port.value->name(), port.declared); });
    }
  }

  void write_value_infos(FieldNumber number, const Graph& graph) {
    for (const NamedDeclaration& info : value_infos_of(graph)) {
      out_.message(number, [&] { write_value_info(out_, info.name, *info.declared); });
    }
  }

  void write_nodes(FieldNumber number, const Graph& graph) {
    for (const Node& node : graph.nodes()) out_.message(number, [&] { write_node(node); });
  }

  void write_node(const Node& node) {
    using namespace proto::node;
    for (const Value* value : node.inputs()) out_.bytes(kInput, name_in_file(value));
    for (const Value* value : node.outputs()) out_.bytes(kOutput, name_in_file(value));
    out_.optional_bytes(kName, node.name, node.annotations);
    out_.optional_bytes(kOpType, node.op_type, node.annotations);
    write_attributes(kAttribute, node.attributes());
    out_.optional_bytes(kDomain, node.domain, node.annotations);
    out_.optional_bytes(kOverload, node.overload, node.annotations);
    out_.annotations(node.annotations, kAnnotations);
  }

  void write_attributes(FieldNumber number, const Attributes& attributes) {
    for (const Attribute& attribute : attributes) out_.message(number, [&] { write_attribute(attribute); });
  }

  void write_attribute(const Attribute& attribute) {
    using namespace proto::attribute;
    const Annotations& annotations = attribute.annotations;
    out_.optional_bytes(kName, attribute.name, annotations);
    const FieldNumber value_field = value_field_of(attribute.type).number;
    if (!holds_default(attribute) || !was_left_out(annotations, value_field))
      write_values(value_field, attribute);
    out_.annotations(annotations, kAnnotations);
    if (model_.ir_version >= kFirstIrVersionWithAttributeTypes || !was_left_out(annotations, kType)) {
      out_.optional_integer(kType, static_cast<int>(attribute.type), annotations);
    }
    out_.optional_bytes(kReference, attribute.reference, annotations);
  }

  // Only the list that fits the attribute's type holds anything.
  void write_values(FieldNumber number, const Attribute& attribute) {
    for (const float value : attribute.floats) out_.real(number, value);
    for (const int64_t value : attribute.ints) out_.integer(number, value);
    for (const std::string& value : attribute.strings) out_.bytes(number, value);
    for (const StoredTensor& stored : attribute.tensors) {
      out_.message(number, [&] { write_tensor(out_, stored.name, stored, &external_); });
    }
    for (const SparseTensor& sparse : attribute.sparse_tensors) {
      out_.message(number, [&] { write_sparse_tensor(out_, sparse.values.name, sparse, &external_); });
    }
    for (const Type& type : attribute.types) out_.message(number, [&] { write_type(out_, type); });
    for (const auto& graph : attribute.graphs) out_.message(number, [&] { write_graph(*graph); });
  }

  WireWriter& out_;
  const Model& model_;
  ExternalDataWriter& external_;
};

}  // namespace

void write_model_proto(WireWriter& out, const Model& model, ExternalDataWriter& external) {
  ModelWriter(out, model, external).write_model();
}

}  // namespace nnferry
