// The steps that change only the set of allowed element types, and neither the signature nor the text of the
// specification.

#include <array>

#include "opset/rules.h"

namespace nnferry::opset {
namespace {

struct Row {
  std::string_view op;
  std::array<int, 8> versions;
};

// clang-format off
constexpr Row kRows[] = {
    {"Acos", {22}},
    {"Acosh", {22}},
    {"Add", {13}},
    {"Asin", {22}},
    {"Asinh", {22}},
    {"Atan", {22}},
    {"Atanh", {22}},
    {"Bernoulli", {22}},
    {"Cast", {21, 23, 25, 28}},
    {"CastLike", {21, 23, 25}},
    {"Celu", {28}},
    {"Compress", {28}},
    {"Concat", {13}},
    {"Constant", {13, 19, 21, 23, 24, 25}},
    {"ConstantOfShape", {20, 21, 23, 24, 25}},
    {"Conv", {22}},
    {"ConvTranspose", {22}},
    {"Cos", {22}},
    {"Cosh", {22}},
    {"CumSum", {14}},
    {"DeformConv", {22}},
    {"DequantizeLinear", {24, 28}},
    {"Det", {22}},
    {"Div", {13}},
    {"Dropout", {13}},
    {"Einsum", {28}},
    {"Elu", {22}},
    {"Equal", {13, 19}},
    {"Erf", {13}},
    {"Exp", {13}},
    {"Expand", {13}},
    {"Flatten", {9, 13, 21, 23, 24, 25}},
    {"GRU", {22}},
    {"GlobalAveragePool", {22}},
    {"GlobalLpPool", {22}},
    {"GlobalMaxPool", {22}},
    {"Greater", {13}},
    {"GreaterOrEqual", {16}},
    {"GridSample", {22}},
    {"HardSigmoid", {22}},
    {"HardSwish", {22}},
    {"Identity", {13, 19, 21, 23, 24, 25}},
    {"If", {13, 16, 19, 21, 23, 24, 25}},
    {"InstanceNormalization", {22}},
    {"IsInf", {20}},
    {"IsNaN", {13, 20}},
    {"LeakyRelu", {16}},
    {"Less", {13}},
    {"LessOrEqual", {16}},
    {"Log", {13}},
    {"Loop", {19, 21, 23, 24, 25}},
    {"LpNormalization", {22}},
    {"MatMul", {13}},
    {"Max", {13}},
    {"MaxRoiPool", {22}},
    {"MaxUnpool", {22}},
    {"Mean", {13}},
    {"Min", {13}},
    {"Mish", {22}},
    {"Mul", {13}},
    {"Multinomial", {22}},
    {"Neg", {13}},
    {"NegativeLogLikelihoodLoss", {22}},
    {"NonZero", {13}},
    {"OneHot", {28}},
    {"Optional", {28}},
    {"OptionalGetElement", {28}},
    {"OptionalHasElement", {28}},
    {"Pad", {21, 23, 24, 25}},
    {"QLinearMatMul", {21}},
    {"RNN", {22}},
    {"RandomNormal", {22}},
    {"RandomNormalLike", {22}},
    {"RandomUniform", {22}},
    {"RandomUniformLike", {22}},
    {"Reciprocal", {13}},
    {"ReduceLogSum", {28}},
    {"ReduceLogSumExp", {28}},
    {"Relu", {13}},
    {"Reshape", {13, 19, 21, 23, 24, 25}},
    {"ReverseSequence", {28}},
    {"RoiAlign", {22}},
    {"Round", {22}},
    {"Scan", {16, 19, 21, 23, 24, 25}},
    {"ScatterElements", {13}},
    {"ScatterND", {13}},
    {"Selu", {22}},
    {"Shape", {13, 19, 21, 23, 24, 25}},
    {"Sigmoid", {13}},
    {"Sign", {13}},
    {"Sin", {22}},
    {"Sinh", {22}},
    {"Size", {13, 19, 21, 23, 24, 25}},
    {"Softplus", {22}},
    {"Softsign", {22}},
    {"SpaceToDepth", {13}},
    {"SplitToSequence", {24}},
    {"Sqrt", {13}},
    {"Squeeze", {21, 24, 25}},
    {"Sub", {13}},
    {"Sum", {13}},
    {"Tan", {22}},
    {"Tanh", {13}},
    {"ThresholdedRelu", {22}},
    {"Tile", {13}},
    {"TopK", {24}},
    {"Transpose", {13, 23, 24}},
    {"Unique", {28}},
    {"Unsqueeze", {21, 24, 25}},
};
// clang-format on

std::vector<Step> steps_of_rows() {
  std::vector<Step> steps;
  for (const Row& row : kRows) {
    for (const int version : row.versions) {
      if (version != 0) steps.push_back(retyped(row.op, version));
    }
  }
  return steps;
}

}  // namespace

Steps type_only_steps() {
  static const std::vector<Step> steps = steps_of_rows();
  return steps;
}

}  // namespace nnferry::opset
