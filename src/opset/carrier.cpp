#include "opset/carrier.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "ops/core/symbolic_elements.h"

namespace nnferry::opset {
namespace {

// These only move, compare or pick elements, so any type that holds them will do.
constexpr std::string_view kSelecting[] = {"ArgMax",
                                           "ArgMin",
                                           "Clip",
                                           "Compress",
                                           "Concat",
                                           "DepthToSpace",
                                           "Equal",
                                           "Expand",
                                           "Flatten",
                                           "Gather",
                                           "GatherElements",
                                           "GatherND",
                                           "Greater",
                                           "GreaterOrEqual",
                                           "Identity",
                                           "Less",
                                           "LessOrEqual",
                                           "Max",
                                           "MaxPool",
                                           "Min",
                                           "NonZero",
                                           "Pad",
                                           "ReduceMax",
                                           "ReduceMin",
                                           "Relu",
                                           "Reshape",
                                           "ReverseSequence",
                                           "Shape",
                                           "Size",
                                           "Slice",
                                           "SpaceToDepth",
                                           "Split",
                                           "Squeeze",
                                           "Tile",
                                           "TopK",
                                           "Transpose",
                                           "Unsqueeze",
                                           "Where"};

// These wrap around in a wider integer as they do in a narrow one.
constexpr std::string_view kWrapping[] = {"Add", "CumSum", "Div", "Mul", "Sub"};

// To these, the element type itself says what to compute.
constexpr std::string_view kTypeBound[] = {"Bernoulli",         "EyeLike",          "RandomNormalLike",
                                           "RandomUniformLike", "BitCast",          "Cast",
                                           "CastLike",          "DequantizeLinear", "QuantizeLinear"};

// These hand their inputs on to a subgraph or a container, which has the true type.
constexpr std::string_view kForwarding[] = {
    "Loop", "Optional", "Scan", "SequenceConstruct", "SequenceInsert", "SequenceMap", "SplitToSequence"};

// Runtimes lack their old versions for doubles, and they decompose into operators on integers.
constexpr std::string_view kRarelyDouble[] = {"Clip", "Max", "Min", "Relu"};

bool is_among(std::span<const std::string_view> names, const Schema& schema) {
  return std::ranges::count(names, schema.name) > 0;
}

// How many bits the integers of a tensor need. Sizes lie below 2^48.
int bits_needed(const Fact& fact) {
  constexpr int kBitsOfSizes = 49;
  const std::optional<std::vector<Dim>> elements = fact.symbolic;
  if (fact.dtype == DType::kInt64 && elements && std::ranges::all_of(*elements, comes_from_sizes))
    return kBitsOfSizes;
  return bit_width(fact.dtype);
}

// Narrowest first.
std::vector<DType> exact_types(const Schema& schema, const Fact& fact) {
  if (is_among(kTypeBound, schema) || is_among(kForwarding, schema)) return {};
  if (is_float(fact.dtype))
    return bit_width(fact.dtype) < 32 ? std::vector{DType::kFloat} : std::vector<DType>{};
  const bool selects = is_among(kSelecting, schema);
  if ((!is_integer(fact.dtype) && fact.dtype != DType::kBool) || (!selects && !is_among(kWrapping, schema)))
    return {};

  const int bits = bits_needed(fact);
  std::vector<DType> types;
  if (bits < 32) types.push_back(DType::kInt32);
  if (bits <= 32) types.push_back(DType::kInt64);
  if (selects && bits <= 24) types.push_back(DType::kFloat);
  if (selects && bits <= 53 && !is_among(kRarelyDouble, schema)) types.push_back(DType::kDouble);
  return types;
}

}  // namespace

std::optional<DType> carrier_for(const Schema& schema, const Parameter& parameter, const Fact& fact) {
  if (fact.kind != Kind::kTensor || fact.dtype == DType::kUnknown ||
      parameter.types.allows("tensor", fact.dtype))
    return std::nullopt;
  for (const DType type : exact_types(schema, fact)) {
    if (parameter.types.allows("tensor", type)) return type;
  }
  return std::nullopt;
}

}  // namespace nnferry::opset
