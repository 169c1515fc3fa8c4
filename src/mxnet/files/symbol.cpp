#include "mxnet/files/symbol.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "formats/failed_download.h"
#include "ir/graph.h"
#include "mxnet/files/json_limits.h"

namespace nnferry::mxnet {
namespace {

// Copying or printing a JSON value recurses and could overflow the stack, so values are only passed by
// reference. Parsing and destroying do not recurse.
using Json = nlohmann::json;

const Json& list_in(const Json& object, const char* key) {
  require(object.contains(key) && object[key].is_array(), "there is no list '{}'", key);
  return object[key];
}

std::string text_in(const Json& object, const char* key) {
  require(object.contains(key) && object[key].is_string(), "there is no string '{}'", key);
  return object[key].get<std::string>();
}

std::vector<Edge> read_edges(const Json& object, const char* key, size_t node_count) {
  std::vector<Edge> edges;
  for (const Json& entry : list_in(object, key)) {
    require(entry.is_array() && entry.size() >= 2 && entry[0].is_number_unsigned() &&
                entry[1].is_number_unsigned(),
            "an entry of '{}' is not [node, output]", key);
    const Edge edge = {entry[0].get<size_t>(), entry[1].get<size_t>()};
    require(edge.node < node_count, "'{}' refers to node {}, but only {} come before", key, edge.node,
            node_count);
    edges.push_back(edge);
  }
  return edges;
}

void read_attributes(const Json& object, const char* key, SymbolNode& node) {
  if (!object.contains(key)) return;
  require(object[key].is_object(), "'{}' is not an object", key);
  for (const auto& entry : object[key].items()) {
    require(entry.value().is_string(), "attribute {} is not a string", quote(entry.key()));
    node.attributes.emplace(entry.key(), entry.value().get<std::string>());
  }
}

Symbol read_graph(const Json& object, int depth);

SymbolNode read_node(const Json& object, size_t index, int depth) {
  SymbolNode node = {.op = text_in(object, "op"), .name = text_in(object, "name")};
  for (const char* key : {"param", "attr", "attrs"}) read_attributes(object, key, node);
  node.has_param_block = object.contains("param");
  node.inputs = read_edges(object, "inputs", index);
  require(!node.is_variable() || node.inputs.empty(), "variable {} has inputs", quote(node.name));
  if (object.contains("subgraphs")) {
    for (const Json& graph : list_in(object, "subgraphs")) {
      node.subgraphs.push_back(read_graph(graph, depth + 1));
    }
  }
  return node;
}

Symbol read_graph(const Json& object, int depth) {
  require(depth <= kMaxGraphDepth, "subgraphs are nested deeper than the limit of {}", kMaxGraphDepth);
  Symbol symbol;
  for (const Json& node : list_in(object, "nodes")) {
    try {
      symbol.nodes.push_back(read_node(node, symbol.nodes.size(), depth));
    } catch (const Error& error) {
      throw error.at(fmt::format("node {}", symbol.nodes.size()));
    }
  }
  symbol.heads = read_edges(object, "heads", symbol.nodes.size());
  require(!symbol.heads.empty(), "'heads' lists no output");
  if (object.contains("attrs") && object["attrs"].contains("mxnet_version")) {
    const Json& version = list_in(object["attrs"], "mxnet_version");
    require(version.size() == 2 && version[1].is_number_integer(), "'mxnet_version' is not [\"int\", N]");
    symbol.version = version[1].get<int64_t>();
  }
  if (object.contains("attrs") && object["attrs"].contains("is_np_shape"))
    symbol.numpy_shapes = list_in(object["attrs"], "is_np_shape") == Json::array({"int", 1});
  return symbol;
}

}  // namespace

std::string SymbolNode::label() const {
  if (is_variable()) return "variable " + quote(name);
  return fmt::format("node {} ({})", quote(name), printable(op));
}

Place SymbolNode::place() const { return {label(), name, op}; }

Symbol parse_symbol(std::string_view json) {
  constexpr size_t kMaxQuoted = 200;
  const std::string remedy = "give the -symbol.json file that MXNet wrote";
  reject_failed_download(json);
  require_json_within_limits(json);
  try {
    return read_graph(Json::parse(json), 0);
  } catch (const Json::exception& error) {
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    require(syntax == nullptr || syntax->byte <= json.size(),
            "not valid JSON: it ends early, so the file is truncated; download, copy or save it again");
    fail("not valid JSON: {}; {}", printable(std::string_view(error.what()).substr(0, kMaxQuoted)), remedy);
  } catch (const Error& error) {
    fail("not an MXNet graph: {}; {}", error.what(), remedy);
  }
}

}  // namespace nnferry::mxnet
