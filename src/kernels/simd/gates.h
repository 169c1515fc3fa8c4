#pragma once

// A gate is a pointer to code that only some plans need. Each lies in a section of its own, whose name has
// the gate's number. `nnferry compile` cuts those that a model never passes, and the linker then drops what
// was behind them.

namespace nnferry::kernels {

enum class LinkGate {
  // These five are in the order of VectorSet.
  kPortable,
  kNeon,
  kSse4,
  kAvx2,
  kAvx512,
  kWinograd,
  kIntegerWinograd,
  kBfloat16,
  kFewFilters,
  kWideTiles,   // of a direct convolution in float: more than one vector of filters
  kShortTiles,  // likewise in any format: two to four pixels
  kPacking,     // of a convolution's weights
  kCurves,      // activations such as Sigmoid
  kLeaky,
  kAveraging,
  kOtherWidths,   // of the elements that are rearranged: not four bytes
  kOnlySessions,  // code that allocates
  kCount
};

// It is volatile so that the compiler cannot call the function directly, and static because objcopy cannot
// cut a section that several objects share.
template <int kNumber, auto kFunction>
static const volatile auto gate_pointer = kFunction;

template <LinkGate kGate, auto kFunction>
static auto behind_gate() {
  return gate_pointer<static_cast<int>(kGate), kFunction>;
}

}  // namespace nnferry::kernels
