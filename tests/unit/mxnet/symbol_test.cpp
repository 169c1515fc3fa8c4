#include "mxnet/files/symbol.h"

#include <gtest/gtest.h>

#include "mxnet/attributes.h"
#include "mxnet/upgrade.h"
#include "support/errors.h"

namespace nnferry::mxnet {
namespace {

std::string graph_with(const std::string& node) {
  return R"({"nodes": [{"op": "null", "name": "x", "inputs": []}, )" + node + R"(], "heads": [[1, 0]]})";
}

TEST(Symbol, UpgradesAnOldGraph) {
  Symbol symbol = parse_symbol(graph_with(R"({"op": "CuDNNBatchNorm", "name": "bn", "param": {"eps": "0.1"},
      "attr": {"gamma_lr_mult": "2"}, "inputs": [[0, 0], [0, 0], [0, 0]]})"));
  upgrade(symbol);
  const SymbolNode& node = symbol.nodes[1];
  EXPECT_EQ(node.op, "BatchNorm");
  EXPECT_EQ(node.attributes,
            (decltype(node.attributes){{"eps", "0.1"}, {"__gamma_lr_mult__", "2"}, {kPositionInFile, "1"}}));
  ASSERT_EQ(node.inputs.size(), 5);
  EXPECT_EQ(symbol.nodes[node.inputs[3].node].name, "bn_moving_mean");
  EXPECT_EQ(symbol.nodes[node.inputs[4].node].name, "bn_moving_var");
}

TEST(Symbol, LastAxisOfArgmaxMeantAllAxesBefore095) {
  for (const int64_t version : {904, 905}) {
    Symbol symbol = {.version = version, .nodes = {{.op = "argmax", .attributes = {{"axis", "-1"}}}}};
    upgrade(symbol);
    EXPECT_EQ(symbol.nodes[0].attributes.contains("axis"), version == 905);
  }
}

TEST(Symbol, RefusesBrokenGraphs) {
  std::string nested = graph_with(R"({"op": "relu", "name": "y", "inputs": []})");
  for (int depth = 0; depth < 100; ++depth) {
    nested = graph_with(R"({"op": "_cond", "name": "y", "inputs": [], "subgraphs": [)" + nested + "]}");
  }
  const std::pair<std::string, const char*> cases[] = {
      {R"({"nodes": [)", "not valid JSON"},
      {R"({"layers": []})", "no list 'nodes'"},
      {graph_with(R"({"op": "relu", "name": "y", "inputs": [[1, 0]]})"), "refers to node 1"},
      {graph_with(R"({"op": "relu", "name": "y", "inputs": [[-1, 0]]})"), "not [node, output]"},
      {graph_with(R"({"op": "sum", "name": "y", "attrs": {"axis": 1}})"), "'axis' is not a string"},
      {graph_with(std::string(500, '[') + std::string(500, ']')), "no string 'op'"},
      {nested, "nested deeper than the limit of"},
  };
  for (const auto& each : cases) EXPECT_TRUE(fails_with(each.second, [&] { parse_symbol(each.first); }));
}

TEST(AttributeReader, ReadsEverySpellingOfATuple) {
  const std::pair<const char*, Ints> cases[] = {
      {"(3, 3)", {3, 3}},   {"[0,8]", {0, 8}}, {"(-1,)", {-1}}, {"224", {224}},
      {"(8L, 3L)", {8, 3}}, {"()", {}},        {"None", {}},
  };
  for (const auto& [text, expected] : cases) {
    const SymbolNode node = {.attributes = {{"shape", text}}};
    EXPECT_EQ(AttributeReader(node).tuple("shape"), expected) << text;
  }
}

}  // namespace
}  // namespace nnferry::mxnet
