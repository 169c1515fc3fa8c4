// The attributes and shapes of RNN, GRU and LSTM. Their arithmetic is in recurrent_cells.cpp.
#include "ops/nn/recurrent.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "base/text.h"
#include "ops/core/contrib_ops.h"
#include "ops/core/scalar_formulas.h"
#include "ops/traits/axes.h"
#include "ops/traits/cost.h"

namespace nnferry {
namespace {

using Cell = Recurrent::Cell;
using Direction = Recurrent::Direction;
using GateFunction = GateActivation::Function;

struct NamedActivation {
  std::string_view name;
  GateFunction function;
  // The defaults of the parameters that it takes.
  std::optional<double> alpha = {};
  std::optional<double> beta = {};
};

constexpr NamedActivation kActivations[] = {
    {"Relu", GateFunction::kRelu},
    {"Tanh", GateFunction::kTanh},
    {"Sigmoid", GateFunction::kSigmoid},
    {"Affine", GateFunction::kAffine, 1, 0},
    {"LeakyRelu", GateFunction::kLeakyRelu, 0.01F},
    {"ThresholdedRelu", GateFunction::kThresholdedRelu, 1},
    {"ScaledTanh", GateFunction::kScaledTanh, 1, 1},
    {"HardSigmoid", GateFunction::kHardSigmoid, 0.2F, 0.5},
    {"Elu", GateFunction::kElu, 1},
    {"Softsign", GateFunction::kSoftsign},
    {"Softplus", GateFunction::kSoftplus},
};

// Exporters differ in how they capitalize these names.
const NamedActivation& activation_named(std::string_view name) {
  std::vector<std::string> known;
  for (const NamedActivation& activation : kActivations) {
    if (lowercase(activation.name) == lowercase(name)) return activation;
    known.emplace_back(activation.name);
  }
  fail("activation {} is none of {}", quote(name), join(known));
}

std::vector<std::string> default_activations(Cell cell) {
  if (cell == Cell::kLstm) return {"Sigmoid", "Tanh", "Tanh"};
  if (cell == Cell::kGru) return {"Sigmoid", "Tanh"};
  return {"Tanh"};
}

// Distributes `activation_alpha` or `activation_beta` over the activations. Only those that take the
// parameter consume a value.
struct ParameterQueue {
  std::vector<double> values;
  size_t used = 0;

  double next(std::optional<double> fallback) {
    return fallback && used < values.size() ? values[used++] : fallback.value_or(0);
  }
};

std::vector<GateActivation> read_activations(const Operands& op, Cell cell, size_t directions) {
  const std::vector<std::string> defaults = default_activations(cell);
  const size_t count = defaults.size() * directions;
  std::vector<std::string> names = op.texts("activations");
  if (names.empty()) {
    for (size_t i = 0; i < count; ++i) names.push_back(defaults[i % defaults.size()]);
  }
  // RNN's default lists two activations even for one direction.
  if (cell == Cell::kRnn && names.size() == 2) names.resize(count);
  require(names.size() == count, "'activations' has {} names, but needs {}", names.size(), count);

  ParameterQueue alphas = {op.reals("activation_alpha")};
  ParameterQueue betas = {op.reals("activation_beta")};
  std::vector<GateActivation> activations;
  for (const std::string& name : names) {
    const NamedActivation& named = activation_named(name);
    activations.push_back({named.function, alphas.next(named.alpha), betas.next(named.beta)});
  }
  return activations;
}

Direction read_direction(const Operands& op) {
  if (!op.has("direction")) return Direction::kForward;  // the schema of GRU-1 misspells the default
  return op.choice<Direction>("direction", {"forward", "reverse", "bidirectional"});
}

// Checks an input's shape against `expected` and returns what is known from both. The input may be absent or
// of unknown rank.
Shape checked_shape(const Operands& op, size_t position, const Shape& expected) {
  if (!op.has_input(position) || !op.input(position).shape) return expected;
  const std::string what =
      fmt::format("input '{}' and its due shape", op.node().schema->input(position)->name);
  return unify(op.shape(position, std::ssize(expected)), expected, what);
}

Dim read_hidden_size(const Operands& op, bool is_quantized) {
  if (!op.has("hidden_size"))
    return checked_shape(op, Recurrent::kRecurrence, unknown_shape(3))[is_quantized ? 1 : 2];
  const int64_t size = op.integer("hidden_size");
  require(size > 0, "'hidden_size' is {}; it must be positive", size);
  return size;
}

AxisMap recurrent_axes(const AxisQuery& query) {
  enum : size_t { kSequence = 0, kLengths = 4, kHidden, kCell };
  const int64_t axis = query.op.flag("layout") ? 0 : 1;
  return {{{kSequence, {axis}}, {kLengths, {0}}, {kHidden, {axis}}, {kCell, {axis}}}, {2 * axis, axis}};
}

// Each step of each sequence uses all of W and R, which hold every gate and direction.
Dim recurrent_cost(const Operands& op) {
  return count_without_last(op.shape(0)) * (product(op.shape(1)) + product(op.shape(2)));
}

constexpr Traits kRecurrentOp =
    with_traits({}, OpClass::kRecurrent, OpClass::kIndependentOutputs, recurrent_axes, recurrent_cost);

constexpr Operator kRecurrentOperators[] = {
    define<Recurrent::read>("RNN", kRecurrentOp),
    define<Recurrent::read>("GRU", kRecurrentOp),
    define<Recurrent::read>("LSTM", kRecurrentOp),
    define<Recurrent::read>("DynamicQuantizeLSTM", kMicrosoft, OpClass::kQuantized, OpClass::kRequantizes,
                            mixes_all_axes, recurrent_cost),
};

}  // namespace

GateActivation GateActivation::named(std::string_view name, const std::vector<double>& parameters) {
  const NamedActivation& activation = activation_named(name);
  ParameterQueue queue = {parameters};
  return {activation.function, queue.next(activation.alpha), queue.next(activation.beta)};
}

double GateActivation::operator()(double x) const {
  switch (function) {
    case GateFunction::kRelu:
      return kLarger(x, 0.0);
    case GateFunction::kTanh:
      return std::tanh(x);
    case GateFunction::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case GateFunction::kAffine:
      return alpha * x + beta;
    case GateFunction::kLeakyRelu:
      return x >= 0 ? x : alpha * x;
    case GateFunction::kThresholdedRelu:
      return x > alpha ? x : 0;  // `>` as in the ThresholdedRelu operator and in ONNX Runtime
    case GateFunction::kScaledTanh:
      return alpha * std::tanh(beta * x);
    case GateFunction::kHardSigmoid:
      return std::clamp(alpha * x + beta, 0.0, 1.0);
    case GateFunction::kElu:
      return x >= 0 ? x : alpha * std::expm1(x);
    case GateFunction::kSoftsign:
      return x / (1 + std::abs(x));
    case GateFunction::kSoftplus:
      return log_add_exp(x, 0);
  }
  return x;
}

Recurrent Recurrent::read(const Operands& op) {
  const bool is_quantized = op.node().op_type == "DynamicQuantizeLSTM";
  const Cell cell = op.node().is("LSTM") || is_quantized ? Cell::kLstm
                    : op.node().is("GRU")                ? Cell::kGru
                                                         : Cell::kRnn;
  const Direction direction = read_direction(op);
  const double clip = op.real("clip", std::numeric_limits<double>::infinity());
  require(clip > 0, "'clip' is {}; it must be positive", clip);
  const int64_t layout = op.integer("layout", 0);
  require(layout == 0 || layout == 1, "'layout' is {}; it must be 0 or 1", layout);
  return {
      .cell = cell,
      .direction = direction,
      .hidden_size = read_hidden_size(op, is_quantized),
      .activations = read_activations(op, cell, direction == Direction::kBidirectional ? 2 : 1),
      .clip = clip,
      .batch_first = layout == 1,
      .linear_before_reset = op.flag("linear_before_reset"),
      .input_forget = op.flag("input_forget"),
      .is_quantized = is_quantized,
      .clears_ended_states = op.wants(0),
  };
}

void Recurrent::infer(Infer& c) const {
  const Shape x = checked_shape(c, kX, unknown_shape(3));
  const Dim& steps = x[batch_first ? 1 : 0];
  const Dim batch = checked_shape(c, kLengths, {x[batch_first ? 0 : 1]})[0];
  const Dim directions = direction_count();
  const Dim gates = hidden_size * gate_count();
  const auto weights_for = [&](const Dim& inputs) {
    return is_quantized ? Shape{directions, inputs, gates} : Shape{directions, gates, inputs};
  };
  checked_shape(c, kWeights, weights_for(x[2]));
  checked_shape(c, kRecurrence, weights_for(hidden_size));
  for (size_t position = kWeightScale; position < c.input_count(); ++position) {
    const bool is_per_gate = c.has_input(position) && c.input(position).rank() == 2;
    checked_shape(c, position, is_per_gate ? Shape{directions, gates} : Shape{directions});
  }
  checked_shape(c, kBias, {directions, gates * 2});
  checked_shape(c, kPeepholes, {directions, hidden_size * 3});

  const Shape state =
      batch_first ? Shape{batch, directions, hidden_size} : Shape{directions, batch, hidden_size};
  checked_shape(c, kInitialH, state);
  checked_shape(c, kInitialC, state);
  c.set_shape(0,
              batch_first ? Shape{batch, steps, directions, hidden_size} : concatenate(Shape{steps}, state));
  c.set_shape(1, state);
  c.set_shape(2, state);
}

Operators recurrent_operators() { return kRecurrentOperators; }

}  // namespace nnferry
