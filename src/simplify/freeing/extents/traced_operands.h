#pragma once

// Masks, positions and expanded values that an exporter built for the old length, height or width.

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "simplify/freeing/walk.h"

namespace nnferry::simplify {

class TracedOperands {
 public:
  TracedOperands(const Model& model, const OldShapes& old, const std::vector<FreedSize>& extents)
      : model_(model), old_(old), extents_(extents) {}

  // Where an input of a broadcasting node or a Concat has the old size and another the free one, rebuilds the
  // first for any size, if its contents show how. Adds a note for each constant that it continues.
  void fit_inputs(Node& node, std::vector<std::string>& notes);

 private:
  // The free size that an operand must fit. Axes count from the end.
  struct Wanted {
    Value* partner;
    int64_t axis;

    Value* at_run_time(Builder& builder) const {
      return scalar_size(builder, partner, Builder::rank(partner) + axis);
    }
  };

  Value* partner_of(const Node& node, const Value* operand, int64_t axis) const;
  // These give a value with the wanted size or with size 1 along the axis, or null.
  Value* rebuilt(Builder& builder, Value* operand, Wanted wanted, int depth);
  Value* rebuilt_constant(Builder& builder, const Value* operand, Wanted wanted);
  Value* rebuilt_node(Builder& builder, const Node& node, Wanted wanted, int depth);

  std::optional<Tensor> contents_of(const Value* value, int depth);

  const Model& model_;
  const OldShapes& old_;
  const std::vector<FreedSize>& extents_;
  std::map<std::tuple<const Value*, int64_t, std::string>, Value*> rebuilt_;  // by operand, axis and size
  std::unordered_map<const Value*, std::optional<Tensor>> contents_;
  std::vector<std::string> new_notes_;
};

}  // namespace nnferry::simplify
