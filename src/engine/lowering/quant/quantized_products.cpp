// Convolutions and matrix products of quantized values: the operators for them, and the float operators
// between DequantizeLinear nodes.
#include <algorithm>

#include "engine/lowering/quant/integer_layer.h"
#include "engine/lowering/quant/quant_params.h"
#include "ops/math/matrix.h"

namespace nnferry::engine {
namespace {

using runtime::MultiplyIntegers;

// The operands of one product, however the model states them. What is null or empty is left out.
struct QuantizedProduct {
  const Value* input;
  const Value* input_scale = nullptr;  // it multiplies the sums
  const Value* input_zero_point = nullptr;
  // If set, those two may have a value for each filter. It is the axis of the result along which they lie.
  std::optional<int64_t> input_axis;
  StoredIntegers stored;
  std::optional<IntegerLayer> layer;     // none if the weights are computed in the run
  const Value* weight_scales = nullptr;  // if they are not constant, or else:
  std::optional<Tensor> constant_scales;
  std::optional<Tensor> float_bias;
  const Value* output_scale = nullptr;
  const Value* output_zero_point = nullptr;

  std::optional<Decline> check_parameters(const StageBuilder& stage) const {
    const Ints& result = stage.result_shape();
    const int64_t rank = std::ssize(result);
    const int64_t filter_axis = channel_axis(rank, layout());
    const bool follows_filters = input_axis && rank > 0 && normalize_axis(*input_axis, rank) == filter_axis;
    for (const Value* value :
         {input_scale, input_zero_point, weight_scales, output_scale, output_zero_point}) {
      if (!value || element_count(stage.shape(value)) == 1) continue;
      const bool may_vary =
          value == input_scale || (value == input_zero_point && layer && layer->filters().is_depthwise());
      if (!may_vary || !follows_filters || stage.shape(value) != Ints{result[filter_axis]})
        return decline("shape {} is not supported for the input {}", stage.shape(value), value);
    }
    for (const Value* scale : {input_scale, weight_scales, output_scale}) {
      if (scale && stage.dtype(scale) != DType::kFloat)
        return decline("a {} scale is not supported", stage.dtype(scale));
    }
    return std::nullopt;
  }

  Layout layout() const { return layer ? layer->layout() : Layout::kPlain; }

  BindResult operator()(StageBuilder& stage) const {
    if (const auto why = check_parameters(stage)) return *why;
    const DType type = stage.dtype(stage.result());
    if (output_scale ? check_byte_type(type).has_value() : type != DType::kFloat && type != DType::kInt32)
      return unsupported_type(type);
    OrDecline<runtime::Step> step =
        layer ? layer->step(stage, input)
              : integer_batch_step(stage, input, stored.weights, stored.zero_points);
    if (!step) return step.why();
    MultiplyIntegers& kernel = *step->kernel.as<MultiplyIntegers>();
    set_parameter(stage, *step, MultiplyIntegers::kInputZeroPoints, input_zero_point);
    set_parameter(stage, *step, MultiplyIntegers::kInputScales, input_scale);
    set_parameter(stage, *step, MultiplyIntegers::kWeightScales, weight_scales);
    if (constant_scales) {
      step->reads[MultiplyIntegers::kWeightScales] = stage.constant(*constant_scales);
      kernel.is_per_filter[MultiplyIntegers::kWeightScales] = constant_scales->size() > 1;
    }
    if (float_bias) step->epilogue.shift = stage.constant(*float_bias);
    if (type == DType::kFloat) kernel.product.result = kernels::IntegerProduct::Result::kFloats;
    if (output_scale) quantize_results(stage, *step, output_scale, output_zero_point);
    add_integer_step(stage, std::move(*step), layout());
    return kBound;
  }

  // Packs the weights if they are constant, and takes the scales that are.
  std::optional<Decline> prepare_weights(const std::optional<Conv>& conv, const Context& context) {
    const Fact weights = context.fact_of(stored.weights);
    const bool is_batch = !weights.constant || weights.constant->rank() > 2;
    if (is_batch && !conv && !stored.filters_first && !stored.bias) return std::nullopt;
    OrDecline<IntegerLayer> packed = IntegerLayer::of(stored, conv, context);
    if (!packed) return packed.why();
    layer = std::move(*packed);
    if (!context.find_floats(weight_scales)) return std::nullopt;
    if (auto why = check_per_filter(weight_scales, context, layer->filters().all_filters())) return why;
    constant_scales = *context.find_floats(std::exchange(weight_scales, nullptr));
    return std::nullopt;
  }

  Lowering lowering(std::vector<const Node*> folded) const {
    std::vector<const Value*> operands = {input,         input_scale,  input_zero_point,
                                          weight_scales, output_scale, output_zero_point};
    if (!layer) operands.push_back(stored.weights);
    std::erase(operands, nullptr);
    return {.operands = operands, .bind = *this, .folded = std::move(folded), .any_type = true};
  }
};

std::optional<Conv> conv_of(const Operands& op, size_t weights) {
  const bool convolves = op.node().op_type.find("Conv") != std::string::npos;
  return convolves ? std::optional(Conv::read_with_weights_at(op, weights)) : std::nullopt;
}

// QLinearConv, QLinearMatMul and QGemm.
OrDecline<Lowering> lower_linear_product(const Operands& op, const Context& context) {
  const Node& node = op.node();
  const bool is_gemm = node.op_type == "QGemm";
  if (is_gemm && (op.flag("transA") || op.real("alpha") != 1))
    return decline("'transA' and 'alpha' are not supported");
  const std::optional<Conv> conv = conv_of(op, 3);
  QuantizedProduct product{.input = node.input(0),
                           .input_scale = node.input(1),
                           .input_zero_point = node.input(2),
                           .stored = {node.input(3), conv || (is_gemm && op.flag("transB")), node.input(5),
                                      node.input(is_gemm ? 6 : 8)},
                           .weight_scales = node.input(4),
                           .output_scale = node.input(is_gemm ? 7 : 6),
                           .output_zero_point = node.input(is_gemm ? 8 : 7)};
  if (const auto why = product.prepare_weights(conv, context)) return *why;
  return product.lowering({});
}

// The other factor of a Mul of the sums, if it may be their scale. Dynamic quantization computes that from
// its own scale and that of the weights.
const Value* scale_of_sums(const Node* mul, const Value* sums, const Context& context) {
  if (!mul || !mul->is("Mul")) return nullptr;
  const Value* other = mul->input(mul->input(0) == sums ? 1 : 0);
  const auto is_vector = [&](const Value* value) {
    const Fact fact = context.fact_of(value);
    return fact.constant && fact.constant->rank() <= 1;
  };
  const Node* producer = other ? other->producer() : nullptr;
  const bool fits = is_vector(other) ||
                    (producer && producer->is("Mul") && std::ranges::any_of(producer->inputs(), is_vector));
  return fits ? other : nullptr;
}

// ConvInteger and MatMulInteger, with a Cast to float and a scale if those follow.
OrDecline<Lowering> lower_integer_product(const Operands& op, const Context& context) {
  const Node& node = op.node();
  const std::optional<Conv> conv = conv_of(op, 1);
  QuantizedProduct product{.input = node.input(0),
                           .input_zero_point = node.input(2),
                           .stored = {node.input(1), conv.has_value(), node.input(3)}};
  if (const auto why = product.prepare_weights(conv, context)) return *why;
  const Node* cast = context.unclaimed_user(node.output());
  if (!cast || !cast->is("Cast") ||
      dtype_from_code(context.operands_of(*cast).integer("to")) != DType::kFloat)
    return product.lowering({});
  const Node* mul = context.unclaimed_user(cast->output());
  product.input_scale = scale_of_sums(mul, cast->output(), context);
  if (!product.input_scale) return product.lowering({cast});
  product.input_axis = -1;
  Lowering lowering = product.lowering({cast, mul});
  lowering.bind = [=](StageBuilder& stage) -> BindResult {
    if (stage.shape(cast->output()) != stage.result_shape()) return not_applicable();
    return product(stage);
  };
  return lowering;
}

// The DequantizeLinear of a constant, and whether Transpose nodes after it swap the axes of that matrix.
std::pair<const Node*, bool> dequantized_constant(const Value* value, const Context& context) {
  bool is_transposed = false;
  while (context.find_deferred(value) && value->producer()->is("Transpose")) {
    const Ints order = context.operands_of(*value->producer()).integers("perm");
    if (context.find_deferred(value)->shape.size() != 2 || !(order.empty() || order == Ints{1, 0})) return {};
    is_transposed = !is_transposed;
    value = value->producer()->input(0);
  }
  const Node* node = context.contains(value) ? value->producer() : nullptr;
  const bool fits =
      is_dequantize(node) && context.find(node->input(0)) && context.find_floats(node->input(1));
  return {fits && context.operands_of(*node).integer("block_size", 0) == 0 ? node : nullptr, is_transposed};
}

// The integers behind a bias, if they have the scale of the sums.
const Value* integer_bias(const Value* bias, const QuantizedProduct& product, int64_t filters,
                          const Context& context) {
  const Node* node = dequantized_constant(bias, context).first;
  const Tensor* input_scale = context.find_floats(product.input_scale);
  if (!node || !input_scale || input_scale->size() != 1) return nullptr;
  const Tensor& integers = context.find(node->input(0))->tensor();
  if (integers.dtype() != DType::kInt32 || integers.shape() != Ints{filters}) return nullptr;
  if (check_per_filter(product.weight_scales, context, filters) ||
      check_per_filter(node->input(2), context, filters))
    return nullptr;
  if (node->input(2) && std::ranges::any_of(context.find(node->input(2))->tensor().ints(), std::identity()))
    return nullptr;
  const Elements<float> scales = context.find_floats(node->input(1))->as<float>();
  const Elements<float> weight_scales = context.find_floats(product.weight_scales)->as<float>();
  const auto factor = input_scale->item<float>();
  for (int64_t filter = 0; filter < filters; ++filter) {
    if (scales[filter % scales.size()] != factor * weight_scales[filter % weight_scales.size()])
      return nullptr;
  }
  return node->input(0);
}

// False unless the weights are dequantized, with parameters that do not vary along the sums.
bool read_dequantized_weights(const Node& node, QuantizedProduct& product, const Context& context) {
  const auto [weights, is_transposed] = dequantized_constant(node.input(1), context);
  if (!weights || (is_transposed && node.is("Conv"))) return false;
  const Tensor& integers = context.find(weights->input(0))->tensor();
  if (integers.size() == 0 || (node.is("Conv") ? integers.rank() < 3 : integers.rank() != 2)) return false;
  product.stored = {weights->input(0), product.stored.filters_first != is_transposed, weights->input(2)};
  product.weight_scales = weights->input(1);
  const int64_t filter_axis = product.stored.filters_first ? 0 : 1;
  if (context.find_floats(product.weight_scales)->size() > 1 &&
      normalize_axis(context.operands_of(*weights).integer("axis", 1), integers.rank()) != filter_axis) {
    return false;
  }
  if (!node.input(2)) return true;
  const int64_t filters = integers.dim(filter_axis);
  const Tensor* bias = context.find_floats(node.input(2));
  if (!bias || bias->size() != filters || (bias->rank() > 0 && bias->dim(-1) != filters)) return false;
  product.stored.bias = integer_bias(node.input(2), product, filters, context);
  if (!product.stored.bias) product.float_bias = *bias;
  return true;
}

// Conv, Gemm or MatMul, both of whose factors are dequantized.
OrDecline<Lowering> lower_dequantized_product(const Operands& op, const Context& context) {
  const Node& node = op.node();
  const Node* input = fusable_dequantize(node.input(0), context);
  if (!input) return not_applicable();
  QuantizedProduct product{input->input(0), input->input(1), input->input(2)};
  if (const Node* right = fusable_dequantize(node.input(1), context); right && node.is("MatMul")) {
    product.stored = {right->input(0), false, right->input(2)};
    product.weight_scales = right->input(1);
    return product.lowering({input, right});
  }
  product.stored.filters_first = node.is("Conv");
  if (node.is("Gemm")) {
    const Gemm gemm = Gemm::read(op);
    if (gemm.transpose_a || gemm.alpha != 1 || (node.input(2) && gemm.beta != 1)) return not_applicable();
    product.stored.filters_first = gemm.transpose_b;
  }
  if (!read_dequantized_weights(node, product, context) || product.prepare_weights(conv_of(op, 1), context))
    return not_applicable();
  if (product.layer->filters().is_depthwise())
    product.input_axis = context.operands_of(*input).integer("axis", 1);
  return product.lowering({input});
}

// Integer scores are faster than the attention step, which computes in float, but all of them are stored. So
// that step keeps the sequences that are known to be long.
OrDecline<Lowering> lower_integer_scores(const Operands& op, const Context& context) {
  constexpr int64_t kMostKeys = 512;
  const Value* scores = op.node().output();
  const bool has_shape = scores && scores->fact.shape && !scores->fact.shape->empty();
  if (has_shape && scores->fact.shape->back().constant() > kMostKeys) return not_applicable();
  return lower_dequantized_product(op, context);
}

constexpr Rule kIntegerScoresPatterns[] = {{"MatMul", lower_integer_scores}};
constexpr Rule kQuantizedProductsRules[] = {
    {"ConvInteger", lower_integer_product},
    {"MatMulInteger", lower_integer_product},
    {"QGemm", lower_linear_product, kMicrosoftDomain},
    {"QLinearConv", lower_linear_product},
    {"QLinearMatMul", lower_linear_product},
};
constexpr Rule kQuantizedProductsPatterns[] = {
    {"Conv", lower_dequantized_product},
    {"Gemm", lower_dequantized_product},
    {"MatMul", lower_dequantized_product},
};

}  // namespace

Family integer_scores_family() { return {{}, kIntegerScoresPatterns}; }
Family quantized_products_family() { return {kQuantizedProductsRules, kQuantizedProductsPatterns}; }

}  // namespace nnferry::engine
