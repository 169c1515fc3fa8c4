// Element-wise operators, and those that work along stated axes.

#include <algorithm>

#include "simplify/freeing/sample_axes.h"

namespace nnferry::simplify {
namespace {

// Further inputs are parameters, or tell a type.
bool maps_first_input(const Node& node) {
  return is_named(node, {"Abs",
                         "Acos",
                         "Acosh",
                         "Affine",
                         "Asin",
                         "Asinh",
                         "Atan",
                         "Atanh",
                         "Bernoulli",
                         "Binarizer",
                         "BitCast",
                         "BitwiseNot",
                         "Cast",
                         "CastLike",
                         "CategoryMapper",
                         "Ceil",
                         "Celu",
                         "Clip",
                         "Cos",
                         "Cosh",
                         "Dropout",
                         "Elu",
                         "Erf",
                         "Exp",
                         "Expm1",
                         "Floor",
                         "Gelu",
                         "HardSigmoid",
                         "HardSwish",
                         "Identity",
                         "IsInf",
                         "IsNaN",
                         "LabelEncoder",
                         "LeakyRelu",
                         "Log",
                         "Log1p",
                         "Mish",
                         "Neg",
                         "Not",
                         "ParametricSoftplus",
                         "QLinearLeakyRelu",
                         "QLinearSigmoid",
                         "QuickGelu",
                         "RandomNormalLike",
                         "RandomUniformLike",
                         "Reciprocal",
                         "RegexFullMatch",
                         "Relu",
                         "Round",
                         "Scale",
                         "ScaledTanh",
                         "Selu",
                         "Shrink",
                         "Sigmoid",
                         "Sign",
                         "Sin",
                         "Sinh",
                         "Softplus",
                         "Softsign",
                         "Sqrt",
                         "Swish",
                         "Tan",
                         "Tanh",
                         "ThresholdedRelu"});
}

bool broadcasts_inputs(const Node& node) {
  return is_named(node, {"Add",        "And",         "BitShift",     "BitwiseAnd", "BitwiseOr",
                         "BitwiseXor", "Div",         "Equal",        "Greater",    "GreaterOrEqual",
                         "Less",       "LessOrEqual", "Max",          "Mean",       "Min",
                         "Mod",        "Mul",         "Or",           "Pow",        "PRelu",
                         "QLinearAdd", "QLinearMul",  "StringConcat", "Sub",        "Sum",
                         "Where",      "Xor"});
}

bool is_single_number(const Fact& fact) { return fact.shape && product(*fact.shape) == 1; }

SampleAxes broadcast_axes(const Guide& g) {
  SampleAxes axes = {{{g.position, {g.axis}}}, {g.axis}};
  const bool is_legacy = g.node.attribute("axis") != nullptr;  // before opset 7, it places the second input
  for (size_t position = 0; position < g.op.input_count(); ++position) {
    if (position == g.position || !g.op.has_input(position)) continue;
    if (is_single_number(g.op.input(position)) && g.op.rank(position) <= g.axis + 1) continue;
    const auto end_of = [&](size_t input) {
      return is_legacy && input == 1 ? stated_axis(g.op, g.op.integer("axis")) + g.op.rank(1) - g.op.rank(0)
                                     : 0;
    };
    const int64_t from_end = g.from_end() + end_of(g.position);
    const int64_t axis = g.op.rank(position) + from_end - end_of(position);
    if (axis >= 0 && axis < g.op.rank(position))
      axes.inputs[position] = {axis, g.op.version() >= 7 || !g.node.domain.empty()};
    axes.outputs = {from_end};
  }
  return axes;
}

// The scale and the zero point are single numbers, vectors along `axis`, or blocks of the input's rank.
SampleAxes quantization_axes(const Guide& g) {
  if (g.position != 0) may_mix("its scales differ among them, and its data does not");
  SampleAxes axes = from_first_input(g);
  for (size_t position = 1; position < g.op.input_count(); ++position) {
    if (!g.op.has_input(position) || is_single_number(g.op.input(position))) continue;
    const bool is_along = stated_axis(g.op, g.op.integer("axis", 1)) == g.axis;
    if (g.op.integer("block_size", 0) > 0) {
      if (is_along) works_along(g.axis);
      axes.inputs[position] = {g.axis};
    } else if (is_along) {
      axes.inputs[position] = {0};
    }
  }
  return axes;
}

SampleAxes reduction_axes(const Guide& g) {
  const bool has_one_axis = g.node.op_type.starts_with("Arg");
  const Ints reduced = has_one_axis ? Ints{g.op.integer("axis")} : g.op.integers("axes");
  if (reduced.empty() && !g.op.flag("noop_with_empty_axes")) works_along(g.axis);
  int64_t axis = g.axis;
  for (const int64_t stated : reduced) {
    if (stated_axis(g.op, stated) == g.axis) works_along(g.axis);
    if (stated_axis(g.op, stated) < g.axis && !g.op.flag("keepdims")) --axis;
  }
  return from_first_input(g, axis);
}

// For operators that leave the other axes where they are: whether they combine elements along the guide's.
std::optional<bool> combines_along(const Guide& g) {
  const Operands& op = g.op;
  const auto own_axis = [&] { return stated_axis(op, op.integer("axis")); };
  if (is_named(g.node, {"Softmax", "LogSoftmax", "Hardmax", "QLinearSoftmax"}))
    return op.integer("opset", op.version()) < 13 ? g.axis >= own_axis() : g.axis == own_axis();
  if (is_named(g.node, {"CumSum", "CumProd", "LogCumSumExp", "LpNormalization", "Pack", "Unpack", "TopK"}))
    return g.axis == own_axis();
  if (g.node.is("DFT")) return g.from_end() == -1 || g.axis == stated_axis(op, op.integer("axis", -2));
  if (g.node.is("MeanVarianceNormalization")) {
    if (op.version() < 9) return true;  // runtimes differ on its axes
    return std::ranges::any_of(op.integers("axes"),
                               [&](int64_t axis) { return stated_axis(op, axis) == g.axis; });
  }
  if (g.node.is("BatchNormalization")) {
    const bool trains = op.wants(1) || op.flag("training_mode") || (op.version() < 7 && !op.flag("is_test"));
    return trains || g.axis == 1 || (g.axis > 1 && !op.flag("spatial", true));
  }
  if (is_named(g.node,
               {"MaxPool", "AveragePool", "LpPool", "GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"}))
    return g.axis >= 2;
  if (is_named(g.node, {"Trilu", "Det"})) return g.from_end() >= -2;
  if (is_named(g.node, {"BiasGelu", "FastGelu", "Imputer", "Normalizer", "Scaler"}))
    return g.from_end() == -1;
  if (is_named(g.node,
               {"DynamicQuantizeLinear", "DynamicQuantizeMatMul", "NonZero", "NonMaxSuppression", "Unique"}))
    return true;
  return std::nullopt;
}

// The operands broadcast, and the axes from `first` on are normalized together.
SampleAxes normalization_axes(const Guide& g, int64_t first) {
  if (g.from_end() + g.op.rank(0) >= stated_axis(g.op, first)) works_along(g.axis);
  SampleAxes axes = {.outputs = {g.from_end()}};
  for (size_t position = 0; position < g.op.input_count(); ++position) {
    if (g.op.has_input(position) && g.op.rank(position) + g.from_end() >= 0)
      axes.inputs[position] = {g.op.rank(position) + g.from_end(), position > 0};
  }
  return axes;
}

}  // namespace

bool is_elementwise(const Node& node) { return maps_first_input(node) || broadcasts_inputs(node); }

std::optional<SampleAxes> axes_of_arithmetic(const Guide& g) {
  if (maps_first_input(g.node)) return from_first_input(g);
  if (g.node.is("PRelu") && g.op.version() < 7 && g.axis == 0) return from_first_input(g);
  if (broadcasts_inputs(g.node)) return broadcast_axes(g);
  if (is_named(g.node, {"GeGLU", "SwiGLU"})) return SampleAxes{{{0, {g.axis}}, {1, {g.axis}}}, {g.axis}};
  if (is_named(g.node, {"QuantizeLinear", "DequantizeLinear"})) return quantization_axes(g);
  if (g.node.op_type.starts_with("Reduce") || is_named(g.node, {"ArgMax", "ArgMin"}))
    return reduction_axes(g);
  if (is_named(g.node, {"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"}))
    return normalization_axes(g, g.op.integer("axis"));
  if (is_named(g.node, {"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"}))
    return normalization_axes(g, -1);
  if (is_named(g.node, {"OneHotEncoder"})) return from_first_input(g);
  const std::optional<bool> combines = combines_along(g);
  if (combines == true) works_along(g.axis);
  return combines ? std::optional(from_first_input(g)) : std::nullopt;
}

}  // namespace nnferry::simplify
