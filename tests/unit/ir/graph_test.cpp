#include <gtest/gtest.h>

#include "formats/onnx_text/onnx_text.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "support/errors.h"
#include "support/text_model.h"

namespace nnferry {
namespace {

constexpr std::string_view kBranching = R"(g (float[2] x, bool c) => (float[2] y) {
  y = If(c) <then_branch = t () => (float[2] a) { a = Relu(late) }, else_branch = e () => (float[2] b) { b = Neg(x) }>
  late = Abs(x)
})";

TEST(Graph, UsesIncludeCaptures) {
  const Model model = model_from(kBranching);
  EXPECT_EQ(value_named(model, "x").uses().size(), 2);
  model.graph->erase(*value_named(model, "y").producer());
  EXPECT_EQ(value_named(model, "x").uses().size(), 1);
  EXPECT_FALSE(value_named(model, "late").is_used());
}

TEST(Graph, SortingFollowsCaptures) {
  const Model model = model_from(kBranching);
  sort_nodes(*model.graph);
  EXPECT_EQ(operators_of(*model.graph), "Abs If");
}

TEST(Graph, ACycleIsNamed) {
  EXPECT_TRUE(fails_with("depends on its own output",
                         [] { model_from("g () => (float y) { y = Abs(z) z = Neg(y) }"); }));
}

TEST(Graph, IterationSurvivesEdits) {
  Graph graph;
  graph.add_node("A");
  Node& second = graph.add_node("B");
  Node& third = graph.add_node("C");
  std::string visited;
  for (Node& node : graph.nodes()) {
    visited += node.op_type;
    if (node.op_type != "A") continue;
    graph.erase(node);
    graph.erase(second);
    graph.add_node("D");
    EXPECT_FALSE(third.erased());
  }
  EXPECT_EQ(visited, "ACD");
}

TEST(Graph, ALongUnsortedChainNeedsNoRecursion) {
  Graph graph;
  Node* consumer = &graph.add_node("Last");
  for (int i = 0; i < 300000; ++i) {
    Node& producer = graph.add_node("Link");
    consumer->set_input(0, producer.add_output("v"));
    consumer = &producer;
  }
  EXPECT_EQ(sorted_nodes(graph).back()->op_type, "Last");
}

TEST(Graph, FreshNamesAvoidThoseInSubgraphs) {
  const Model model = model_from(kBranching);
  EXPECT_EQ(model.graph->fresh_name("a"), "a_1");
  EXPECT_EQ(model.graph->fresh_name("a"), "a_2");
}

TEST(Clone, IsEqualAndIndependent) {
  const Model model = model_from(kBranching);
  const Model copy = clone(model);
  EXPECT_EQ(to_onnx_text(copy), to_onnx_text(model));
  EXPECT_EQ(value_named(model, "x").uses().size(), 2);
  EXPECT_EQ(value_named(copy, "x").uses().size(), 2);
}

TEST(Clone, AnUndefinedValueOutlivesTheBranchThatUsesItFirst) {
  const Model copy = clone(model_from(R"(g (bool c) => (float y) {
      y = If(c) <then_branch = t () => (float a) { a = Abs(absent) },
                 else_branch = e () => (float b) { b = Neg(absent) }> })"));
  EXPECT_EQ(&value_named(copy, "a").producer()->input(0)->graph(), copy.graph.get());
}

TEST(Model, EachNodeResolvesToTheVersionInForce) {
  const Model model = model_from("g (float[2] x) => (float[2] y) { z = Softmax(x) y = Gelu(z) }", 12);
  EXPECT_EQ(value_named(model, "z").producer()->schema->version, 11);
  EXPECT_EQ(value_named(model, "y").producer()->schema, nullptr);
}

}  // namespace
}  // namespace nnferry
