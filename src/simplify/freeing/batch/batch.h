#pragma once

// With a dynamic batch, the model must give the same results as separate runs of the original, concatenated.
// The batch walk proves that node by node: it gives every value a role, and refuses where it cannot.

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "simplify/freeing/batch/place_search.h"
#include "simplify/freeing/walk.h"

namespace nnferry::simplify {

// How a value of the freed model relates to its values in the separate runs.
struct Role {
  enum Kind {
    kShared,  // it is the same in all of them
    kRows,    // it is their concatenation along an axis; for a sequence, each item is
    kItems,   // a sequence with one item for each sample
    kCount,   // it depends on the number of samples, as a shape does
    kEmpty,   // an empty sequence, which can become any of these
  };

  Kind kind = kShared;
  BatchPlace place;
  bool is_uniform = false;  // all rows are equal, so their order does not matter
  bool is_assumed = false;  // it is computed from the output of an unknown operator
  // For indices into the whole batch: how much they increase from one run to the next. There is one number
  // for all, or one for each position along the last axis.
  std::vector<Dim> offsets;
  // For a count: the elements that depend on the number of samples. Empty if any may.
  std::vector<bool> counted;
};
using Roles = std::vector<Role>;  // of a node's outputs; the last stands for any further ones

// A loop-carried value that is shared at first, and holds samples after an iteration.
struct LoopState {
  Role role;
  Dim old_span;
};
// By the loop's number in the walk, and the position of its input.
using LoopStates = std::map<std::pair<int, size_t>, LoopState>;

// The state of the batch walk.
struct Batch {
  Model& model;
  const OldShapes& old_shapes;
  LoopStates& loop_states;
  PlaceSearch& search;
  std::string name;  // of the free size
  int64_t old_size;
  bool is_alone;            // no other size is freed, so what was constant in the original stays so
  Value* source = nullptr;  // an input that has the batch
  int loops_seen = 0;
  std::unordered_map<const Value*, Role> roles;
  std::unordered_map<const Node*, Tensor> old_conditions;  // of If, where they were constant
  std::unordered_set<const Graph*> failing_graphs;  // subgraphs in which no run of the original succeeds
  std::vector<Problem> gaps;

  const Role& role_of(const Value* value) const;
  bool has_rows(const Value* value) const { return role_of(value).kind == Role::kRows; }
  bool is_shared(const Value* value) const;
  const BatchPlace& place_of(const Value* value) const { return role_of(value).place; }
  bool is_placed(const Value* value) const { return has_rows(value) && value->fact.shape; }
  // The axes whose size depends on the batch.
  Ints axes_of(const Value* value) const;
  // Whether the original had squeezed the batch axis away.
  bool has_added_axis(const Value* value) const;

  // The size of the axis that holds the samples. Throws NotKnown for an unknown rank.
  Dim span_of(const Value* value) const;
  Dim old_span_of(const Value* value) const { return at_old_size(span_of(value)); }
  Dim at_old_size(const Dim& size) const;
  // Whether the size is a multiple of the number of samples.
  bool is_proportional(const Dim& size) const;
  // Evaluates the size with typical numbers for all symbols, to compare expressions of different forms.
  std::optional<int64_t> at_typical_sizes(const Dim& size) const;
  bool are_equal(const Dim& a, const Dim& b) const {
    return a == b || (at_typical_sizes(a) && at_typical_sizes(a) == at_typical_sizes(b));
  }

  // A vector of `length` ones, but with the number of samples at `position`.
  Value* among_ones(Builder& builder, int64_t position, int64_t length) const;
  // The same sizes, but the one at `position` is scaled from the old batch size to the actual one.
  Value* scaled(Builder& builder, Value* sizes, int64_t position, int64_t length) const;
};

// These throw the error that refuses the current node. Only the first two claim that it mixes samples.
[[noreturn]] void refuse_as_mixing(const std::string& how);
[[noreturn]] void refuse_along_axis(int64_t axis);
[[noreturn]] void refuse_as_unproven(const std::string& why);

// Thrown when `loop_states` has grown. The body was adapted for the wrong roles, so the walk must start
// again.
struct LoopStateFound {};

// Adapts the nodes of the graph to a dynamic batch, and sets the roles of their outputs. The graph's inputs
// must have roles and facts.
void follow_graph(Batch& batch, const Graph& graph);

// Each of these adapts and infers one kind of node, and returns the roles of its outputs.
Roles follow_layer(const Batch& batch, Node& node);  // any other with rows among its inputs
Roles follow_reshape(const Batch& batch, Node& node);
Roles follow_count(const Batch& batch, Node& node);  // it reads sizes, and no samples
Roles follow_sequence(const Batch& batch, Node& node);
Roles follow_bodies(Batch& batch, Node& node);
// Nothing unless the node indexes each sample with that sample's own indices into the whole batch.
std::optional<Role> follow_own_rows(const Batch& batch, Node& node);
// Nothing unless the node has indices along the batch axis that were computed for the old batch.
std::optional<Role> follow_old_indices(const Batch& batch, Node& node);

// In an Add, computes anew the constant 0, k, 2k, ... that tells where each old sample starts in the batch.
void restore_sample_starts(Batch& batch, Node& node);
// The `offsets` of a node's first output, where it only moves or adds indices into the whole batch.
std::vector<Dim> offsets_after(const Batch& batch, const Node& node);
// The one element of a count that depends on the number of samples, if its expression is known.
std::optional<int64_t> counted_element(const Batch& batch, const Value* sizes);
// Refuses unless both values have their samples in the same order, and as many rows for each.
void require_same_order(const Batch& batch, const Value* a, const Value* b);
// Whether this walk reads a Squeeze or Unsqueeze as the Reshape that a simplifier may have made it from.
bool stands_for_reshape(const Batch& batch, const Node& node);
// Whether it is an Unsqueeze that puts back a batch axis which the original had squeezed away.
bool restores_batch_axis(const Batch& batch, const Node& node);

// These make a node fit any number of samples.

// Keeps the batch axis, even where the original squeezed it away.
void adapt_squeeze(const Batch& batch, Node& node);
// Shifts the node's axes past a batch axis that the original had squeezed away. Refuses if it cannot.
void adapt_axes(const Batch& batch, Node& node);
void adapt_expand(const Batch& batch, Node& node);
// For an Expand to the batch size of a shared value that already has a row for each old sample.
void adapt_expand_of_shared(const Batch& batch, Node& node);
void adapt_resize(const Batch& batch, Node& node);
// Swaps the batch and direction axes of recurrent states that have them the other way, and lists those
// inputs.
std::vector<size_t> transpose_states(const Batch& batch, Node& node);
// These repeat a shared value, or a node's shared input, that was sized for the old batch.
Value* for_each_sample(const Batch& batch, Builder& builder, Value* shared, const BatchPlace& place);
void repeat_for_each_sample(const Batch& batch, Node& node, size_t position, const BatchPlace& place);

}  // namespace nnferry::simplify
