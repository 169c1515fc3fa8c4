#pragma once

// What the batch walk and the walk for other sizes share. Each starts with the old facts on all values but
// the inputs, and adapts and infers one node after the other.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "rewrite/builder.h"
#include "simplify/freeing/free_sizes.h"

namespace nnferry::simplify {

using OldShapes = std::unordered_map<const Value*, Shape>;

// Sets `freed.places` and `freed.gaps`. `start` resets `freed.model` to the original with a dynamic batch in
// its inputs.
void follow_batch(FreedModel& freed, const std::function<OldShapes()>& start);
// Both return notes on the nodes that mean something else at other sizes.
std::vector<std::string> follow_extents(Model& model, const OldShapes& old,
                                        const std::vector<FreedSize>& extents);
std::vector<std::string> note_changed_meanings(const Model& model, const OldShapes& old,
                                               const std::vector<FreedSize>& extents);

// Adds nodes in front of `node`.
Builder builder_before(const Model& model, Node& node);
Builder builder_at_end(const Model& model, Graph& graph, std::string scope);
// As a vector of one element.
Value* size_at_run_time(Builder& builder, Value* tensor, int64_t axis);
// As a scalar.
Value* scalar_size(Builder& builder, Value* tensor, int64_t axis);
Value* cast_to(Builder& builder, Value* value, DType dtype);
// Sets an operand, be it an attribute or an input.
void set_operand(const Model& model, Node& node, const std::string& name, const Ints& values);
// Sets the input at `position` to these sizes, with those in `computed` in their place. Sizes that are not
// constant come from the input as it was.
void write_sizes(Builder& builder, Node& node, int position, const std::vector<Dim>& sizes,
                 const std::map<int64_t, Value*>& computed);
// Turns the node into another operator on its first input, with `operand` as the second if there is one.
void become(const Model& model, Node& node, const std::string& op_type, Value* operand);
// The input of that name, or null.
Value* named_input(const Node& node, std::string_view name);
// Whether the node can succeed. If so, its outputs have their new facts.
bool infers(const Model& model, Node& node);
// Extends a Slice that reached the old end of `axis` to the new end, and returns whether it changed. An end
// beyond the old size is a limit that the model intends; `keeps_limits` leaves those.
bool open_slice(const Model& model, Node& node, int64_t axis, const Dim& old_size, bool keeps_limits);

bool mentions(const Dim& size, const std::string& name);
// Whether the size may depend on one of these.
bool follows_extents(const Dim& size, const std::vector<FreedSize>& extents);
// The size with one large prime for every name, so that divisibility can be tested.
std::optional<int64_t> at_large_prime(const Dim& size);
// Changes the declared shapes of the node's outputs.
void edit_declared_shapes(Node& node, const std::function<void(std::vector<DeclaredDim>&)>& edit);

}  // namespace nnferry::simplify
