#pragma once

// What the two walks of free_sizes.h share. Each starts with the old facts on all values but the inputs, and
// mends and infers one node after the other.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "rewrite/builder.h"
#include "simplify/free_sizes.h"

namespace nnferry::simplify {

using OldShapes = std::unordered_map<const Value*, Shape>;

std::map<std::string, BatchPlace> follow_batch(Model& model, const OldShapes& old, const FreedSize& batch);
void follow_extents(Model& model, const OldShapes& old, const std::vector<FreedSize>& extents);

// Adds nodes in front of `node`.
Builder builder_before(const Model& model, Node& node);
// As a vector of one element.
Value* size_at_run_time(Builder& builder, Value* tensor, int64_t axis);
// Sets an operand, be it an attribute or an input.
void set_operand(const Model& model, Node& node, const std::string& name, const Ints& values);
// The input of that name, or null.
Value* named_input(const Node& node, std::string_view name);
// Whether the node can succeed. If so, its outputs have their new facts.
bool infers(const Model& model, Node& node);
// Lets a Slice that ran to the old end of `axis` run to the new one. Returns whether it takes the whole axis.
bool open_slice(const Model& model, Node& node, int64_t axis, const Dim& old_size);

bool mentions(const Dim& size, const std::string& name);
// The size with one large prime for every name, so that divisibility can be tested.
std::optional<int64_t> probe(const Dim& size);
// Changes the declared shapes of the node's outputs.
void edit_declared_shapes(Node& node, const std::function<void(std::vector<DeclaredDim>&)>& edit);

}  // namespace nnferry::simplify
