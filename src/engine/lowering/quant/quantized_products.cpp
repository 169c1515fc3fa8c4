// Convolutions and matrix products of quantized values, with constant weights.
#include <algorithm>
#include <cstdlib>

#include "engine/lowering/image_window.h"
#include "engine/lowering/quant/quant_params.h"
#include "ops/nn/conv.h"
#include "runtime/steps/quant/quantized.h"

namespace nnferry::engine {
namespace {

using kernels::QuantizedProduct;
using Result = QuantizedProduct::Result;

constexpr size_t kAbsent = SIZE_MAX;

// The positions of an operator's inputs. The quantized data is always input 0.
struct Positions {
  size_t zero_point;
  size_t weights;
  size_t weight_zero_point;
  size_t scale = kAbsent;
  size_t weight_scale = kAbsent;
  size_t output_scale = kAbsent;
  size_t bias = kAbsent;
};
constexpr Positions kInteger = {2, 1, 3};
constexpr Positions kLinear = {2, 3, 5, 1, 4, 6, 8};

// Declines unless the input is omitted, or is a constant with one value or with `count` values.
std::optional<Decline> check_parameter(const Value* value, const Constants& constants, int64_t count) {
  if (!value) return std::nullopt;
  const Datum* datum = constants.find(value);
  if (!datum) return not_constant(value);
  const Tensor& tensor = datum->tensor();
  if (tensor.size() == 1 || tensor.shape() == Ints{count}) return std::nullopt;
  return decline("shape {} is not supported for the input {}", tensor.shape(), value);
}

// One value for each filter, from a parameter that has been checked. Zeros if it is omitted.
template <class T>
std::vector<T> per_filter(const Value* value, const Constants& constants, int64_t filters) {
  if (!value) return std::vector<T>(filters);
  const Tensor& tensor = constants.find(value)->tensor();
  return tensor.size() == 1 ? std::vector<T>(filters, tensor.item<T>()) : tensor.as<T>().copy();
}

OrDecline<Tensor> constant_weights(const Value* value, const Constants& constants) {
  const Datum* datum = constants.find(value);
  if (!datum) return not_constant(value);
  if (datum->tensor().size() == 0) return decline("{} is empty", value);
  if (const auto why = check_byte_type(datum->dtype())) return *why;
  return datum->tensor();
}

struct QuantizedLayer {
  const Node* node;
  Positions at;
  std::optional<Window> window;  // none for a matrix product
  QuantizedProduct product;
  Weights packed;
  Weights ratios;                 // of the scale of the sums to that of the output
  const Value* scales = nullptr;  // what multiplies float results

  std::optional<Decline> check_parameters(const Constants& constants) const {
    const int64_t filters = product.groups * product.filters;
    for (const size_t position : {at.weight_zero_point, at.weight_scale, at.bias}) {
      if (auto why = check_parameter(node->input(position), constants, filters)) return why;
    }
    for (const size_t position : {at.scale, at.output_scale}) {
      if (auto why = check_parameter(node->input(position), constants, 1)) return why;
    }
    for (const int64_t term : per_filter<int32_t>(node->input(at.bias), constants, filters)) {
      if (std::abs(term) + product.depth() * kernels::kMaxByteProduct > INT32_MAX)
        return decline("a sum of {} products and a bias of {} may overflow int32", product.depth(), term);
    }
    return std::nullopt;
  }

  void pack(const Tensor& weights, const Constants& constants) {
    const int64_t filters = product.groups * product.filters;
    std::vector<int32_t> zero_points =
        per_filter<int32_t>(node->input(at.weight_zero_point), constants, filters);
    const std::vector<int32_t> bias = per_filter<int32_t>(node->input(at.bias), constants, filters);
    std::vector<int8_t> bytes(weights.bytes().begin(), weights.bytes().end());
    if (weights.dtype() == DType::kUint8) {
      for (int8_t& byte : bytes) byte ^= INT8_MIN;
      for (int32_t& zero_point : zero_points) zero_point += INT8_MIN;
    }
    product.weights_have_zero_points = std::ranges::count(zero_points, 0) < filters;
    auto words = runtime::new_weights(product.packed_size());
    kernels::pack_quantized(product,
                            {bytes.data(), window ? product.depth() : 1,
                             window ? product.window.taps() : filters, zero_points.data(), bias.data()},
                            words->data());
    packed = words;
  }

  void combine_scales(const Constants& constants) {
    const auto one = [&](size_t position) {
      return per_filter<float>(node->input(position), constants, 1)[0];
    };
    const float input = one(at.scale);
    const float output = one(at.output_scale);
    std::vector<double> values;
    for (const float weight :
         per_filter<float>(node->input(at.weight_scale), constants, product.groups * product.filters)) {
      values.push_back(input * weight / output);
    }
    ratios = weights_of(values, std::ssize(values));
    product.result = Result::kQuantized;
  }

  BindResult operator()(StageBuilder& stage) const {
    const Value* x = node->input(0);
    const Value* zero_point = node->input(at.zero_point);
    if (zero_point && element_count(stage.shape(zero_point)) != 1)
      return decline("only one zero point is supported, but {} has shape {}", zero_point,
                     stage.shape(zero_point));
    if (scales && (stage.shape(scales) != Ints{product.filters} || stage.dtype(scales) != DType::kFloat))
      return not_applicable();
    const OrDecline<kernels::Window> image =
        window ? image_window(*window, stage.shape(x))
               : kernels::Window::over_rows(element_count(stage.shape(x)) / product.channels);
    if (!image) return image.why();
    QuantizedProduct op = product;
    op.window = *image;
    if (const auto why = check_byte_type(stage.dtype(x))) return *why;
    op.input = unit_params(stage.dtype(x));
    ParamsReader params(stage);
    if (ratios) op.output = params.at(*node, at.output_scale, node->output());
    if (params.declined()) return *params.declined();

    const Layout layout = window ? Layout::kChannelsLast : Layout::kPlain;
    stage.add({.kernel = runtime::MultiplyQuantized{op},
               .reads = {stage.read(x, layout), stage.constant(packed), stage.read_if_given(zero_point)},
               .writes = {stage.new_result(layout)},
               .epilogue = {.scale = scales ? stage.read(scales) : stage.constant(ratios)},
               .task_scratch = op.scratch_bytes()});
    return kBound;
  }
};

// The Mul after a matrix product, if its other factor may be a scale for each column. Dynamic quantization
// computes those from a constant of that shape.
const Value* column_scales(const Node& mul, const Value* sums, const Context& context, int64_t filters) {
  if (!mul.is("Mul")) return nullptr;
  const Value* other = mul.input(mul.input(0) == sums ? 1 : 0);
  const auto is_row = [&](const Value* value) {
    const Tensor* tensor = context.find_floats(value);
    return tensor && tensor->shape() == Ints{filters};
  };
  const Node* producer = other ? other->producer() : nullptr;
  const bool fits = is_row(other) || (producer && std::ranges::any_of(producer->inputs(), is_row));
  return fits ? other : nullptr;
}

// Fuses a following Cast to float. The kernel then writes floats, and can apply an epilogue to them.
void fold_cast(QuantizedLayer& layer, Lowering& lowering, const Context& context) {
  const Node* cast = context.unclaimed_user(layer.node->output());
  if (!cast || !cast->is("Cast")) return;
  if (dtype_from_code(context.operands_of(*cast).integer("to")) != DType::kFloat) return;
  layer.product.result = Result::kFloats;
  lowering.folded.push_back(cast);
  const Node* mul = layer.window ? nullptr : context.unclaimed_user(cast->output());
  layer.scales = mul ? column_scales(*mul, cast->output(), context, layer.product.filters) : nullptr;
  if (!layer.scales) return;
  lowering.folded.push_back(mul);
  lowering.operands.push_back(layer.scales);
}

OrDecline<Lowering> lowering_of(QuantizedLayer layer, const Tensor& weights, const Context& context) {
  if (const auto why = layer.check_parameters(context)) return *why;
  Lowering lowering{.operands = {layer.node->input(0)}, .any_type = true};
  if (const Value* zero_point = layer.node->input(layer.at.zero_point))
    lowering.operands.push_back(zero_point);
  layer.pack(weights, context);
  if (layer.at.scale == kAbsent) {
    fold_cast(layer, lowering, context);
  } else {
    layer.combine_scales(context);
  }
  lowering.bind = std::move(layer);
  return lowering;
}

template <const Positions& kAt>
OrDecline<Lowering> lower_quantized_conv(const Operands& op, const Context& context) {
  const OrDecline<Tensor> found = constant_weights(op.node().input(kAt.weights), context);
  if (!found) return found.why();
  const Tensor& weights = *found;
  const Conv conv = Conv::read_with_weights_at(op, kAt.weights);
  if (conv.window.spatial_rank() > 2)
    return decline("{} spatial axes are not supported", conv.window.spatial_rank());
  if (const auto why = check_groups(weights, conv.groups)) return *why;
  const QuantizedProduct product{.window = {.x = {.taps = element_count(weights.shape(), 2, weights.rank())}},
                                 .groups = conv.groups,
                                 .channels = weights.dim(1),
                                 .filters = weights.dim(0) / conv.groups};
  return lowering_of({&op.node(), kAt, conv.window, product}, weights, context);
}

template <const Positions& kAt>
OrDecline<Lowering> lower_quantized_matmul(const Operands& op, const Context& context) {
  const OrDecline<Tensor> found = constant_weights(op.node().input(kAt.weights), context);
  if (!found) return found.why();
  const Tensor& weights = *found;
  if (weights.rank() != 2) return decline("weights of rank {} are not supported", weights.rank());
  const QuantizedProduct product{.channels = weights.dim(0), .filters = weights.dim(1)};
  return lowering_of({&op.node(), kAt, std::nullopt, product}, weights, context);
}

constexpr Rule kQuantizedProductsRules[] = {
    {"ConvInteger", lower_quantized_conv<kInteger>},
    {"MatMulInteger", lower_quantized_matmul<kInteger>},
    {"QLinearConv", lower_quantized_conv<kLinear>},
    {"QLinearMatMul", lower_quantized_matmul<kLinear>},
};

}  // namespace

Family quantized_products_family() { return {kQuantizedProductsRules}; }

}  // namespace nnferry::engine
