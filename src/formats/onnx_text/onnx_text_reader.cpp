#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/onnx/name_scope.h"
#include "formats/onnx_text/onnx_text.h"
#include "formats/onnx_text/text_attributes.h"
#include "formats/onnx_text/text_tensors.h"
#include "formats/onnx_text/text_tokens.h"
#include "formats/onnx_text/text_types.h"
#include "ir/model_limits.h"

namespace nnferry {
namespace {

void parse_graph(TextScanner& in, Graph& graph, NameScope* outer);

struct TypedName {
  Declaration declared;
  std::string name;
};

// A type word with nothing after it is a name.
bool at_type(TextScanner ahead) {
  if (!is_type_word(ahead.peek_word())) return false;
  ahead.name();
  return ahead.peek() != ',' && ahead.peek() != ')';
}

TypedName read_typed_name(TextScanner& in) {
  TypedName typed;
  if (at_type(in)) typed.declared.type = read_text_type(in);
  typed.name = in.name();
  return typed;
}

// A name is omitted as "" or by nothing before a comma, so "x," is one name and ",x" is two.
std::vector<std::string> read_names(TextScanner& in) {
  std::vector<std::string> names;
  while (in.at_name() || in.peek() == ',') {
    names.push_back(in.at_name() ? in.name() : "");
    if (!in.accept(",")) break;
  }
  return names;
}

Attribute parse_attribute(TextScanner& in, std::string name, NameScope& scope) {
  return read_text_attribute(in, std::move(name), [&] {
    auto subgraph = std::make_shared<Graph>(&scope.graph());
    parse_graph(in, *subgraph, &scope);
    return subgraph;
  });
}

void read_attributes(TextScanner& in, Node& node, NameScope& scope) {
  if (in.accept("<")) in.items_until(">", [&] { node.add_attribute(parse_attribute(in, in.name(), scope)); });
}

// "domain.Op:overload"
void read_operator(TextScanner& in, Node& node) {
  if (!in.at_name()) in.fail_expecting("an operator");
  node.op_type = in.name();
  while (in.accept(".")) {
    if (!node.domain.empty()) node.domain += '.';
    node.domain += std::exchange(node.op_type, in.name());
  }
  if (in.accept(":")) node.overload = in.name();
}

// "[name] outputs = Op <attributes> (inputs)", where the attributes may also come last.
void parse_node(TextScanner& in, NameScope& scope) {
  Node& node = scope.graph().add_node("");
  if (in.accept("[")) {
    if (in.at_name()) node.name = in.name();
    in.expect("]");
  }
  const std::vector<std::string> outputs = read_names(in);
  if (!in.accept("=")) in.fail_expecting(outputs.empty() ? "a node or '}'" : "'='");
  read_operator(in, node);
  read_attributes(in, node, scope);
  in.expect("(");
  for (const std::string& input : read_names(in)) node.set_input(node.inputs().size(), scope.use(input));
  in.expect(")");
  if (node.attributes().empty()) read_attributes(in, node, scope);
  for (const std::string& output : outputs) scope.add_node_output(node, output);
}

void read_body(TextScanner& in, NameScope& scope) {
  in.expect("{");
  while (!in.accept("}")) parse_node(in, scope);
  scope.close();
}

bool accept_initializer(TextScanner& in, const TypedName& typed, NameScope& scope) {
  if (!in.accept("=")) return false;
  StoredTensor stored = read_text_elements(in, typed.declared.type);
  stored.name = typed.name;
  scope.add_initializer(std::move(stored));
  return true;
}

// Calls `take` for each typed name up to `close`.
template <class Take>
void read_typed_names(TextScanner& in, std::string_view close, const Take& take) {
  in.items_until(close, [&] { take(read_typed_name(in)); });
}

// "name (inputs) => (outputs) <initializers and value_info> { nodes }"
void parse_graph(TextScanner& in, Graph& graph, NameScope* outer) {
  NameScope scope(graph, outer);
  graph.name = in.name();
  if (in.accept("(")) {
    read_typed_names(in, ")", [&](const TypedName& input) {
      scope.add_input(input.name, input.declared);
      accept_initializer(in, input, scope);
    });
  }
  in.expect("=>");
  in.expect("(");
  read_typed_names(in, ")", [&](const TypedName& output) { scope.add_output(output.name, output.declared); });
  if (in.accept("<")) {
    read_typed_names(in, ">", [&](const TypedName& value) {
      if (!accept_initializer(in, value, scope)) scope.add_value_info(value.name, value.declared);
    });
  }
  read_body(in, scope);
}

// ["key" : value, ...]; `read_value` gets the key.
template <class ReadValue>
void read_entries(TextScanner& in, const ReadValue& read_value) {
  in.expect("[");
  in.items_until("]", [&] {
    std::string key = in.string();
    in.expect(":");
    read_value(std::move(key));
  });
}

bool accept_key(TextScanner& in, std::string_view key) {
  if (!in.accept_word(key)) return false;
  in.expect(":");
  return true;
}

// The entries that the headers of a model and of a function have in common.
template <class Owner>
bool accept_common_entry(TextScanner& in, Owner& owner) {
  if (accept_key(in, "opset_import")) {
    read_entries(in, [&](std::string domain) {
      owner.opsets.push_back({std::move(domain), in.number<int64_t>()});
    });
  } else if (accept_key(in, "domain")) {
    owner.domain = in.string();
  } else if (accept_key(in, "doc_string")) {
    owner.annotations.doc = in.string();
  } else {
    return false;
  }
  return true;
}

void read_model_entry(TextScanner& in, Model& model) {
  if (accept_key(in, "ir_version")) {
    model.ir_version = in.number<int64_t>();
  } else if (accept_key(in, "producer_name")) {
    model.producer_name = in.string();
  } else if (accept_key(in, "producer_version")) {
    model.producer_version = in.string();
  } else if (accept_key(in, "model_version")) {
    model.model_version = in.number<int64_t>();
  } else if (accept_key(in, "metadata_props")) {
    read_entries(
        in, [&](std::string key) { model.annotations.metadata.emplace_back(std::move(key), in.string()); });
  } else if (!accept_common_entry(in, model)) {
    in.fail_expecting(
        "ir_version, opset_import, producer_name, producer_version, domain, model_version, doc_string or "
        "metadata_props");
  }
}

void read_function_entry(TextScanner& in, Function& function) {
  if (accept_key(in, "overload")) {
    function.overload = in.string();
  } else if (!accept_common_entry(in, function)) {
    in.fail_expecting("domain, opset_import, overload or doc_string");
  }
}

// A graph given as a default sees nothing of the body.
void read_function_attribute(TextScanner& in, Function& function) {
  std::string name = in.name();
  if (in.peek() != ':' && in.peek() != '=') return function.attribute_names.push_back(std::move(name));
  function.attribute_defaults.push_back(read_text_attribute(in, std::move(name), [&] {
    auto graph = std::make_shared<Graph>();
    parse_graph(in, *graph, nullptr);
    return graph;
  }));
}

// "<header> name <attributes> (inputs) => (outputs) <value_info> { nodes }"
void parse_function(TextScanner& in, Function& function) {
  if (in.accept("<")) in.items_until(">", [&] { read_function_entry(in, function); });
  if (!in.at_name()) in.fail_expecting("a function");
  function.name = in.name();
  if (in.accept("<")) in.items_until(">", [&] { read_function_attribute(in, function); });

  // The parameters of a function have no types of their own: any that is given goes to value_info.
  NameScope scope(*function.body);
  const auto declare = [&](const TypedName& value) { scope.add_value_info(value.name, value.declared); };
  in.expect("(");
  read_typed_names(in, ")", [&](const TypedName& input) {
    scope.add_input(input.name);
    if (input.declared.type.kind != Kind::kUnknown) declare(input);
  });
  in.expect("=>");
  in.expect("(");
  read_typed_names(in, ")", [&](const TypedName& output) {
    scope.add_output(output.name);
    if (output.declared.type.kind != Kind::kUnknown) declare(output);
  });
  if (in.accept("<")) read_typed_names(in, ">", declare);
  read_body(in, scope);
}

Model read_model(TextScanner& in) {
  Model model;
  if (in.accept("<")) in.items_until(">", [&] { read_model_entry(in, model); });
  parse_graph(in, *model.graph, nullptr);
  while (!in.at_end()) parse_function(in, model.functions.emplace_back());
  resolve_operators(model);
  return model;
}

// Counts the nodes without building them, which could take gigabytes. Each "=" directly inside braces is one
// node.
void require_few_assignments(TextScanner& in) {
  std::string open_brackets;
  int64_t count = 0;
  while (!in.at_end()) {
    if (in.at_name()) {
      in.name();
      continue;
    }
    const char symbol = in.peek();
    if (in.accept("=>")) continue;
    in.accept({&symbol, 1});
    if (symbol == '{' || symbol == '<') open_brackets += symbol;
    if ((symbol == '}' || symbol == '>') && !open_brackets.empty()) open_brackets.pop_back();
    if (symbol == '=' && open_brackets.ends_with('{')) require_node_count(++count);
  }
}

Tensor read_lone_tensor(TextScanner& in) {
  Tensor tensor = read_text_tensor(in, read_text_type(in)).tensor;
  if (!in.at_end()) in.fail_expecting("the end of the tensor");
  return tensor;
}

// The line and column go into the message, so that the caller can still set the file's name as the error's
// place.
template <class Read>
auto read_with_places(std::string_view text, const Read& read) {
  TextScanner in(text);
  try {
    return read(in);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}: {}", in.place(), error.what()));
  }
}

}  // namespace

Model parse_onnx_text(std::string_view text) {
  if (std::ranges::count(text, '=') > kMaxNodes) read_with_places(text, require_few_assignments);
  return read_with_places(text, read_model);
}

Tensor parse_tensor_text(std::string_view text) { return read_with_places(text, read_lone_tensor); }

}  // namespace nnferry
