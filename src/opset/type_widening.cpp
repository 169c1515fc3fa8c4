#include "opset/type_widening.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "ops/core/symbolic_elements.h"
#include "target/catalog.h"
#include "target/legality.h"

namespace nnferry::opset {
namespace {

// These only move, compare or select elements, so any type that can represent the values gives the same
// result.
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

// Computing these in a wider integer and casting back gives the same wrap-around as the narrow type.
constexpr std::string_view kWrapping[] = {"Add", "CumSum", "Div", "Mul", "Sub"};

// For these, the input's element type determines the result, so it must not change.
constexpr std::string_view kTypeBound[] = {"Bernoulli",         "EyeLike",          "RandomNormalLike",
                                           "RandomUniformLike", "BitCast",          "Cast",
                                           "CastLike",          "DequantizeLinear", "QuantizeLinear"};

// These pass their inputs to a subgraph or a container, which expects the original type.
constexpr std::string_view kForwarding[] = {
    "Loop", "Optional", "Scan", "SequenceConstruct", "SequenceInsert", "SequenceMap", "SplitToSequence"};

bool is_among(std::span<const std::string_view> names, const Schema& schema) {
  return std::ranges::count(names, schema.name) > 0;
}

// How many bits the integers of a tensor need. Tensor sizes are at most 2^48.
int bits_needed(const Fact& fact) {
  constexpr int kBitsOfSizes = 49;
  const std::optional<std::vector<Dim>> elements = fact.symbolic;
  if (fact.dtype == DType::kInt64 && elements && std::ranges::all_of(*elements, comes_from_sizes))
    return kBitsOfSizes;
  return bit_width(fact.dtype);
}

// The types in which the operator gives exactly the same result, narrowest first.
std::vector<DType> exact_types(const Schema& schema, const Fact& fact) {
  if (depends_on_element_type(schema)) return {};
  if (is_float(fact.dtype))
    return bit_width(fact.dtype) < 32 ? std::vector{DType::kFloat} : std::vector<DType>{};
  const bool selects = only_selects(schema);
  if ((!is_integer(fact.dtype) && fact.dtype != DType::kBool) || (!selects && !is_among(kWrapping, schema)))
    return {};

  const int bits = bits_needed(fact);
  std::vector<DType> types;
  if (bits < 32) types.push_back(DType::kInt32);
  if (bits <= 32) types.push_back(DType::kInt64);
  if (selects && bits <= 24) types.push_back(DType::kFloat);
  // Where runtimes lack double, the node is decomposed into integer operators instead.
  if (selects && bits <= 53 && target::has_operator(target::default_profile(), schema, DType::kDouble))
    types.push_back(DType::kDouble);
  return types;
}

}  // namespace

bool only_selects(const Schema& schema) { return is_among(kSelecting, schema); }

bool depends_on_element_type(const Schema& schema) {
  return is_among(kTypeBound, schema) || is_among(kForwarding, schema);
}

std::optional<DType> exact_wider_type(const Schema& schema, const Parameter& parameter, const Fact& fact) {
  if (fact.kind != Kind::kTensor || fact.dtype == DType::kUnknown ||
      parameter.types.allows("tensor", fact.dtype))
    return std::nullopt;
  for (const DType type : exact_types(schema, fact)) {
    if (parameter.types.allows("tensor", type)) return type;
  }
  return std::nullopt;
}

}  // namespace nnferry::opset
