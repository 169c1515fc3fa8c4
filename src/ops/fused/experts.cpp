// ONNX Runtime's mixtures of experts, with float weights or quantized ones.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/budget.h"
#include "ops/core/contrib_ops.h"
#include "ops/fused/gate_functions.h"
#include "ops/nn/bias.h"
#include "ops/quant/bit_fields.h"
#include "ops/quant/quantization.h"
#include "ops/quant/weight_rows.h"
#include "ops/traits/cost.h"

namespace nnferry {
namespace {

// One of the linear layers, which has a matrix [n,k] for each expert. Older files declare it as [k,n] but
// store it alike, so its operands are checked by their numbers of elements.
struct ExpertLayer {
  static constexpr size_t kAbsent = SIZE_MAX;

  size_t weights;
  size_t bias;
  size_t scales;
  size_t zero_points;
  int64_t bits;  // 0 for floats

  // `number` is 1, 2 or 3.
  static ExpertLayer read(const Operands& op, int number) {
    const auto position = [&](std::string_view part) {
      const std::optional<int> found = op.node().schema->input_position(fmt::format("fc{}_{}", number, part));
      return found ? static_cast<size_t>(*found) : kAbsent;
    };
    ExpertLayer layer = {position("experts_weights"), position("experts_bias"), position("scales"),
                         position("zero_points"), 0};
    if (layer.scales == kAbsent || !op.has_input(layer.weights)) return layer;
    if (op.dtype(layer.weights) == DType::kFloat8E4M3FN || !op.has_input(layer.scales))
      unsupported("nnferry takes quantized experts only as integers with scales");
    const std::string own_bits = fmt::format("fc{}_expert_weight_bits", number);
    layer.bits = read_field_bits(op, op.has(own_bits) ? own_bits : "expert_weight_bits");
    return layer;
  }

  int64_t per_element() const { return bits == 0 ? 1 : 8 / bits; }

  void check(const Operands& op, int64_t experts, int64_t n, int64_t k) const {
    require(k % per_element() == 0, "rows of {} weights do not fill whole bytes", k);
    const int64_t rows = checked_multiply(experts, n);
    require_element_count(op, weights, checked_multiply(rows, k / per_element()));
    require_element_count(op, bias, rows);
    if (bits == 0) return;
    const std::optional<int64_t> blocks = op.rank(scales) == 3 ? op.shape(scales)[2].constant() : 1;
    if (!blocks) throw NotKnown{};
    require(*blocks > 0 && k % *blocks == 0, "rows of {} weights do not divide into {} blocks", k, *blocks);
    require_element_count(op, scales, checked_multiply(rows, *blocks));
    require_element_count(op, zero_points,
                          op.rank(scales) == 3 ? rows * ceil_div(*blocks, per_element())
                                               : experts * ceil_div(n, per_element()));
  }

  Tensor quantized_product(const Eval& c, const Tensor& x, int64_t expert, int64_t n) const {
    const int64_t k = x.dim(1);
    const bool has_blocks = c.input(scales).rank() == 3;
    const int64_t blocks = has_blocks ? c.input(scales).dim(2) : 1;
    const Elements<uint8_t> packed = c.input(weights).as<uint8_t>();
    const Elements<float> factors = take(c.input(scales), {n * blocks}, Ints{expert}, n * blocks).as<float>();
    const Elements<uint8_t> offsets =
        (c.has_input(zero_points) ? c.input(zero_points) : Tensor()).as<uint8_t>();
    const auto zero_point = [&](int64_t row, int64_t block) {
      if (offsets.empty()) return middle_of_range(bits);
      return has_blocks
                 ? bit_field(&offsets[(expert * n + row) * ceil_div(blocks, per_element())], block, bits)
                 : bit_field(&offsets[expert * ceil_div(n, per_element())], row, bits);
    };
    return product_with_rows(x, n, [&](int64_t row, float* values) {
      for (int64_t block = 0; block < blocks; ++block) {
        const int offset = zero_point(row, block);
        for (int64_t column = block * (k / blocks); column < (block + 1) * (k / blocks); ++column) {
          const int steps = bit_field(packed.data(), (expert * n + row) * k + column, bits) - offset;
          values[column] = static_cast<float>(steps) * factors[row * blocks + block];
        }
      }
    });
  }

  Tensor float_product(const Eval& c, const Tensor& x, int64_t expert, int64_t n) const {
    const int64_t k = x.dim(1);
    const Elements<float> matrix = take(c.input(weights), {n, k}, Ints{expert}, n * k).as<float>();
    return product_with_rows(x, n,
                             [&](int64_t row, float* values) { std::copy_n(&matrix[row * k], k, values); });
  }

  // From [tokens,k] to [tokens,n].
  Tensor apply(const Eval& c, const Tensor& x, int64_t expert, int64_t n) const {
    const Tensor y = bits == 0 ? float_product(c, x, expert, n) : quantized_product(c, x, expert, n);
    return c.has_input(bias) ? with_bias(y, take(c.input(bias), {n}, Ints{expert}, n)) : y;
  }
};

// The tokens that an expert gets, and its share in the output of each.
struct Assignment {
  Ints tokens;
  std::vector<double> shares;
};

// Each token passes through the `k` experts with the highest scores: second(activation(first(x))). Some
// activations also take a linear part, which comes from a third layer or from half of the first.
struct MixtureOfExperts {
  enum Input : size_t { kTokens, kScores, kRouterWeights = 14 };
  enum class Activation { kRelu, kGelu, kSilu, kIdentity, kSquaredRelu, kSwiglu, kGeglu };

  ExpertLayer first;
  ExpertLayer second;
  ExpertLayer third;
  int64_t chosen;
  bool normalizes;
  Activation activation;
  bool is_fused;        // the first layer gives both parts
  bool is_interleaved;  // otherwise, they are its halves
  double alpha;
  double beta;
  double limit;

  static MixtureOfExperts read(const Operands& op) {
    refuse_flags(op, {"use_sparse_mixer", "swiglu_limit_after_activation"});
    if (op.text("quant_type", "int") != "int") refuse_operands(op, {"quant_type"});
    if (op.integer("weights_prepacked", 0) == 1) refuse_operands(op, {"weights_prepacked"});
    const auto activation = op.choice<Activation>(
        "activation_type", {"relu", "gelu", "silu", "identity", "relu2", "swiglu", "geglu"});
    const ExpertLayer third = ExpertLayer::read(op, 3);
    const bool is_gated = activation == Activation::kSwiglu || activation == Activation::kGeglu;
    // Whatever the attribute says, ONNX Runtime's QMoE normalizes the shares that it computes from the
    // scores.
    const bool always_normalizes = op.node().op_type == "QMoE" && !op.has_input(kRouterWeights);
    return {.first = ExpertLayer::read(op, 1),
            .second = ExpertLayer::read(op, 2),
            .third = third,
            .chosen = op.integer("k"),
            .normalizes = always_normalizes || op.flag("normalize_routing_weights"),
            .activation = activation,
            .is_fused = is_gated && !op.has_input(third.weights),
            .is_interleaved = op.integer("swiglu_fusion") != 2,
            .alpha = op.real("activation_alpha"),
            .beta = op.real("activation_beta"),
            .limit = op.real("swiglu_limit", std::numeric_limits<double>::infinity())};
  }

  int64_t inner_size(const Ints& second_weights, int64_t hidden) const {
    return checked_multiply(element_count(second_weights, 1, 3), second.per_element()) / hidden;
  }

  void infer(Infer& c) const {
    const Shape& x = c.shape(kTokens);
    c.set_shape(0, x);
    require(x.size() == 2 || x.size() == 3, "the input has shape {}; it must have rank 2 or 3", to_string(x));
    const Shape scores =
        unify(c.shape_or_unknown(kScores, 2), {count_without_last(x), c.shape(second.weights, 3)[0]},
              "the shape of 'router_probs' and [tokens,experts]");
    if (c.has_input(kRouterWeights))
      unify(c.shape_or_unknown(kRouterWeights, 2), scores,
            "the shapes of 'router_weights' and 'router_probs'");
    const std::optional<Ints> stored = c.input(second.weights).sizes();
    const std::optional<int64_t> hidden = x.back().constant();
    if (!stored || !hidden) return;
    const int64_t experts = stored->front();
    require(chosen > 0 && chosen <= experts, "'k' is {}, but there are {} experts", chosen, experts);
    require(*hidden > 0 && inner_size(*stored, *hidden) > 0, "the experts are empty");
    const int64_t inner = inner_size(*stored, *hidden);
    first.check(c, experts, is_fused ? checked_multiply(2, inner) : inner, *hidden);
    second.check(c, experts, *hidden, inner);
    third.check(c, experts, inner, *hidden);
  }

  std::vector<Assignment> route(const Eval& c) const {
    const int64_t experts = c.input(kScores).dim(1);
    const bool has_weights = c.has_input(kRouterWeights);
    const Elements<double> scores = c.input(kScores).as<double>();
    const Elements<double> weights = c.input(has_weights ? kRouterWeights : kScores).as<double>();
    std::vector<Assignment> assignments(experts);
    for (int64_t token = 0; token < c.input(kScores).dim(0); ++token) {
      const auto score = [&](int64_t expert) {
        const double value = scores[token * experts + expert];
        return std::isnan(value) ? std::numeric_limits<double>::infinity() : value;
      };
      Ints order = iota(experts);
      std::ranges::stable_sort(order, std::greater(), score);
      std::vector<double> shares;
      for (const int64_t expert : order) {
        const double weight = weights[token * experts + expert];
        shares.push_back(has_weights ? weight : std::exp(weight - score(order.front())));
      }
      const double total =
          std::accumulate(shares.begin(), shares.begin() + (normalizes ? chosen : experts), 0.0);
      for (int64_t place = 0; place < chosen; ++place) {
        assignments[order[place]].tokens.push_back(token);
        assignments[order[place]].shares.push_back(shares[place] / (has_weights && !normalizes ? 1 : total));
      }
    }
    return assignments;
  }

  double activated(double x, double linear) const {
    switch (activation) {
      case Activation::kRelu:
        return std::max(x, 0.0) * linear;
      case Activation::kSquaredRelu:
        return std::max(x, 0.0) * x * linear;
      case Activation::kGelu:
      case Activation::kGeglu:
        return gate::tanh_gelu(x) * linear;
      case Activation::kSilu:
        return gate::silu(x) * linear;
      case Activation::kSwiglu:
        x = std::min(x, limit);
        return x * gate::sigmoid(alpha * x) * (std::max(std::min(linear, limit), -limit) + beta);
      case Activation::kIdentity:
        break;
    }
    return x * linear;
  }

  Tensor run_expert(const Eval& c, const Tensor& x, int64_t expert) const {
    const int64_t inner = inner_size(c.input(second.weights).shape(), x.dim(1));
    Tensor gates = first.apply(c, x, expert, is_fused ? 2 * inner : inner);
    Tensor linear = c.has_input(third.weights) ? third.apply(c, x, expert, inner) : Tensor::scalar(1.0);
    if (is_fused) {
      const Ints strides = {2 * inner, is_interleaved ? 2 : 1};
      linear = strided_copy(gates, {x.dim(0), inner}, strides, is_interleaved ? 1 : inner);
      gates = strided_copy(gates, {x.dim(0), inner}, strides);
    }
    const Tensor hidden = combine_wide(gates, linear, std::bind_front(&MixtureOfExperts::activated, this));
    return second.apply(c, hidden, expert, x.dim(1));
  }

  void eval(Eval& c) const {
    const int64_t width = c.input(kTokens).dim(-1);
    const Tensor x = c.input(kTokens).reshaped({c.input(kScores).dim(0), width});
    const std::vector<Assignment> assignments = route(c);
    std::vector<double> y(x.size());
    for (int64_t expert = 0; expert < std::ssize(assignments); ++expert) {
      const auto& [tokens, shares] = assignments[expert];
      if (tokens.empty()) continue;
      const Elements<double> own = run_expert(c, take_along(x, 0, tokens), expert).as<double>();
      for (size_t i = 0; i < own.size(); ++i)
        y[tokens[i / width] * width + i % width] += shares[i / width] * own[i];
    }
    c.set(0, std::move(y));
  }
};

// Each token uses the layers of `k` experts.
Dim experts_cost(const Operands& op) {
  Dim weights = 0;
  for (const int number : {1, 2, 3}) {
    const ExpertLayer layer = ExpertLayer::read(op, number);
    if (op.has_input(layer.weights))
      weights += count_without_first(op.shape(layer.weights)) * layer.per_element();
  }
  return count_without_last(op.shape(0)) * op.integer("k") * weights;
}

constexpr Operator kExpertsOperators[] = {
    define<MixtureOfExperts::read>("MoE", kMicrosoft, OpClass::kDiscontinuous, experts_cost),
    define<MixtureOfExperts::read>("QMoE", kMicrosoft, OpClass::kDiscontinuous, OpClass::kQuantized,
                                   experts_cost),
};

}  // namespace

Operators experts_operators() { return kExpertsOperators; }

}  // namespace nnferry
