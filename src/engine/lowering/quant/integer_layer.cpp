#include "engine/lowering/quant/integer_layer.h"

#include <algorithm>

#include "base/files/mapped_file.h"
#include "engine/lowering/image_window.h"
#include "engine/lowering/quant/quant_params.h"
#include "engine/lowering/strided.h"
#include "kernels/integer/capped_pairs.h"
#include "kernels/integer/integer_winograd.h"

namespace nnferry::engine {
namespace {

using kernels::IntegerFilters;
using kernels::IntegerProduct;
using runtime::MultiplyIntegers;

// One value for each filter, from a parameter that has been checked. Zeros if it is omitted.
std::vector<int32_t> per_filter(const std::optional<Tensor>& tensor, int64_t filters) {
  if (tensor && tensor->size() == filters) return tensor->as<int32_t>().copy();
  return std::vector<int32_t>(filters, tensor ? tensor->item<int32_t>() : 0);
}

// The depthwise kernel holds all pixels under a few windows at once.
bool suits_depthwise_kernel(const Window& window) {
  constexpr int64_t kWidest = 1024;
  constexpr int64_t kLongestStride = 16;
  return window.dilations.back() <= kWidest / window.kernel.back() && window.strides.back() <= kLongestStride;
}

// How many neighbouring groups are treated as one, so that their filters fill a vector.
int64_t groups_to_join(const IntegerFilters& filters) {
  int64_t count = std::max<int64_t>(kernels::kFloatsPerCacheLine / filters.filters, 1);
  while (count > 1 &&
         (filters.groups % count != 0 || check_sum_fits(count * filters.channels * filters.taps)))
    --count;
  return count;
}

kernels::IntegerWeights source_of(const Tensor& weights, const IntegerFilters& filters, bool filters_first) {
  return {.data = reinterpret_cast<const uint8_t*>(weights.raw().data()),
          .is_signed = weights.dtype() == DType::kInt8,
          .filter_stride = filters_first ? filters.channels * filters.taps : 1,
          .channel_stride = filters_first ? filters.taps : filters.filters};
}

bool keeps_pixels(const Window& window) {
  return element_count(window.kernel) == 1 && std::ranges::max(window.strides) == 1 &&
         std::ranges::max(window.pads) == 0;
}

bool is_plain_3x3(const Window& window) {
  return window.kernel == Ints{3, 3} && window.strides == Ints{1, 1} && window.dilations == Ints{1, 1};
}

// Looks at the weights, for the kernels that need them to be small.
void choose_method(IntegerFilters& filters, const kernels::IntegerWeights& weights,
                   const std::optional<Conv>& conv) {
  filters.takes_winograd = conv && is_plain_3x3(conv->window) && suits_integer_winograd(filters, weights);
  if (may_cap_pairs(filters))
    filters.excess_weights = count_excess_weights(filters, weights, !conv || keeps_pixels(conv->window));
}

struct IntegerPacker {
  IntegerFilters filters;
  int64_t joined;  // groups of the model in each of `filters`
  bool filters_first;
  Tensor weights;
  std::optional<Tensor> zero_points;
  std::optional<Tensor> bias;

  // A filter has its zero point for the channels of the other groups.
  std::vector<uint8_t> join_groups(const uint8_t* data, const std::vector<int32_t>& zeros) const {
    const int64_t depth = filters.channels * filters.taps;
    const int64_t own_depth = depth / joined;
    std::vector<uint8_t> wide(affordable<uint8_t>(filters.all_filters() * depth));
    for (int64_t filter = 0; filter < filters.all_filters(); ++filter) {
      uint8_t* row = wide.data() + filter * depth;
      std::fill_n(row, depth, static_cast<uint8_t>(zeros[filter]));
      const int64_t group = filter / (filters.filters / joined) % joined;
      std::copy_n(data + filter * own_depth, own_depth, row + group * own_depth);
    }
    return wide;
  }

  Weights operator()(WeightPool& pool) const {
    const std::vector<int32_t> zeros = per_filter(zero_points, filters.all_filters());
    const std::vector<int32_t> terms = per_filter(bias, filters.all_filters());
    kernels::IntegerWeights source = source_of(weights, filters, filters_first);
    const std::vector<uint8_t> wide = joined > 1 ? join_groups(source.data, zeros) : std::vector<uint8_t>();
    if (joined > 1) source.data = wide.data();
    source.zero_points = {zeros.data(), false};
    source.bias = terms.data();
    const auto packed = pool.allocate(filters.packed_size());
    kernels::pack_integers(filters, source, packed->data());
    release_pages(weights.raw());
    return packed;
  }
};

OrDecline<IntegerFilters> filters_of(const Tensor& weights, bool filters_first,
                                     const std::optional<Conv>& conv) {
  if (!conv) {
    if (weights.rank() != 2) return decline("weights of rank {} are not supported", weights.rank());
    return IntegerFilters{.channels = weights.dim(filters_first ? 1 : 0),
                          .filters = weights.dim(filters_first ? 0 : 1)};
  }
  const Window& window = conv->window;
  if (window.spatial_rank() < 1 || window.spatial_rank() > 2)
    return decline("{} spatial axes are not supported", window.spatial_rank());
  if (weights.rank() != window.spatial_rank() + 2 ||
      !std::ranges::equal(window.kernel, std::span(weights.shape()).subspan(2)))
    return decline("weights of shape {} do not fit the window {}", weights.shape(), window.kernel);
  if (const auto why = check_groups(weights, conv->groups)) return *why;
  IntegerFilters filters{conv->groups, weights.dim(1), weights.dim(0) / conv->groups,
                         element_count(window.kernel)};
  if (filters.groups > 1 && filters.channels == 1 && filters.filters == 1 && suits_depthwise_kernel(window))
    filters.depthwise_rows = filters.taps / window.kernel.back();
  return filters;
}

runtime::Step step_of(const MultiplyIntegers& kernel, runtime::Slot input, runtime::Slot weights) {
  runtime::Step step{kernel, {input, weights}};
  step.reads.resize(MultiplyIntegers::kReads);
  return step;
}

struct StridedBytes {
  runtime::Slot slot;
  Strided layout;
};

// In place, if each axis has one stride. With `has_rows`, the numbers of a row must also be adjacent.
StridedBytes locate_matrices(StageBuilder& stage, const Value* x, bool has_rows) {
  const Placement placement = stage.locate(x);
  Strided layout{stage.shape(x)};
  bool fits = true;
  for (const kernels::View::Loops& loops : placement.axes) {
    fits = fits && loops.size() <= 1;
    layout.strides.push_back(loops.empty() ? 0 : loops.front().stride);
  }
  if (has_rows) {
    const bool rows_apart = layout.shape.end()[-2] == 1 || layout.strides.end()[-2] >= layout.shape.back();
    fits = fits && layout.strides.back() == 1 && rows_apart;
  }
  if (!fits) return {stage.read(x), Strided::dense(stage.shape(x))};
  return {placement.slot.advanced<uint8_t>(placement.offset), layout};
}

}  // namespace

std::optional<Decline> check_per_filter(const Value* value, const Constants& constants, int64_t count) {
  if (!value) return std::nullopt;
  const Datum* datum = constants.find(value);
  if (!datum) return not_constant(value);
  const Tensor& tensor = datum->tensor();
  if (tensor.size() == 1 || tensor.shape() == Ints{count}) return std::nullopt;
  return decline("shape {} is not supported for the input {}", tensor.shape(), value);
}

std::optional<Decline> check_sum_fits(int64_t depth) {
  if (depth <= INT32_MAX / kernels::kMaxByteProduct) return std::nullopt;
  return decline("a sum of {} products may overflow int32", depth);
}

OrDecline<IntegerLayer> IntegerLayer::of(const StoredIntegers& stored, const std::optional<Conv>& conv,
                                         const Constants& constants) {
  const auto tensor_of = [&](const Value* value) {
    return value ? std::optional(constants.find(value)->tensor()) : std::nullopt;
  };
  if (!constants.find(stored.weights)) return not_constant(stored.weights);
  const Tensor weights = *tensor_of(stored.weights);
  if (weights.size() == 0) return decline("{} is empty", stored.weights);
  if (const auto why = check_byte_type(weights.dtype())) return *why;
  OrDecline<IntegerFilters> filters = filters_of(weights, stored.filters_first, conv);
  if (!filters) return filters.why();
  const int64_t count = filters->all_filters();
  for (const Value* parameter : {stored.zero_points, stored.bias}) {
    if (const auto why = check_per_filter(parameter, constants, count)) return *why;
  }
  if (const auto why = check_sum_fits(filters->channels * filters->taps)) return *why;
  const int32_t neutral = kernels::neutral_zero_point(weights.dtype() == DType::kInt8);
  filters->have_zero_points =
      std::ranges::count(per_filter(tensor_of(stored.zero_points), count), neutral) < count;
  const int64_t joined = filters->is_depthwise() ? 1 : groups_to_join(*filters);
  filters->groups /= joined;
  filters->channels *= joined;
  filters->filters *= joined;
  if (joined == 1) {
    choose_method(*filters, source_of(weights, *filters, stored.filters_first), conv);
    release_pages(weights.raw());
  }

  IntegerLayer layer;
  layer.filters_ = *filters;
  if (conv) layer.window_ = conv->window;
  layer.packed_ =
      constants.weights()->share({{stored.weights, stored.zero_points, stored.bias},
                                  "integers",
                                  {stored.filters_first, filters->groups, joined, filters->depthwise_rows,
                                   filters->excess_weights.value_or(-1)}},
                                 IntegerPacker{*filters, joined, stored.filters_first, weights,
                                               tensor_of(stored.zero_points), tensor_of(stored.bias)});
  return layer;
}

OrDecline<runtime::Step> IntegerLayer::step(StageBuilder& stage, const Value* x) const {
  constexpr int64_t kMostPlanes = 4;
  if (const auto why = check_byte_type(stage.dtype(x))) return *why;
  const OrDecline<kernels::Window> image =
      window_ ? image_window(*window_, stage.shape(x))
              : kernels::Window::over_rows(element_count(stage.shape(x)) / filters_.channels);
  if (!image) return image.why();
  IntegerProduct product{.weights = filters_, .input_is_signed = stage.dtype(x) == DType::kInt8};
  product.input_is_planar = window_ && stage.layout(x) == Layout::kPlain && filters_.groups == 1 &&
                            filters_.channels <= kMostPlanes;
  product.set_window(*image);
  return step_of({product}, stage.read(x, product.input_is_planar ? Layout::kPlain : layout()),
                 stage.constant(packed_));
}

OrDecline<runtime::Step> integer_batch_step(StageBuilder& stage, const Value* a, const Value* b,
                                            const Value* b_zero_point) {
  for (const Value* factor : {a, b}) {
    if (const auto why = check_byte_type(stage.dtype(factor))) return *why;
    if (stage.shape(factor).size() < 2) return decline("{} is not a matrix", factor);
  }
  const Tensor* zero_point = b_zero_point ? stage.known(b_zero_point) : nullptr;
  if (b_zero_point && !(zero_point && zero_point->size() == 1))
    return decline("the zero point {} is not one constant", b_zero_point);
  const int64_t depth = stage.shape(a).back();
  if (const auto why = check_sum_fits(depth)) return *why;

  const Ints& result = stage.result_shape();
  const StridedBytes left = locate_matrices(stage, a, true);
  const StridedBytes right = locate_matrices(stage, b, false);
  const MultiplyIntegers::Batch batch{{result.begin(), result.end() - 2},
                                      left.layout.matrices(result.size() - 2),
                                      right.layout.matrices(result.size() - 2),
                                      stage.dtype(b) == DType::kInt8,
                                      zero_point ? zero_point->item<int32_t>() : 0};
  IntegerProduct product{.weights = {.channels = depth, .filters = result.back()},
                         .input_is_signed = stage.dtype(a) == DType::kInt8,
                         .input_stride = batch.inputs.strides.row};
  product.weights.have_zero_points =
      batch.weight_zero_point != kernels::neutral_zero_point(batch.weights_are_signed);
  product.set_window(kernels::Window::over_rows(result.end()[-2]));
  return step_of({.product = product, .batch = batch}, left.slot, right.slot);
}

void set_parameter(StageBuilder& stage, runtime::Step& step, MultiplyIntegers::Read which,
                   const Value* value) {
  if (!value) return;
  step.reads[which] = stage.read(value);
  step.kernel.as<MultiplyIntegers>()->is_per_filter[which] = element_count(stage.shape(value)) > 1;
}

void quantize_results(StageBuilder& stage, runtime::Step& step, const Value* scale, const Value* zero_point) {
  set_parameter(stage, step, MultiplyIntegers::kOutputScales, scale);
  set_parameter(stage, step, MultiplyIntegers::kOutputZeroPoints, zero_point);
  IntegerProduct& product = step.kernel.as<MultiplyIntegers>()->product;
  product.result = IntegerProduct::Result::kBytes;
  product.output_is_signed = stage.dtype(stage.result()) == DType::kInt8;
}

void add_integer_step(StageBuilder& stage, runtime::Step step, Layout layout) {
  step.writes = {stage.new_result(layout)};
  step.task_scratch = step.kernel.as<MultiplyIntegers>()->task_scratch();
  stage.add(std::move(step));
}

runtime::Step* integer_writer(StageBuilder& stage, const Value* x, IntegerProduct::Result result) {
  runtime::Step* step = stage.sole_writer(x, stage.layout(x));
  const auto* kernel = step ? step->kernel.as<MultiplyIntegers>() : nullptr;
  return kernel && kernel->product.result == result ? step : nullptr;
}

}  // namespace nnferry::engine
