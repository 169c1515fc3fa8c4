#pragma once

// What an operator states about itself, so that passes ask for a property and keep no lists of names.

#include <cstdint>
#include <string_view>

namespace nnferry {

class Dim;
class Operands;
struct AxisMap;
struct AxisQuery;

// An operator may be in several classes.
enum class OpClass {
  // Each output element depends only on the input elements at its position, after broadcasting.
  kElementwise,
  kBroadcasting,  // element-wise, and every input may broadcast, by NumPy's rule from version 7 on
  kCommutative,   // swapping its two inputs does not change the result
  kComparison,
  kCast,
  kRoundsToInteger,
  kDiscontinuous,   // its float output jumps at some inputs
  kSingularAtZero,  // its slope is infinite at zero

  kReshape,     // the first input's elements in the same order, with another shape
  kRearranges,  // only elements of the first input, at positions that no index tensor chooses
  kGather,      // only elements of the first input, at the indices in the second
  kReadsOnlyShape,
  kExact,        // it compares or negates input elements, and never rounds
  kNonNegative,  // its first output is never negative

  kReduction,  // it has `axes` and `keepdims`
  kAlongAxis,  // it takes any rank, and of its operands only `axis` refers to an axis of the first input
  kConvolution,
  kWindowPooling,
  kNormalization,  // it divides by statistics that it computes from its input
  kRecurrent,
  kQuantized,           // it computes on quantized values
  kRequantizes,         // it can round its result to a quantized type again
  kIndependentOutputs,  // omitting its later outputs does not change the others
};

// Follows an axis of one input through a node; see axes.h.
using AxisRule = AxisMap (*)(const AxisQuery&);
// Counts the multiply-adds of the dense products in one run of a node; see cost.h.
using CostRule = Dim (*)(const Operands&);

struct Traits {
  std::string_view domain;
  // A bit for each input whose elements the operator only moves, never looks at. Inference then follows
  // symbolic elements through the reference kernel. An output element that comes from no input must be zero.
  uint32_t moved_inputs = 0;
  bool random = false;        // equal inputs may give different outputs
  bool control_flow = false;  // `infer` needs subgraphs, so it is skipped before `eval`
  uint32_t classes = 0;       // a bit for each OpClass
  AxisRule axes = nullptr;    // without one, the operator is assumed to mix every axis
  CostRule multiply_adds = nullptr;

  constexpr bool is(OpClass kind) const { return (classes >> static_cast<int>(kind) & 1U) != 0; }

  constexpr void add(OpClass kind) { classes |= 1U << static_cast<int>(kind); }
  constexpr void add(AxisRule rule) { axes = rule; }
  constexpr void add(CostRule rule) { multiply_adds = rule; }
};

// An OpClass, an AxisRule or a CostRule.
template <class Part>
concept TraitPart = requires(Traits traits, Part part) {
  traits.add(part);
};

template <TraitPart... Parts>
constexpr Traits with_traits(Traits traits, Parts... parts) {
  (traits.add(parts), ...);
  return traits;
}

// The axis of the first input stays where it is. All other inputs are parameters.
AxisMap same_axis(const AxisQuery& query);
// The axis runs through all inputs that it broadcasts with.
AxisMap broadcast_axis(const AxisQuery& query);

inline constexpr Traits kMovesFirstInput = {.moved_inputs = 1};
inline constexpr Traits kMovesAllInputs = {.moved_inputs = UINT32_MAX};
inline constexpr Traits kRearrangingOp = with_traits(kMovesFirstInput, OpClass::kRearranges);
inline constexpr Traits kGatherOp = with_traits(kMovesFirstInput, OpClass::kGather);
inline constexpr Traits kUnaryOp = with_traits({}, OpClass::kElementwise, same_axis);
inline constexpr Traits kBroadcastingOp =
    with_traits({}, OpClass::kElementwise, OpClass::kBroadcasting, broadcast_axis);

}  // namespace nnferry
