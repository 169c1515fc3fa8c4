#pragma once

// The simplifier's conditions for merging an affine node (see rewrite/affine.h) into its neighbour.

#include <optional>
#include <span>
#include <vector>

#include "rewrite/affine.h"

namespace nnferry::simplify {

bool reads_dequantized(const Node& node);
// What a changed copy of a stored value adds to the file: nothing, unless others need the original.
int64_t growth_of_copy(const Value* value);

// A step on a computed float or double input, with finite numbers. Not constant - input.
std::optional<ConstantStep> mergeable_step(const Node& node);

// input * scale + shift, with one finite number of each for every position along an axis.
struct Affine {
  std::vector<double> scale;
  std::vector<double> shift;
  bool normalizes = false;  // it is a BatchNormalization

  bool scales() const;
  bool shifts() const;
  // Whether it may be merged into a step that ends by adding `offsets`, so that both give `result`.
  bool can_follow(std::span<const double> offsets, const Value* result) const;
};

// The value that such a step or a BatchNormalization in inference mode works on, or null.
Value* affine_input(const Node& node);
// Nothing if the node varies along another axis, or broadcasts its input.
std::optional<Affine> read_affine(const Node& node, int64_t axis, int64_t count);

// The `count` numbers of a stored operand that varies along its last axis at most; zeros if it is omitted.
std::optional<std::vector<double>> stored_row(const Value* value, int64_t count);
// Fails where a number is not finite in that type.
Tensor finite_tensor(DType dtype, Ints shape, std::vector<double> numbers);

}  // namespace nnferry::simplify
