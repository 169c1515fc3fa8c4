#include "base/error.h"
#include "base/text.h"
#include "formats/onnx/graph_listing.h"
#include "formats/onnx_text/onnx_text.h"
#include "formats/onnx_text/text_attributes.h"
#include "formats/onnx_text/text_tensors.h"
#include "formats/onnx_text/text_tokens.h"
#include "formats/onnx_text/text_types.h"

namespace nnferry {
namespace {

using Texts = std::vector<std::string>;

// A few bytes of a sparse tensor can declare any size.
constexpr int64_t kMaxDensifiedElements = int64_t{1} << 24;

std::string signature_and_body(const Graph& graph, int depth);

std::string new_line(int depth) { return "\n" + std::string(2 * depth, ' '); }

// Between angle brackets, one item to a line.
std::string block_of(const Texts& items, int depth) {
  const std::string line = new_line(depth + 1);
  return "<" + line + join(items, "," + line) + new_line(depth) + ">";
}

Tensor densified(const SparseTensor& sparse) {
  if (element_count(sparse.shape) > kMaxDensifiedElements) {
    refuse_as_text(fmt::format("a sparse tensor as large as {}", to_string(sparse.shape)));
  }
  return to_dense(sparse);
}

std::string typed_name(std::string_view name, const Declaration& declared) {
  const std::string type = type_as_text(declared.type);
  return type.empty() ? name_token(name) : type + " " + name_token(name);
}

// Written dense, an initializer would contradict a declaration that calls it sparse.
std::string declaration_as_text(const Value& value, const Declaration& declared) {
  if (value.sparse_initializer && declared.type.kind == Kind::kSparseTensor) {
    refuse_as_text(fmt::format("the initializer of {}, which is declared sparse", quote(value.name())));
  }
  return typed_name(value.name(), declared);
}

std::string ports_as_text(const std::vector<Port>& ports) {
  Texts items;
  for (const Port& port : ports) items.push_back(declaration_as_text(*port.value, port.declared));
  return "(" + join(items) + ")";
}

std::string names_of(std::span<Value* const> values) {
  Texts names;
  for (const Value* value : values) names.push_back(name_token(name_in_file(value)));
  return join(names);
}

std::string initializer_as_text(const Value& value) {
  const Tensor tensor = value.initializer ? value.initializer->tensor : densified(*value.sparse_initializer);
  return fmt::format("{} {} = {}", tensor_type_as_text(tensor), name_token(value.name()),
                     elements_as_text(tensor));
}

std::string value_info_as_text(const NamedDeclaration& info) {
  return info.value != nullptr ? declaration_as_text(*info.value, *info.declared)
                               : typed_name(info.name, *info.declared);
}

std::string attribute_at_depth(const Attribute& attribute, int depth) {
  return attribute_as_text(attribute, [&](const Graph& graph) {
    return subgraph_name_token(graph.name) + " " + signature_and_body(graph, depth);
  });
}

// A Constant's output is dense whichever way its value is given.
std::string node_attribute_as_text(const Node& node, const Attribute& attribute, int depth) {
  if (node.is("Constant") && attribute.name == "sparse_value" && attribute.sparse_tensors.size() == 1) {
    return attribute_at_depth({"value", densified(attribute.sparse_tensors.front())}, depth);
  }
  return attribute_at_depth(attribute, depth);
}

std::string operator_as_text(const Node& node) {
  std::string text = name_token(node.op_type);
  if (!node.domain.empty()) text = dotted_token(node.domain) + "." + text;
  return node.overload.empty() ? text : text + ":" + name_token(node.overload);
}

// Attributes stand before the inputs, unless subgraphs would keep those far from the operator.
std::string node_as_text(const Node& node, int depth) {
  const bool has_subgraphs = !node.subgraphs().empty();
  Texts attributes;
  for (const Attribute& attribute : node.attributes()) {
    attributes.push_back(node_attribute_as_text(node, attribute, depth + 1));
  }
  const std::string name = node.name.empty() ? "" : "[" + name_token(node.name) + "] ";
  const std::string head = name + names_of(node.outputs()) + " = " + operator_as_text(node);
  const std::string inputs = " (" + names_of(node.inputs()) + ")";
  if (has_subgraphs) return head + inputs + " " + block_of(attributes, depth);
  return attributes.empty() ? head + inputs : head + " <" + join(attributes) + ">" + inputs;
}

// What follows the name of a graph, or the attributes of a function.
std::string signature_and_body(const Graph& graph, int depth) {
  Texts declarations;
  for (const Value* value : graph.initializers()) declarations.push_back(initializer_as_text(*value));
  for (const NamedDeclaration& info : value_infos_of(graph)) declarations.push_back(value_info_as_text(info));
  std::string text = ports_as_text(graph.inputs()) + " => " + ports_as_text(graph.outputs()) + " ";
  if (!declarations.empty()) text += block_of(declarations, depth) + " ";
  text += "{";
  for (const Node& node : graph.nodes()) {
    try {
      text += new_line(depth + 1) + node_as_text(node, depth + 1);
    } catch (const Error& error) {
      throw error.at(node.place());
    }
  }
  return text += new_line(depth) + "}";
}

std::string opsets_entry(const OpsetImports& opsets) {
  Texts items;
  for (const OpsetImport& opset : opsets)
    items.push_back(fmt::format("{} : {}", string_token(opset.domain), opset.version));
  return "opset_import: [" + join(items) + "]";
}

void add_entry_unless_empty(Texts& header, std::string_view key, const std::string& value) {
  if (!value.empty()) header.push_back(fmt::format("{}: {}", key, string_token(value)));
}

std::string header_of(const Model& model) {
  Texts header = {fmt::format("ir_version: {}", model.ir_version), opsets_entry(model.opsets)};
  add_entry_unless_empty(header, "producer_name", model.producer_name);
  add_entry_unless_empty(header, "producer_version", model.producer_version);
  add_entry_unless_empty(header, "domain", model.domain);
  if (model.model_version != 0) header.push_back(fmt::format("model_version: {}", model.model_version));
  add_entry_unless_empty(header, "doc_string", model.annotations.doc);
  Texts metadata;
  for (const auto& [key, value] : model.annotations.metadata) {
    metadata.push_back(string_token(key) + " : " + string_token(value));
  }
  if (!metadata.empty()) header.push_back("metadata_props: [" + join(metadata) + "]");
  return block_of(header, 0);
}

std::string header_of(const Function& function) {
  Texts header;
  add_entry_unless_empty(header, "domain", function.domain);
  add_entry_unless_empty(header, "overload", function.overload);
  header.push_back(opsets_entry(function.opsets));
  add_entry_unless_empty(header, "doc_string", function.annotations.doc);
  return block_of(header, 0);
}

std::string function_as_text(const Function& function) {
  if (!function.body->initializers().empty()) {
    refuse_as_text(fmt::format("the initializers of function {}", quote(function.name)));
  }
  Texts attributes;
  for (const std::string& name : function.attribute_names) attributes.push_back(name_token(name));
  for (const Attribute& fallback : function.attribute_defaults)
    attributes.push_back(attribute_at_depth(fallback, 0));
  const std::string attribute_list = attributes.empty() ? "" : "<" + join(attributes) + "> ";
  return header_of(function) + "\n" + name_token(function.name) + " " + attribute_list +
         signature_and_body(*function.body, 0);
}

}  // namespace

std::string to_onnx_text(const Model& model) {
  std::string text = header_of(model) + "\n" + name_token(model.graph->name) + " ";
  text += signature_and_body(*model.graph, 0) + "\n";
  for (const Function& function : model.functions) text += "\n" + function_as_text(function) + "\n";
  return text;
}

}  // namespace nnferry
