#include "base/error.h"
#include "base/text.h"
#include "formats/onnx/name_scope.h"
#include "formats/onnx_proto/model_proto.h"
#include "formats/onnx_proto/onnx_fields.h"
#include "formats/onnx_proto/type_proto.h"
#include "formats/protobuf/wire_reader.h"

namespace nnferry {
namespace {

using Messages = std::vector<std::string_view>;
using proto::attribute::ValueField;

void read_graph(std::string_view message, Graph& graph, NameScope* outer, SourceFile& source);

// Files of IR version 1 do not state the type: it is that of the field that holds a value.
ValueField find_value_field(std::string_view attribute) {
  using namespace proto::attribute;
  ValueField found = value_field_of(AttributeType::kUndefined);
  for (WireReader in(attribute); in.next();) {
    if (in.number() == kType) {
      const ValueField stated = value_field_of(static_cast<AttributeType>(in.integer()));
      require(static_cast<int64_t>(stated.type) == in.integer(), "{} is not the code of an attribute type",
              in.integer());
      return stated;
    }
    for (const ValueField& field : kValueFields) {
      if (field.number == in.number()) found = field;
    }
  }
  return found;
}

void append_value(const WireReader& in, Attribute& attribute, NameScope& scope, SourceFile& source) {
  using enum AttributeType;
  switch (attribute.type) {
    case kFloat:
    case kFloats:
      return in.append_floats(attribute.floats);
    case kInt:
    case kInts:
      return in.append_integers(attribute.ints);
    case kString:
    case kStrings:
      return attribute.strings.push_back(std::string(in.bytes()));
    case kTensor:
    case kTensors:
      return attribute.tensors.push_back(read_tensor(in.bytes(), source));
    case kSparseTensor:
    case kSparseTensors:
      return attribute.sparse_tensors.push_back(read_sparse_tensor(in.bytes(), source));
    case kType:
    case kTypes:
      return attribute.types.push_back(read_type(in.bytes()));
    case kGraph:
    case kGraphs:
      attribute.graphs.push_back(std::make_shared<Graph>(&scope.graph()));
      return read_graph(in.bytes(), *attribute.graphs.back(), &scope, source);
    case kUndefined:
      return;
  }
}

// Writers that follow proto3 omit a value that is zero or an empty string, so restore it.
void complete_single_value(Attribute& attribute) {
  if (attribute.type == AttributeType::kFloat && attribute.floats.empty()) attribute.floats = {0};
  if (attribute.type == AttributeType::kInt && attribute.ints.empty()) attribute.ints = {0};
  if (attribute.type == AttributeType::kString && attribute.strings.empty()) attribute.strings = {""};
  const size_t count = attribute.floats.size() + attribute.ints.size() + attribute.strings.size() +
                       attribute.tensors.size() + attribute.sparse_tensors.size() + attribute.types.size() +
                       attribute.graphs.size();
  require(count == 1, "attribute {} of type {} has {} values", quote(attribute.name), name_of(attribute.type),
          count);
}

Attribute read_attribute(std::string_view message, NameScope& scope, SourceFile& source) {
  using namespace proto::attribute;
  const ValueField value_field = find_value_field(message);
  Attribute attribute;
  attribute.type = value_field.type;
  WireReader in(message, kAnnotations);
  while (in.next()) {
    if (in.number() == kName) {
      attribute.name = in.bytes();
    } else if (in.number() == kReference) {
      attribute.reference = in.bytes();
    } else if (in.number() == value_field.number) {
      append_value(in, attribute, scope, source);
    } else if (in.number() != kType) {
      in.keep();
    }
  }
  attribute.annotations = in.take_annotations();
  if (!value_field.is_list && attribute.reference.empty()) complete_single_value(attribute);
  return attribute;
}

void read_node(std::string_view message, NameScope& scope, SourceFile& source) {
  using namespace proto::node;
  Node& node = scope.graph().add_node("");
  std::vector<std::string_view> outputs;
  WireReader in(message, kAnnotations);
  try {
    while (in.next()) {
      switch (in.number()) {
        case kInput:
          node.set_input(node.inputs().size(), scope.use(in.bytes()));
          break;
        case kOutput:
          outputs.push_back(in.bytes());
          break;
        case kName:
          node.name = in.bytes();
          break;
        case kOpType:
          node.op_type = in.bytes();
          break;
        case kAttribute:
          node.add_attribute(read_attribute(in.bytes(), scope, source));
          break;
        case kDomain:
          node.domain = in.bytes();
          break;
        case kOverload:
          node.overload = in.bytes();
          break;
        default:
          in.keep();
      }
    }
  } catch (const Error& error) {
    throw error.at(node.place());
  }
  node.annotations = in.take_annotations();
  for (const std::string_view name : outputs) scope.add_node_output(node, name);
}

// `add` is the method of the scope that takes this kind of ValueInfoProto.
void declare(std::string_view message, NameScope& scope,
             void (NameScope::*add)(std::string_view, Declaration)) {
  ValueInfo info = read_value_info(message);
  (scope.*add)(info.name, std::move(info.declared));
}

void read_graph(std::string_view message, Graph& graph, NameScope* outer, SourceFile& source) {
  using namespace proto::graph;
  NameScope scope(graph, outer);
  Messages nodes;  // read last, since they refer to the inputs and initializers
  WireReader in(message, kAnnotations);
  while (in.next()) {
    switch (in.number()) {
      case kNode:
        nodes.push_back(in.bytes());
        break;
      case kName:
        graph.name = in.bytes();
        break;
      case kInitializer:
        scope.add_initializer(read_tensor(in.bytes(), source));
        break;
      case kSparseInitializer:
        scope.add_initializer(read_sparse_tensor(in.bytes(), source));
        break;
      case kInput:
        declare(in.bytes(), scope, &NameScope::add_input);
        break;
      case kOutput:
        declare(in.bytes(), scope, &NameScope::add_output);
        break;
      case kValueInfo:
        declare(in.bytes(), scope, &NameScope::add_value_info);
        break;
      default:
        in.keep();
    }
  }
  graph.annotations = in.take_annotations();
  for (const std::string_view node : nodes) read_node(node, scope, source);
  scope.close();
}

OpsetImport read_opset(std::string_view message) {
  OpsetImport opset;
  WireReader in(message);
  while (in.next()) {
    if (in.number() == proto::opset::kDomain) {
      opset.domain = in.bytes();
    } else if (in.number() == proto::opset::kVersion) {
      opset.version = in.integer();
    } else {
      in.keep();
    }
  }
  opset.annotations = in.take_annotations();
  return opset;
}

Function read_function(std::string_view message, SourceFile& source) {
  using namespace proto::function;
  Function function;
  NameScope scope(*function.body);
  WireReader in(message, kAnnotations);
  while (in.next()) {
    switch (in.number()) {
      case kName:
        function.name = in.bytes();
        break;
      case kInput:
        scope.add_input(in.bytes());
        break;
      case kOutput:
        scope.add_output(in.bytes());
        break;
      case kAttributeName:
        function.attribute_names.emplace_back(in.bytes());
        break;
      case kNode:
        read_node(in.bytes(), scope, source);
        break;
      case kOpsetImport:
        function.opsets.push_back(read_opset(in.bytes()));
        break;
      case kDomain:
        function.domain = in.bytes();
        break;
      case kAttributeDefault:
        function.attribute_defaults.push_back(read_attribute(in.bytes(), scope, source));
        break;
      case kValueInfo:
        declare(in.bytes(), scope, &NameScope::add_value_info);
        break;
      case kOverload:
        function.overload = in.bytes();
        break;
      default:
        in.keep();
    }
  }
  function.annotations = in.take_annotations();
  scope.close();
  return function;
}

}  // namespace

Model read_model_proto(SourceFile& source) {
  using namespace proto::model;
  Model model;
  WireReader in(source.contents.view, kAnnotations);
  while (in.next()) {
    switch (in.number()) {
      case kIrVersion:
        model.ir_version = in.integer();
        break;
      case kProducerName:
        model.producer_name = in.bytes();
        break;
      case kProducerVersion:
        model.producer_version = in.bytes();
        break;
      case kDomain:
        model.domain = in.bytes();
        break;
      case kModelVersion:
        model.model_version = in.integer();
        break;
      case kGraph:
        read_graph(in.single_message(), *model.graph, nullptr, source);
        break;
      case kOpsetImport:
        model.opsets.push_back(read_opset(in.bytes()));
        break;
      case kFunction:
        model.functions.push_back(read_function(in.bytes(), source));
        break;
      default:
        in.keep();
    }
  }
  model.annotations = in.take_annotations();
  require(is_stated(model.annotations, kGraph),
          "there is no graph; the file is truncated or not an ONNX model");
  return model;
}

}  // namespace nnferry
