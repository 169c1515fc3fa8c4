#include "compiler/plan/link.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "runtime/steps/conv/image_convolution.h"
#include "runtime/steps/elementwise/float16.h"

namespace nnferry::compiler {
namespace {

using runtime::ConvolveImage;

// Fewer bytes are not worth a step.
constexpr size_t kLeastNarrowedBytes = 1024;

// Nothing unless the bytes are floats of which the narrow type keeps every bit.
std::optional<Tensor> narrowed_exactly(std::string_view bytes, DType type) {
  if (bytes.size() < kLeastNarrowedBytes || bytes.size() % sizeof(float) != 0) return std::nullopt;
  const Tensor wide =
      Tensor::from_bytes(DType::kFloat, {std::ssize(bytes) / int64_t{sizeof(float)}}, {nullptr, bytes});
  const Tensor narrow = wide.cast(type);
  // Processors widen a NaN in different ways, and integers may look like one.
  if (std::ranges::any_of(wide.as<float>(), [](float value) { return !std::isfinite(value); }))
    return std::nullopt;
  return narrow.cast(DType::kFloat).bytes() == bytes ? std::optional(narrow) : std::nullopt;
}

class Linker {
 public:
  Linker(ConstantStore& constants, std::optional<DType> narrow_type)
      : constants_(constants), narrow_type_(narrow_type) {}

  LinkedModel run(std::vector<runtime::Variant> variants) {
    runtime::Executable& executable = linked_.executable;
    executable.variants = std::move(variants);
    for_each_step([&](const runtime::Step& step) {
      const auto* convolution = step.kernel.as<ConvolveImage>();
      if (convolution && convolution->winograd_side != 0 && is_constant(step.reads[ConvolveImage::kWeights]))
        stored_unpacked_.insert(step.reads[ConvolveImage::kWeights].index);
    });
    for_each_step([&](runtime::Step& step) {
      const runtime::Slot prepared = step.kernel.is<ConvolveImage>() ? choose_weights(step) : runtime::Slot{};
      place_constants(step);
      if (prepared) step.reads[ConvolveImage::kPacked] = prepared;
    });
    for (const runtime::Variant& variant : executable.variants) {
      executable.arena_size = std::max(executable.arena_size, variant.plan.arena_size);
      executable.task_scratch = std::max(executable.task_scratch, variant.plan.task_scratch);
    }
    return std::move(linked_);
  }

 private:
  static bool is_constant(const runtime::Slot& slot) { return slot.space == runtime::Slot::Space::kConstant; }

  template <class Visit>
  void for_each_step(const Visit& visit) {
    for (runtime::Variant& variant : linked_.executable.variants)
      std::ranges::for_each(variant.plan.steps, visit);
  }

  // Leaves the step one stored form of its weights. Returns the prepared form, if it needs one.
  runtime::Slot choose_weights(runtime::Step& step) {
    const ConvolveImage& convolution = *step.kernel.as<ConvolveImage>();
    runtime::Slot& weights = step.reads[ConvolveImage::kWeights];
    if (is_constant(weights) && stored_unpacked_.contains(weights.index) &&
        !convolution.passes.front().group.in_bfloat16) {
      step.reads[ConvolveImage::kPacked] = {};
      return prepare(convolution, weights, step.reads[ConvolveImage::kFilterScale]);
    }
    if (step.reads[ConvolveImage::kPacked]) weights = step.reads[ConvolveImage::kFilterScale] = {};
    return {};
  }

  runtime::Slot prepare(const ConvolveImage& convolution, runtime::Slot weights, runtime::Slot scale) {
    runtime::Slot& packed =
        packed_filters_[{weights.index, weights.offset, scale ? scale.index : -1, convolution.packing()}];
    if (packed) return packed;
    runtime::Step step = {runtime::PackFilters{convolution}, {weights, scale}};
    place_constants(step);
    return packed = add_to_setup(std::move(step), convolution.packed_size());
  }

  // Returns where its result will lie.
  runtime::Slot add_to_setup(runtime::Step step, int64_t floats) {
    runtime::Executable& executable = linked_.executable;
    const int64_t offset = executable.prepared_bytes;
    step.writes = {{runtime::Slot::Space::kOutput, 0, offset}};
    executable.setup.steps.push_back(std::move(step));
    executable.prepared_bytes += kernels::in_cache_lines(floats * int64_t{sizeof(float)});
    return {runtime::Slot::Space::kConstant, runtime::kPreparedWeights, offset};
  }

  void place_constants(runtime::Step& step) {
    step.for_each_slot([&](runtime::Slot& slot) {
      if (is_constant(slot)) slot = place_of(slot.index).advanced<char>(slot.offset);
    });
  }

  runtime::Slot place_of(int64_t constant) {
    runtime::Slot& place = places_[constant];
    if (place) return place;
    const std::string_view bytes = constants_.bytes(constant);
    const std::optional<Tensor> narrow = narrow_type_ ? narrowed_exactly(bytes, *narrow_type_) : std::nullopt;
    if (!narrow) return place = store(bytes);
    const runtime::ConvertFloat16 widen = {narrow->size(), true, narrow_type_ == DType::kBfloat16};
    return place = add_to_setup({widen, {store(constants_.bytes(constants_.add(*narrow).index))}},
                                narrow->size());
  }

  runtime::Slot store(std::string_view bytes) {
    static constexpr char kPadding[kernels::in_cache_lines(1)] = {};
    const int64_t padded = kernels::in_cache_lines(std::ssize(bytes));
    linked_.weights.insert(linked_.weights.end(), {bytes, {kPadding, padded - bytes.size()}});
    const int64_t offset = std::exchange(linked_.weight_bytes, linked_.weight_bytes + padded);
    return {runtime::Slot::Space::kConstant, runtime::kStoredWeights, offset};
  }

  ConstantStore& constants_;
  std::optional<DType> narrow_type_;
  LinkedModel linked_;
  std::set<int64_t> stored_unpacked_;
  std::map<int64_t, runtime::Slot> places_;  // by the constant's number
  std::map<std::tuple<int64_t, int64_t, int64_t, Ints>, runtime::Slot> packed_filters_;
};

}  // namespace

LinkedModel link_variants(std::vector<runtime::Variant> variants, ConstantStore& constants,
                          kernels::Processor processor, std::optional<DType> narrow_type) {
  LinkedModel linked = Linker(constants, narrow_type).run(std::move(variants));
  linked.executable.processor = processor;
  return linked;
}

}  // namespace nnferry::compiler
