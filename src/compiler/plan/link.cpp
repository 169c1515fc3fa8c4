#include "compiler/plan/link.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "runtime/steps/conv/image_convolution.h"

namespace nnferry::compiler {
namespace {

using runtime::ConvolveImage;

class Linker {
 public:
  explicit Linker(const ConstantStore& constants) : constants_(constants) {}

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
    runtime::Executable& executable = linked_.executable;
    const auto key =
        std::tuple(weights.index, weights.offset, scale ? scale.index : -1, convolution.packing());
    const auto [entry, is_new] = prepared_offsets_.try_emplace(key, executable.prepared_bytes);
    if (is_new) {
      executable.setup.steps.push_back({runtime::PackFilters{convolution},
                                        {weights, scale},
                                        {{runtime::Slot::Space::kOutput, 0, entry->second}}});
      place_constants(executable.setup.steps.back());
      executable.prepared_bytes +=
          kernels::in_cache_lines(convolution.packed_size() * int64_t{sizeof(float)});
    }
    return {runtime::Slot::Space::kConstant, runtime::kPreparedWeights, entry->second};
  }

  void place_constants(runtime::Step& step) {
    step.for_each_slot([&](runtime::Slot& slot) {
      if (is_constant(slot))
        slot = {slot.space, runtime::kStoredWeights, offset_of(slot.index) + slot.offset};
    });
  }

  int64_t offset_of(int64_t constant) {
    static constexpr char kPadding[kernels::in_cache_lines(1)] = {};
    const auto [entry, is_new] = offsets_.try_emplace(constant, linked_.weight_bytes);
    if (!is_new) return entry->second;
    const std::string_view bytes = constants_.bytes(constant);
    const int64_t padded = kernels::in_cache_lines(std::ssize(bytes));
    linked_.weights.insert(linked_.weights.end(), {bytes, {kPadding, padded - bytes.size()}});
    linked_.weight_bytes += padded;
    return entry->second;
  }

  const ConstantStore& constants_;
  LinkedModel linked_;
  std::set<int64_t> stored_unpacked_;
  std::map<int64_t, int64_t> offsets_;  // by the constant's number
  std::map<std::tuple<int64_t, int64_t, int64_t, Ints>, int64_t> prepared_offsets_;
};

}  // namespace

LinkedModel link_variants(std::vector<runtime::Variant> variants, const ConstantStore& constants,
                          kernels::Processor processor) {
  LinkedModel linked = Linker(constants).run(std::move(variants));
  linked.executable.processor = processor;
  return linked;
}

}  // namespace nnferry::compiler
