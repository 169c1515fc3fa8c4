#include "engine/lowering/weights/packed_matrix.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/files/mapped_file.h"
#include "base/interrupt.h"
#include "kernels/conv/bfloat16.h"
#include "kernels/elementwise/float16.h"
#include "kernels/paired/paired_product.h"
#include "runtime/steps/conv/convolution.h"
#include "runtime/steps/conv/image_convolution.h"
#include "runtime/steps/gemm/compact.h"
#include "runtime/steps/gemm/paired.h"

namespace nnferry::engine {
namespace {

using kernels::StoredMatrix;
using kernels::WeightFormat;
using kernels::WeightSource;

// A smaller float matrix stays in the cache, where narrowing it saves no time.
constexpr int64_t kLeastWeightsToNarrow = 64 * 1024;
constexpr int64_t kLeastFiltersToNarrow = 64;

// With fewer rows, reading half the bytes saves more time than pairs do.
constexpr int64_t kRowsThatPreferPairs = 24;

// Whether the model takes a cache of keys and values. It then mostly multiplies single rows, and a second
// copy of its weights for the prompt would not pay.
bool is_in_decoder(const Value& value) {
  const Graph* graph = &value.graph();
  while (graph->owner()) graph = &graph->owner()->graph();
  const auto may_be_cache = [](const Port& port) { return Fact::declared(port.declared.type).rank() == 4; };
  return std::ranges::count_if(graph->inputs(), may_be_cache) >= 2;
}

// Calls visit(floats, first) for aligned parts of the tensor, for as long as it returns true.
template <class Visit>
bool all_parts(const Tensor& tensor, const Visit& visit) {
  constexpr int64_t kPart = 1024;
  std::array<float, kPart> part;
  for (int64_t first = 0; first < tensor.size(); first += kPart) {
    const int64_t count = std::min(kPart, tensor.size() - first);
    std::memcpy(part.data(), tensor.raw().data() + first * sizeof(float), count * sizeof(float));
    if (!visit(std::span<const float>(part.data(), count), first)) return false;
  }
  return true;
}

// Models that were trained in 16 bits are often exported as float32. The format that holds every weight
// exactly.
std::optional<WeightFormat> exact_narrow_format(const Tensor& floats) {
  const auto is_bfloat16 = [](std::span<const float> part, int64_t /*first*/) {
    uint32_t bits = 0;
    for (const float weight : part) bits |= std::bit_cast<uint32_t>(weight);
    return (bits & 0xFFFF) == 0;
  };
  std::vector<uint16_t> narrow;
  std::vector<float> wide;
  const auto is_float16 = [&](std::span<const float> part, int64_t /*first*/) {
    narrow.resize(part.size());
    wide.resize(part.size());
    kernels::narrow_to_float16(part.data(), std::ssize(part), narrow.data());
    kernels::widen_float16(narrow.data(), std::ssize(part), wide.data());
    return std::memcmp(part.data(), wide.data(), part.size_bytes()) == 0;
  };
  if (all_parts(floats, is_bfloat16)) return WeightFormat::kBfloat16;
  if (all_parts(floats, is_float16)) return WeightFormat::kFloat16;
  return std::nullopt;
}

// The same weights as the halves of their floats that bfloat16 keeps, or converted to float16.
MatrixWeights narrowed(const MatrixWeights& floats, WeightFormat format) {
  const auto& source = std::get<WeightSource>(floats.stored);
  MatrixWeights narrow = floats;
  kernels::StoredArray values{static_cast<const uint8_t*>(source.data) + 2, 16, 2 * source.filter_stride,
                              2 * source.channel_stride};
  if (format == WeightFormat::kFloat16) {
    std::vector<uint16_t> halves(floats.filters * floats.channels);
    all_parts(floats.tensors.front(), [&](std::span<const float> part, int64_t first) {
      kernels::narrow_to_float16(part.data(), std::ssize(part), halves.data() + first);
      return true;
    });
    const Tensor owner =
        Tensor::from_bytes(DType::kFloat16, floats.tensors.front().shape(), Bytes::adopt(std::move(halves)));
    values = narrow.hold(owner, source.filter_stride, source.channel_stride);
  }
  narrow.stored = StoredMatrix{format, floats.filters, floats.channels, values};
  return narrow;
}

MatrixWeights as_float_matrix(const MatrixWeights& narrow) {
  const auto* stored = std::get_if<StoredMatrix>(&narrow.stored);
  if (!stored) return narrow;
  MatrixWeights wide = narrow;
  wide.tensors.push_back(narrow.tensors.front().cast(DType::kFloat));
  wide.stored = WeightSource{wide.tensors.back().raw().data(), stored->values.filter_stride,
                             stored->values.channel_stride};
  return wide;
}

void release_pages_of(const MatrixWeights& weights) {
  for (const Tensor& tensor : weights.tensors) release_pages(tensor.raw());
}

// Only about a megabyte of the model's file is resident at a time.
Weights pack_in_slabs(const kernels::CompactLayout& layout, const MatrixWeights& weights, WeightPool& pool) {
  constexpr int64_t kSlabBytes = 1 << 20;
  const auto& matrix = std::get<StoredMatrix>(weights.stored);
  const auto packed = pool.allocate(kernels::divide_up(layout.bytes(), sizeof(float)));
  std::fill_n(packed->data(), packed->size(), 0.0F);
  const int64_t slabs = kernels::divide_up(std::ssize(weights.tensors.front().raw()), kSlabBytes);
  const bool cuts_panels = matrix.values.filter_stride > matrix.values.channel_stride;
  for (int64_t slab = 0; slab < slabs; ++slab) {
    kernels::Range panels{0, layout.panels()};
    kernels::Range groups{0, kernels::divide_up(layout.channels, kernels::kChannelsAtOnce)};
    kernels::Range& cut = cuts_panels ? panels : groups;
    cut = cut.part(slab, slabs);
    const kernels::Range channels{groups.begin * kernels::kChannelsAtOnce,
                                  std::min(groups.end * kernels::kChannelsAtOnce, layout.channels)};
    poll_interrupt();
    kernels::pack_compact(layout, matrix, panels, channels, reinterpret_cast<uint8_t*>(packed->data()));
    release_pages_of(weights);
  }
  return packed;
}

Weights pack_in_panels(const kernels::Convolution& product, const WeightSource& source, WeightPool& pool) {
  const runtime::PackedForm form{product, 0};
  const auto packed = pool.allocate(form.size());
  for (int64_t panel = 0; panel < product.layout.panels(); ++panel)
    form.pack(source, panel, packed->data() + panel * form.panel_size());
  return packed;
}

// What tells apart two ways to read the same stored tensors.
Ints reading_of(const MatrixWeights& weights) {
  if (const auto* floats = std::get_if<WeightSource>(&weights.stored))
    return {weights.filters, floats->filter_stride};
  const auto& matrix = std::get<StoredMatrix>(weights.stored);
  return {weights.filters,
          weights.channels,
          matrix.values.filter_stride,
          matrix.values.bits,
          matrix.block_size,
          matrix.scales.filter_stride,
          matrix.common_zero_point,
          std::bit_cast<int32_t>(matrix.codebook.back())};
}

LazyWeights share_floats(const MatrixWeights& weights, const kernels::Convolution& product, bool in_pairs,
                         const FilterAffine& affine, WeightStore& store) {
  const auto pack = [=, scale = weights_of(affine.scale, weights.filters)](WeightPool& pool) {
    const MatrixWeights floats = as_float_matrix(weights);
    WeightSource source = std::get<WeightSource>(floats.stored);
    source.scale = scale->data();
    Weights packed =
        in_pairs ? pack_in_pairs(product.layout, source, pool) : pack_in_panels(product, source, pool);
    release_pages_of(weights);
    return packed;
  };
  return store.share(
      {weights.sources, in_pairs ? "paired matrix" : "matrix", reading_of(weights), affine.scale}, pack);
}

}  // namespace

Weights pack_in_pairs(const kernels::PackedLayout& layout, const WeightSource& source, WeightPool& pool) {
  const auto packed = pool.allocate(kernels::PairedLayout(layout).size());
  kernels::pack_paired(layout, source, packed->data());
  return packed;
}

PackedMatrix::PackedMatrix(const MatrixWeights& weights, const FilterAffine& affine,
                           const Constants& constants)
    : channels_(weights.channels) {
  // Without a shift, the bias of a later node can be fused.
  if (std::ranges::count(affine.shift, 0.0) < weights.filters)
    shift_ = weights_of(affine.shift, weights.filters);
  WeightStore& store = *constants.weights();
  const auto* stored = std::get_if<StoredMatrix>(&weights.stored);
  kernels::Convolution product{.layout = kernels::PackedLayout::choose(weights.filters, weights.channels, 1),
                               .input_stride = weights.channels,
                               .output_stride = weights.filters};
  in_bfloat16_ = store.precision() == EnginePrecision::kBfloat16 && kernels::gains_from_bfloat16(product);
  product.in_bfloat16 = in_bfloat16_ && !(stored && stored->has_blocks());
  std::optional<WeightFormat> format;
  if (stored) {
    format = stored->format;
  } else if (!product.in_bfloat16 && weights.filters >= kLeastFiltersToNarrow &&
             weights.filters * weights.channels >= kLeastWeightsToNarrow) {
    format = exact_narrow_format(weights.tensors.front());
  }
  if (format && !product.in_bfloat16) {
    pack_compact(weights, *format, affine, store);
  } else {
    form_ = product;
    packed_ = share_floats(weights, product, /*in_pairs=*/false, affine, store);
  }
  // Weights as short as bfloat16 often look like fixed-point numbers, which are not paired.
  const bool stays_narrow =
      format && (format == WeightFormat::kBfloat16 || is_in_decoder(*weights.sources.front()));
  if (!stored && !stays_narrow && !is_dequantized(*weights.sources.front()) &&
      kernels::gains_from_pairs(product)) {
    paired_ = {product, share_floats(weights, product, /*in_pairs=*/true, affine, store),
               format ? kRowsThatPreferPairs : kernels::least_paired_rows(product.layout)};
  }
  release_pages_of(weights);
}

void PackedMatrix::pack_compact(const MatrixWeights& weights, WeightFormat format, const FilterAffine& affine,
                                WeightStore& store) {
  const auto* stored = std::get_if<StoredMatrix>(&weights.stored);
  const auto layout = kernels::CompactLayout::choose(
      stored ? *stored : StoredMatrix{format, weights.filters, weights.channels}, weights.may_round_input);
  const auto pack = [=, is_narrow = stored != nullptr](WeightPool& pool) -> Weights {
    return pack_in_slabs(layout, is_narrow ? weights : narrowed(weights, format), pool);
  };
  form_ = layout;
  packed_ = store.share({weights.sources, "compact matrix", reading_of(weights)}, pack);
  if (std::ranges::count(affine.scale, 1) < weights.filters)
    scale_ = weights_of(affine.scale, weights.filters);
}

runtime::Step PackedMatrix::step(StageBuilder& stage, int64_t rows, runtime::Slot input,
                                 runtime::Slot output) const {
  if (paired_ && rows >= paired_->least_rows) {
    runtime::MultiplyPaired kernel{paired_->product};
    kernel.product.window = kernels::Window::over_rows(rows);
    return {kernel,
            {input, stage.constant(paired_->packed)},
            {output},
            {.shift = stage.constant(shift_)},
            kernel.task_scratch()};
  }
  runtime::Step step{.reads = {input, stage.constant(packed_)},
                     .writes = {output},
                     .epilogue = {.scale = stage.constant(scale_), .shift = stage.constant(shift_)}};
  if (const auto* layout = std::get_if<kernels::CompactLayout>(&form_)) {
    const kernels::CompactProduct product{*layout, rows, in_bfloat16_};
    step.kernel = runtime::MultiplyCompact{product};
    step.task_scratch = product.scratch_bytes();
  } else {
    const auto& product = std::get<kernels::Convolution>(form_);
    step.kernel = runtime::MultiplyPacked{rows, product.layout, product.in_bfloat16};
    step.task_scratch = kernels::scratch_floats(product) * int64_t{sizeof(float)};
  }
  return step;
}

Bind PackedMatrix::times(const Value* x) const {
  return [x, matrix = *this](StageBuilder& stage) -> BindResult {
    const runtime::Slot input = stage.read(x);
    stage.add(
        matrix.step(stage, element_count(stage.shape(x)) / matrix.channels_, input, stage.new_result()));
    return kBound;
  };
}

Lowering lower_product(const Node& node, const MatrixWeights& weights, FilterAffine affine,
                       const Context& context) {
  const Value* x = node.input(0);
  // The rank of the result is unknown, but a constant that fits rank 1 broadcasts along the last axis at any
  // rank.
  Lowering lowering{.operands = {x}, .folded = affine.absorb_users(node.output(), 1, 0, context)};
  lowering.bind = PackedMatrix(weights, affine, context).times(x);
  return lowering;
}

}  // namespace nnferry::engine
