#pragma once

// Reads nodes that scale and shift a value by constants, for the passes that merge them with a neighbour.

#include <optional>
#include <span>
#include <vector>

#include "ir/node.h"
#include "rewrite/merging_constants.h"

namespace nnferry::simplify {

// The contents of an initializer or a Constant node, or null. Dequantized weights are neither.
const Tensor* stored_tensor(const Value* value);
bool reads_dequantized(const Node& node);
// What a changed copy of a stored value adds to the file: nothing, unless others need the original.
int64_t growth_of_copy(const Value* value);

// input + constant, input - constant, input * constant or input / constant, in float or double.
struct ConstantStep {
  Value* input;
  Value* constant;
  bool multiplies;
  std::vector<double> numbers;  // the finite terms or factors: negated for Sub, inverted for Div
};
std::optional<ConstantStep> read_constant_step(const Node& node);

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
// Of a BatchNormalization with `count` channels and stored parameters.
std::optional<Statistics> read_statistics(const Node& norm, int64_t count);

// The `count` numbers of a stored operand that varies along its last axis at most; zeros if it is omitted.
std::optional<std::vector<double>> stored_row(const Value* value, int64_t count);
// Fails where a number is not finite in that type.
Tensor finite_tensor(DType dtype, Ints shape, std::vector<double> numbers);

}  // namespace nnferry::simplify
