#include "formats/onnx/name_scope.h"

#include <gtest/gtest.h>

namespace nnferry {
namespace {

Node& add_node(NameScope& scope, std::string_view input, std::string_view output) {
  Node& node = scope.graph().add_node("Neg");
  node.set_input(0, scope.use(input));
  scope.add_node_output(node, output);
  return node;
}

TEST(NameScope, AUseMayComeBeforeItsDefinition) {
  Graph graph;
  NameScope scope(graph);
  const Node& user = add_node(scope, "late", "y");
  const Node& producer = add_node(scope, "nowhere", "late");
  scope.close();
  EXPECT_EQ(user.input(0), producer.output());
  EXPECT_EQ(producer.input(0)->name(), "nowhere");
  EXPECT_FALSE(producer.input(0)->is_defined());
}

TEST(NameScope, AUseSeesTheLatestOfTwoDefinitions) {
  Graph graph;
  NameScope scope(graph);
  scope.add_output("x");
  scope.add_input("x");
  const Node& node = add_node(scope, "x", "x");
  scope.close();
  EXPECT_EQ(node.input(0), graph.input(0));
  EXPECT_EQ(graph.output(0), node.output());
}

TEST(NameScope, ASubgraphShadowsAndCapturesEvenWhatIsDefinedLater) {
  Graph graph;
  NameScope outer(graph);
  outer.add_input("x");
  Graph body(&graph);
  NameScope inner(body, &outer);
  const Node& shadowing = add_node(inner, "x", "x");
  const Node& early = add_node(inner, "late", "");
  inner.add_output("x");
  inner.add_output("late");
  inner.close();
  const Node& producer = add_node(outer, "x", "late");
  outer.close();
  EXPECT_EQ(shadowing.input(0), graph.input(0));
  EXPECT_EQ(body.output(0), shadowing.output());
  EXPECT_EQ(producer.input(0), graph.input(0));
  EXPECT_EQ(early.input(0), producer.output());
  EXPECT_EQ(body.output(1), producer.output());
}

TEST(NameScope, AnInputAndItsInitializerAreOneValueInEitherOrder) {
  Graph graph;
  NameScope scope(graph);
  scope.add_input("a");
  scope.add_initializer(StoredTensor{.name = "a"});
  scope.add_initializer(StoredTensor{.name = "b"});
  scope.add_input("b");
  scope.close();
  EXPECT_EQ(graph.initializers(), (Values{graph.input(0), graph.input(1)}));
}

TEST(NameScope, ValueInfoForAMissingValueOrADuplicateIsStray) {
  Graph graph;
  NameScope scope(graph);
  for (const char* name : {"absent", "y", "y"}) scope.add_value_info(name, {});
  const Node& node = add_node(scope, "", "y");
  scope.close();
  EXPECT_EQ(node.output()->declared->position, 1);
  ASSERT_EQ(graph.stray_declarations.size(), 2);
  EXPECT_EQ(graph.stray_declarations[0].name, "absent");
  EXPECT_EQ(graph.stray_declarations[1].declared.position, 2);
}

}  // namespace
}  // namespace nnferry
