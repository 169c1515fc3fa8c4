#pragma once

// Rewrites the Reshape targets that hold an old length, height or width.

#include <optional>
#include <vector>

#include "simplify/freeing/walk.h"

namespace nnferry::simplify {

class ReshapeTargets {
 public:
  ReshapeTargets(const Model& model, const OldShapes& old, const std::vector<FreedSize>& extents)
      : model_(model), old_(old), extents_(extents) {}

  // Takes the Reshape nodes in order. `earlier` are the values before this one. Refuses where nothing tells
  // which sizes of the target should change.
  void adapt(Node& reshape, const Values& earlier);

 private:
  struct AxesOfValue {
    Value* value;
    Ints axes;
  };

  bool follows(const Dim& size) const { return follows_extents(size, extents_); }
  // Whether these axes hold `size` elements now, and had the sizes `old` before.
  bool matches(const AxesOfValue& source, const Dim& size, const Shape& old) const;
  std::optional<AxesOfValue> undone_merge(const Dim& size, const Shape& old) const;
  std::optional<AxesOfValue> restored_axes(const Dim& size, const Shape& old, const Values& earlier) const;
  // Whether the target has a number where the source has a free size.
  bool states_old_size(const AxesOfValue& source, const Shape& stated) const;

  const Model& model_;
  const OldShapes& old_;
  const std::vector<FreedSize>& extents_;
  std::vector<AxesOfValue> merges_;  // the axes that a Reshape has joined into one
};

}  // namespace nnferry::simplify
