#include "engine/bind/merge_steps.h"

#include <algorithm>

#include "runtime/steps/conv/image_convolution.h"
#include "runtime/steps/elementwise/elementwise.h"
#include "runtime/steps/gemm/paired.h"
#include "runtime/steps/image/pooling.h"
#include "runtime/steps/movement/layout.h"

namespace nnferry::engine {
namespace {

using runtime::ConvolveImage;
using runtime::Slot;
using runtime::Step;

// One use of an arena buffer by a step.
struct BufferUse {
  Step* step;
  Slot* slot;

  bool is_input() const { return slot == step->reads.data(); }
  bool is_output() const { return slot == step->writes.data(); }
};
using BufferUses = std::vector<BufferUse>;

class Merger {
 public:
  explicit Merger(Stage& stage) : stage_(stage), uses_(stage.plan.buffers.size()) {
    for (Step& step : stage.plan.steps) {
      step.for_each_slot([&](Slot& slot) { note({&step, &slot}); });
    }
  }

  // True if the step is no longer needed.
  bool merge(Step& step) { return merge_affine(step) || merge_copy(step); }

 private:
  void note(const BufferUse& use) {
    if (use.slot->space == Slot::Space::kArena) uses_[use.slot->index].push_back(use);
  }

  void redirect(const BufferUse& use, const Slot& to) {
    *use.slot = to;
    note(use);
  }

  // The uses of `slot` by other steps. Empty unless it is a whole arena buffer of `floats` floats, and all
  // steps use it whole.
  BufferUses other_uses(const Slot& slot, int64_t floats, const Step& except) const {
    const bool is_whole =
        slot.space == Slot::Space::kArena && slot.offset == 0 &&
        stage_.plan.buffers[slot.index].size == floats * static_cast<int64_t>(sizeof(float));
    if (!is_whole) return {};
    BufferUses others;
    for (const BufferUse& use : uses_[slot.index]) {
      if (*use.slot != slot) return {};
      if (use.step != &except) others.push_back(use);
    }
    return others;
  }

  bool merge_affine(Step& step) {
    const auto* affine = step.kernel.as<runtime::Elementwise>();
    const runtime::Epilogue& terms = step.epilogue;
    if (!affine || terms.addend || terms.activation.kind != kernels::Activation::Kind::kNone) return false;
    const BufferUses readers = other_uses(step.writes.front(), affine->rows * affine->channels, step);
    const auto can_apply = [&](const BufferUse& reader) {
      const auto* convolution = reader.step->kernel.as<ConvolveImage>();
      return convolution && convolution->winograd_side != 0 && reader.is_input() &&
             convolution->passes.front().group.input_stride == affine->channels;
    };
    if (readers.empty() || !std::ranges::all_of(readers, can_apply)) return false;
    for (const BufferUse& reader : readers) {
      redirect(reader, step.reads.front());
      redirect({reader.step, &reader.step->reads[ConvolveImage::kInputScale]}, terms.scale);
      redirect({reader.step, &reader.step->reads[ConvolveImage::kInputShift]}, terms.shift);
      std::string& name = label_of(*reader.step).op;
      name = label_of(step).op + "+" + name;
    }
    forget(step);
    return true;
  }

  bool merge_copy(Step& step) {
    const auto* copy = step.kernel.as<runtime::Copy>();
    if (!copy) return false;
    const BufferUses others = other_uses(step.reads.front(), copy->rows * copy->columns, step);
    const auto has_stride = [&](const BufferUse& use) { return pixel_size(use) == copy->columns; };
    if (others.empty() || !std::ranges::all_of(others, has_stride)) return false;
    for (const BufferUse& use : others) {
      widen(use, copy->columns, copy->output_columns);
      redirect(use, step.writes.front().advanced(copy->first_column));
    }
    forget(step);
    return true;
  }

  // The number of floats per pixel in the slot, or 0 if the step does not support a larger stride between
  // pixels.
  static int64_t pixel_size(const BufferUse& use) {
    if (const auto* pool = use.step->kernel.as<runtime::Pool>()) return use.is_input() ? pool->channels : 0;
    const auto* convolution = use.step->kernel.as<ConvolveImage>();
    const auto* paired = use.step->kernel.as<runtime::MultiplyPaired>();
    if (!convolution && !paired) return 0;
    const kernels::Convolution& group = paired ? paired->product : convolution->passes.front().group;
    const int64_t groups = paired ? 1 : convolution->groups;
    const kernels::PackedLayout& layout = group.layout;
    if (use.is_input()) return layout.by_filter || group.is_depthwise ? 0 : groups * layout.channels;
    // An addend is laid out like the output.
    return use.is_output() && !use.step->epilogue.addend ? groups * layout.filters : 0;
  }

  static void widen(const BufferUse& use, int64_t from, int64_t to) {
    if (auto* pool = use.step->kernel.as<runtime::Pool>()) {
      pool->input_stride = to;
      return;
    }
    if (auto* paired = use.step->kernel.as<runtime::MultiplyPaired>()) {
      (use.is_input() ? paired->product.input_stride : paired->product.output_stride) = to;
      return;
    }
    const auto scale = [&](int64_t& floats) { floats = floats / from * to; };
    for (ConvolveImage::Pass& pass : use.step->kernel.as<ConvolveImage>()->passes) {
      if (use.is_input()) {
        pass.group.input_stride = to;
        continue;
      }
      scale(pass.output_offset);
      scale(pass.group.output_stride);
      if (auto& spacing = pass.group.spacing) {
        for (int64_t* floats : {&spacing->line, &spacing->slice, &spacing->volume}) scale(*floats);
      }
    }
  }

  void forget(Step& step) {
    step.for_each_slot([&](const Slot& slot) {
      if (slot.space != Slot::Space::kArena) return;
      std::erase_if(uses_[slot.index], [&](const BufferUse& use) { return use.step == &step; });
    });
  }

  Stage::Label& label_of(const Step& step) { return stage_.labels[&step - stage_.plan.steps.data()]; }

  Stage& stage_;
  std::vector<BufferUses> uses_;  // of each buffer
};

}  // namespace

void merge_steps_into_convolutions(Stage& stage) {
  std::vector<Step>& steps = stage.plan.steps;
  std::vector<bool> merged;
  Merger merger(stage);
  for (Step& step : steps) merged.push_back(merger.merge(step));

  size_t kept = 0;
  for (size_t position = 0; position < steps.size(); ++position) {
    if (merged[position]) continue;
    std::swap(steps[kept], steps[position]);
    std::swap(stage.labels[kept++], stage.labels[position]);
  }
  steps.resize(kept);
  stage.labels.resize(kept);
}

}  // namespace nnferry::engine
