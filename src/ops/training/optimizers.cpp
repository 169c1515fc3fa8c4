// One step of Adagrad, Adam or Momentum. After the rate and the step count, the inputs are all weights, then
// all gradients, then all of each state. The outputs are the new weights and states.
#include <array>
#include <cmath>

#include "ops/core/operator.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

struct Progress {
  double rate;
  double step;
};

struct Adagrad {
  using State = std::array<double, 1>;
  double decay_factor;
  double epsilon;

  static Adagrad read(const Operands& op) { return {op.real("decay_factor"), op.real("epsilon")}; }

  double update(double weight, double gradient, State& state, Progress at) const {
    auto& [squares] = state;
    squares += gradient * gradient;
    return weight - at.rate / (1 + at.step * decay_factor) * gradient / (std::sqrt(squares) + epsilon);
  }
};

struct Adam {
  using State = std::array<double, 2>;
  double alpha;
  double beta;
  double epsilon;
  double shrinkage;

  static Adam read(const Operands& op) {
    return {op.real("alpha"), op.real("beta"), op.real("epsilon"), op.real("norm_coefficient_post")};
  }

  double update(double weight, double gradient, State& state, Progress at) const {
    auto& [mean, mean_square] = state;
    mean = alpha * mean + (1 - alpha) * gradient;
    mean_square = beta * mean_square + (1 - beta) * gradient * gradient;
    const double correction =
        at.step > 0 ? std::sqrt(1 - std::pow(beta, at.step)) / (1 - std::pow(alpha, at.step)) : 1;
    return (1 - shrinkage) * (weight - at.rate * correction * mean / (std::sqrt(mean_square) + epsilon));
  }
};

struct Momentum {
  using State = std::array<double, 1>;
  enum class Mode { kStandard, kNesterov };
  double alpha;
  double beta;
  Mode mode;

  static Momentum read(const Operands& op) {
    return {op.real("alpha"), op.real("beta"), op.choice<Mode>("mode", {"standard", "nesterov"})};
  }

  double update(double weight, double gradient, State& state, Progress at) const {
    auto& [velocity] = state;
    velocity = alpha * velocity + (at.step > 0 ? beta : 1) * gradient;
    return weight - at.rate * (mode == Mode::kNesterov ? gradient + alpha * velocity : velocity);
  }
};

template <class Rule>
struct Optimizer {
  static constexpr size_t kStates = std::tuple_size_v<typename Rule::State>;
  Rule rule;
  double norm_coefficient;
  size_t count;  // of weights

  static Optimizer read(const Operands& op) {
    const size_t count = op.output_count() / (1 + kStates);
    require(op.output_count() == count * (1 + kStates) && op.input_count() == 2 + count * (2 + kStates),
            "after 'R' and 'T', each weight needs {} inputs and {} outputs", 2 + kStates, 1 + kStates);
    return {Rule::read(op), op.real("norm_coefficient"), count};
  }

  size_t weight_input(size_t i) const { return 2 + i; }
  size_t gradient_input(size_t i) const { return 2 + count + i; }
  size_t state_input(size_t i, size_t state) const { return 2 + (2 + state) * count + i; }
  size_t state_output(size_t i, size_t state) const { return (1 + state) * count + i; }

  void infer(Infer& c) const {
    for (size_t i = 0; i < count; ++i) {
      c.set_dtype(i, c.dtype(weight_input(i)));
      for (size_t s = 0; s < kStates; ++s) c.set_dtype(state_output(i, s), c.dtype(state_input(i, s)));
    }
    for (size_t i = 0; i < count; ++i) {
      const Shape updated = broadcast(c.shape(weight_input(i)), c.shape(gradient_input(i)));
      Shape shape = broadcast(updated, c.shape(state_input(i, 0)));
      for (size_t s = 1; s < kStates; ++s) {
        shape = unify(shape, broadcast(updated, c.shape(state_input(i, s))), "the shapes of the states");
      }
      c.set_shape(i, shape);
      for (size_t s = 0; s < kStates; ++s) c.set_shape(state_output(i, s), shape);
    }
  }

  void eval(Eval& c) const {
    const Progress progress = {c.input(0).item<double>(), c.input(1).item<double>()};
    for (size_t i = 0; i < count; ++i) {
      const Ints shape = c.output_shape(i);
      const auto values = [&](size_t input) {
        return broadcast_to(c.input(input), shape).as<double>().copy();
      };
      std::vector<double> weights = values(weight_input(i));
      const std::vector<double> gradients = values(gradient_input(i));
      std::array<std::vector<double>, kStates> states;
      for (size_t s = 0; s < kStates; ++s) states[s] = values(state_input(i, s));

      for (size_t k = 0; k < weights.size(); ++k) {
        typename Rule::State state;
        for (size_t s = 0; s < kStates; ++s) state[s] = states[s][k];
        weights[k] = rule.update(weights[k], gradients[k] + norm_coefficient * weights[k], state, progress);
        for (size_t s = 0; s < kStates; ++s) states[s][k] = state[s];
      }
      c.set(i, std::move(weights));
      for (size_t s = 0; s < kStates; ++s) c.set(state_output(i, s), std::move(states[s]));
    }
  }
};

constexpr Traits kTraining = {.domain = "ai.onnx.preview.training"};

constexpr Operator kOptimizersOperators[] = {
    define<Optimizer<Adagrad>::read>("Adagrad", kTraining),
    define<Optimizer<Adam>::read>("Adam", kTraining),
    define<Optimizer<Momentum>::read>("Momentum", kTraining),
};

}  // namespace

Operators optimizers_operators() { return kOptimizersOperators; }

}  // namespace nnferry
