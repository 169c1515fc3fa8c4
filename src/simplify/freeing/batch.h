#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "simplify/freeing/walk.h"

namespace nnferry::simplify {

// What the walk knows so far of where the samples lie.
struct Batch {
  Model& model;
  const OldShapes& old_shapes;
  std::string name;  // of the free size
  int64_t old_size;
  Value* source = nullptr;  // an input that has the batch
  std::unordered_map<const Value*, BatchPlace> places;
  std::unordered_set<const Value*> sampled;  // computed from the samples, and not only from their shapes

  // The axes whose size depends on the batch.
  Ints axes_of(const Value* value) const;
  bool is_placed(const Value* value) const { return places.contains(value) && value->fact.shape; }
  // Whether the original had squeezed the batch axis away.
  bool has_added_axis(const Value* value) const;
  // The size of the axis that holds the samples.
  Dim span_of(const Value* value) const { return Builder::dim(value, places.at(value).axis); }
  Dim old_span_of(const Value* value) const;

  // A vector of `length` ones, but with the number of samples at `position`.
  Value* among_ones(Builder& builder, int64_t position, int64_t length) const;
  // The sizes, with the one at `position` growing with the batch.
  Value* scaled(Builder& builder, Value* sizes, int64_t position, int64_t length) const;
};

// Refuses the node at hand.
[[noreturn]] void mixes(const std::string& how);

// These make a node fit any number of samples. `guide` is an input that holds them.

// Returns where the output holds the samples, if the shapes tell.
std::optional<BatchPlace> mend_reshape(const Batch& batch, Node& node);
// The batch axis stays, also where the original squeezed it away.
void mend_squeeze(const Batch& batch, Node& node);
void mend_expand(const Batch& batch, Node& node);
void mend_resize(const Batch& batch, Node& node);
void mend_concat(const Batch& batch, Node& node, const Value* guide);
void mend_broadcast(const Batch& batch, Node& node, const Value* guide);
void mend_states(const Batch& batch, Node& node);

}  // namespace nnferry::simplify
