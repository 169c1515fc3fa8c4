#include "formats/onnx_text/text_attributes.h"

#include "base/error.h"
#include "base/text.h"
#include "formats/onnx_text/text_tensors.h"
#include "formats/onnx_text/text_tokens.h"
#include "formats/onnx_text/text_types.h"

namespace nnferry {
namespace {

using enum AttributeType;

constexpr std::pair<AttributeType, AttributeType> kItemAndList[] = {{kFloat, kFloats},
                                                                    {kInt, kInts},
                                                                    {kString, kStrings},
                                                                    {kTensor, kTensors},
                                                                    {kGraph, kGraphs},
                                                                    {kType, kTypes},
                                                                    {kSparseTensor, kSparseTensors}};

AttributeType item_type(AttributeType type) {
  for (const auto& [item, list] : kItemAndList) {
    if (type == list) return item;
  }
  return type;
}

AttributeType list_type(AttributeType type) {
  for (const auto& [item, list] : kItemAndList) {
    if (type == item) return list;
  }
  return type;
}

// Each of these readers appends one item to the attribute, and tells its type.

AttributeType read_number(TextScanner& in, Attribute& attribute) {
  if (item_type(attribute.type) == kFloat || !is_integer_token(in.peek_number())) {
    attribute.floats.push_back(in.number<float>());
    return kFloat;
  }
  attribute.ints.push_back(in.number<int64_t>());
  return kInt;
}

AttributeType read_type_or_tensor(TextScanner& in, Attribute& attribute) {
  Type type = read_text_type(in);
  if (!in.at_name() && in.peek() != '=' && in.peek() != '{' && in.peek() != '[') {
    attribute.types.push_back(std::move(type));
    return kType;
  }
  attribute.tensors.push_back(read_text_tensor(in, type));
  return kTensor;
}

bool at_string_value(TextScanner ahead) {
  if (ahead.peek() != '"') return false;
  ahead.string();
  return ahead.peek() != '(';  // else it is the name of a graph
}

AttributeType read_any_item(TextScanner& in, Attribute& attribute, const ReadSubgraph& read_subgraph) {
  if (!in.peek_number().empty()) return read_number(in, attribute);
  if (is_type_word(in.peek_word())) return read_type_or_tensor(in, attribute);
  if (at_string_value(in)) {
    attribute.strings.push_back(in.string());
    return kString;
  }
  if (!in.at_name()) in.fail_expecting("an attribute's value");
  attribute.graphs.push_back(read_subgraph());
  return kGraph;
}

void set_or_check_type(Attribute& attribute, AttributeType found) {
  if (attribute.type != kUndefined && attribute.type != found) {
    fail("attribute {} is of type {}, but a value of type {} is given", quote(attribute.name),
         name_of(attribute.type), name_of(found));
  }
  attribute.type = found;
}

void read_list(TextScanner& in, Attribute& attribute, const ReadSubgraph& read_subgraph) {
  if (in.peek() == ']' && item_type(attribute.type) == attribute.type) {
    fail("an empty list needs a list type; write it like 'axes: ints = []'");
  }
  attribute.type = item_type(attribute.type);
  in.items_until("]", [&] { set_or_check_type(attribute, read_any_item(in, attribute, read_subgraph)); });
  attribute.type = list_type(attribute.type);
}

AttributeType read_stated_type(TextScanner& in) {
  const std::optional<AttributeType> type = attribute_type_named(in.peek_word());
  if (!type) in.fail_expecting("an attribute type such as int, floats or tensor");
  in.name();
  return *type;
}

// onnx.parser takes no quoted name here.
std::string tensor_as_text(const StoredTensor& stored) {
  const std::string name = is_identifier(stored.name) ? stored.name + " = " : "";
  return fmt::format("{} {}{}", tensor_type_as_text(stored.tensor), name, elements_as_text(stored.tensor));
}

std::vector<std::string> items_as_text(const Attribute& attribute, const SubgraphAsText& subgraph_as_text) {
  std::vector<std::string> items;
  for (const float value : attribute.floats) items.push_back(real_token(value));
  for (const int64_t value : attribute.ints) items.push_back(std::to_string(value));
  for (const std::string& value : attribute.strings) items.push_back(string_token(value));
  for (const StoredTensor& value : attribute.tensors) items.push_back(tensor_as_text(value));
  for (const Type& value : attribute.types) items.push_back(type_as_text(value));
  for (const auto& value : attribute.graphs) items.push_back(subgraph_as_text(*value));
  return items;
}

// onnx.parser silently drops the items of any other kind of list.
bool is_writable_list(AttributeType type) { return type == kFloats || type == kInts || type == kStrings; }

[[noreturn]] void refuse(const Attribute& attribute, std::string_view trouble) {
  refuse_as_text(
      fmt::format("attribute {} of type {}{}", quote(attribute.name), name_of(attribute.type), trouble));
}

}  // namespace

Attribute read_text_attribute(TextScanner& in, std::string name, const ReadSubgraph& read_subgraph) {
  Attribute attribute;
  attribute.name = std::move(name);
  if (in.accept(":")) attribute.type = read_stated_type(in);
  in.expect("=");
  if (in.accept("@")) {
    attribute.reference = in.name();
  } else if (in.accept("[")) {
    read_list(in, attribute, read_subgraph);
  } else {
    set_or_check_type(attribute, read_any_item(in, attribute, read_subgraph));
  }
  return attribute;
}

std::string attribute_as_text(const Attribute& attribute, const SubgraphAsText& subgraph_as_text) {
  const std::string name = name_token(attribute.name);
  const std::string typed_name =
      attribute.type == kUndefined ? name : fmt::format("{}: {}", name, name_of(attribute.type));
  if (!attribute.reference.empty())
    return fmt::format("{} = @{}", typed_name, name_token(attribute.reference));
  if (!attribute.sparse_tensors.empty()) refuse(attribute, "");

  const std::vector<std::string> items = items_as_text(attribute, subgraph_as_text);
  if (item_type(attribute.type) == attribute.type) {
    if (items.size() != 1 || items.front().empty()) refuse(attribute, " without exactly one value");
    return fmt::format("{} = {}", name, items.front());
  }
  if (items.empty()) return typed_name + " = []";
  if (!is_writable_list(attribute.type)) refuse(attribute, "");
  return fmt::format("{} = [{}]", name, join(items));
}

}  // namespace nnferry
