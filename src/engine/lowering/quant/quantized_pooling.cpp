// Pooling that reads bytes: com.microsoft's operators, means of dequantized values, and MaxPool.

#include <algorithm>

#include "engine/lowering/image_window.h"
#include "engine/lowering/quant/quant_params.h"
#include "ops/fused/channels_last.h"
#include "ops/nn/pool.h"
#include "runtime/steps/quant/quantized.h"

namespace nnferry::engine {
namespace {

struct ByteAverage {
  const Node* reader;            // has the bytes, their scale and their zero point as its first inputs
  std::optional<Window> window;  // none for global pooling
  bool counts_padding = false;
  const Node* writer = nullptr;  // has the result's scale at `output_scale`; null for floats
  size_t output_scale = 1;
  const Node* mean = nullptr;  // a ReduceMean, which must cover exactly the spatial axes
  bool channels_last = false;  // in the shapes too, and not only in memory

  bool means_images(const StageBuilder& stage, int64_t rank) const {
    Ints axes =
        normalize_axes(stage.parameters(*mean, [](const Operands& op) { return op.integers("axes"); }), rank);
    axes.insert(axes.end(), {0, 1});
    std::ranges::sort(axes);
    return axes == iota(rank) && stage.layout(reader->input(0)) == Layout::kChannelsLast;
  }

  BindResult operator()(StageBuilder& stage) const {
    const Value* x = reader->input(0);
    const Ints shape = channels_last ? to_channels_first(stage.shape(x)) : stage.shape(x);
    if (shape.size() < 3 || (mean && !means_images(stage, std::ssize(shape)))) return not_applicable();
    if (!writer && stage.dtype(stage.result()) != DType::kFloat) return not_applicable();
    const int64_t pixels = element_count(shape, 2, std::ssize(shape));
    const OrDecline<kernels::Window> image =
        window ? image_window(*window, shape)
               : kernels::Window{shape[0], {}, {.input = pixels, .taps = pixels}};
    if (!image) return image.why();
    const auto covers = [](const kernels::WindowAxis& axis) {
      return axis.taps == axis.input && axis.pad_begin == 0 && axis.pad_end == 0;
    };
    const bool global = covers(image->y) && covers(image->x);
    if (global && pixels > kernels::kMaxGlobalPixels)
      return decline("an image of {} pixels is above {}", pixels, kernels::kMaxGlobalPixels);
    ParamsReader params(stage);
    kernels::QuantizedAverage average{*image, shape[1], counts_padding, global, params.at(*reader, 1, x)};
    if (writer) average.output = params.at(*writer, output_scale, writer->output());
    average.adds_zero_point_first = writer == reader && !global;
    if (params.declined()) return *params.declined();
    const Layout layout = channels_last ? Layout::kPlain : Layout::kChannelsLast;
    stage.add({runtime::AverageQuantized{average},
               {stage.read(x, layout)},
               {stage.new_result(stage.result_shape().size() > 2 ? layout : Layout::kPlain)}});
    return kBound;
  }
};

OrDecline<Lowering> lower_linear_average(const Operands& op, const Context& /*context*/) {
  const Node* node = &op.node();
  ByteAverage average{.reader = node,
                      .counts_padding = op.flag("count_include_pad"),
                      .writer = node,
                      .output_scale = 3,
                      .channels_last = op.flag("channels_last")};
  if (node->op_type == "QLinearAveragePool") average.window = Window::read(op, op.integers("kernel_shape"));
  return Lowering{.operands = {node->input(0)}, .bind = average, .any_type = true};
}

// Whether each window has a tap inside the image, and none beyond the padding.
bool is_regular(const Window& window) {
  for (int64_t axis = 0; axis < window.spatial_rank(); ++axis) {
    const int64_t pad = std::max(window.pads[axis], window.pads[window.spatial_rank() + axis]);
    if (window.dilations[axis] != 1 || pad >= window.kernel[axis]) return false;
  }
  return !window.ceil_mode;
}

OrDecline<Lowering> lower_dequantized_average(const Operands& op, const Context& context) {
  const Node* pool = context.unclaimed_user(op.node().output());
  if (!pool || !fusable_dequantize(pool->input(0), context)) return not_applicable();
  ByteAverage average{&op.node()};
  if (pool->is("AveragePool")) {
    const Pool parameters = Pool::read(context.operands_of(*pool));
    if (!is_regular(parameters.window)) return not_applicable();
    average.window = parameters.window;
    average.counts_padding = parameters.count_include_pad;
  } else if (pool->is("ReduceMean")) {
    average.mean = pool;
  } else if (!pool->is("GlobalAveragePool")) {
    return not_applicable();
  }
  average.writer = fusable_quantize(pool->output(), context);
  Lowering lowering{.operands = {op.node().input(0)}, .bind = average, .folded = {pool}, .any_type = true};
  if (average.writer) lowering.folded.push_back(average.writer);
  return lowering;
}

OrDecline<Lowering> lower_byte_maximum(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const auto bind = [=, window = Pool::read(op).window](StageBuilder& stage) -> BindResult {
    if (check_byte_type(stage.dtype(x))) return not_applicable();
    const OrDecline<kernels::Window> image = image_window(window, stage.shape(x));
    if (!image) return image.why();
    stage.add({runtime::MaximizeQuantized{{*image, stage.shape(x)[1], stage.dtype(x) == DType::kInt8}},
               {stage.read(x, Layout::kChannelsLast)},
               {stage.new_result(Layout::kChannelsLast)}});
    return kBound;
  };
  return Lowering{.operands = {x}, .bind = bind, .any_type = true};
}

constexpr Rule kQuantizedPoolingRules[] = {
    {"DequantizeLinear", lower_dequantized_average},
    {"MaxPool", lower_byte_maximum},
    {"QLinearAveragePool", lower_linear_average, kMicrosoftDomain},
    {"QLinearGlobalAveragePool", lower_linear_average, kMicrosoftDomain},
};

}  // namespace

Family quantized_pooling_family() { return {kQuantizedPoolingRules}; }

}  // namespace nnferry::engine
