#include "engine/bind/merge_steps.h"

#include <algorithm>

#include "runtime/steps/conv/image_convolution.h"
#include "runtime/steps/elementwise/elementwise.h"
#include "runtime/steps/image/pooling.h"
#include "runtime/steps/movement/layout.h"

namespace nnferry::engine {
namespace {

using runtime::ConvolveImage;
using runtime::Slot;
using runtime::Step;

// A place where a step names an arena buffer.
struct Mention {
  Step* step;
  Slot* slot;

  bool is_input() const { return slot == step->reads.data(); }
  bool is_output() const { return slot == step->writes.data(); }
};
using Mentions = std::vector<Mention>;

class Merger {
 public:
  explicit Merger(Stage& stage) : stage_(stage), mentions_(stage.plan.buffers.size()) {
    for (Step& step : stage.plan.steps) {
      step.for_each_slot([&](Slot& slot) { note({&step, &slot}); });
    }
  }

  // True if the step is no longer needed.
  bool merge(Step& step) { return merge_affine(step) || merge_copy(step); }

 private:
  void note(const Mention& mention) {
    if (mention.slot->space == Slot::Space::kArena) mentions_[mention.slot->index].push_back(mention);
  }

  void redirect(const Mention& mention, const Slot& to) {
    *mention.slot = to;
    note(mention);
  }

  // What the other steps do with a slot that is a whole arena buffer of `floats`. Nothing if it is not, or if
  // they name parts of it.
  Mentions others_naming(const Slot& slot, int64_t floats, const Step& except) const {
    const bool is_whole =
        slot.space == Slot::Space::kArena && slot.offset == 0 &&
        stage_.plan.buffers[slot.index].size == floats * static_cast<int64_t>(sizeof(float));
    if (!is_whole) return {};
    Mentions others;
    for (const Mention& mention : mentions_[slot.index]) {
      if (*mention.slot != slot) return {};
      if (mention.step != &except) others.push_back(mention);
    }
    return others;
  }

  bool merge_affine(Step& step) {
    const auto* affine = step.kernel.as<runtime::Elementwise>();
    const runtime::Epilogue& terms = step.epilogue;
    if (!affine || terms.addend || terms.activation.kind != kernels::Activation::Kind::kNone) return false;
    const Mentions readers = others_naming(step.writes.front(), affine->rows * affine->channels, step);
    const auto can_apply = [&](const Mention& reader) {
      const auto* convolution = reader.step->kernel.as<ConvolveImage>();
      return convolution && convolution->winograd_side != 0 && reader.is_input() &&
             convolution->passes.front().group.input_stride == affine->channels;
    };
    if (readers.empty() || !std::ranges::all_of(readers, can_apply)) return false;
    for (const Mention& reader : readers) {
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
    const Mentions others = others_naming(step.reads.front(), copy->rows * copy->columns, step);
    const auto has_stride = [&](const Mention& mention) { return pixel_size(mention) == copy->columns; };
    if (others.empty() || !std::ranges::all_of(others, has_stride)) return false;
    for (const Mention& mention : others) {
      widen(mention, copy->columns, copy->output_columns);
      redirect(mention, step.writes.front().advanced(copy->first_column));
    }
    forget(step);
    return true;
  }

  // The floats of each pixel in the slot, or 0 if the step cannot take them with gaps in between.
  static int64_t pixel_size(const Mention& mention) {
    if (const auto* pool = mention.step->kernel.as<runtime::Pool>())
      return mention.is_input() ? pool->channels : 0;
    const auto* convolution = mention.step->kernel.as<ConvolveImage>();
    if (!convolution) return 0;
    const kernels::Convolution& group = convolution->passes.front().group;
    const kernels::PackedLayout& layout = group.layout;
    if (mention.is_input())
      return layout.by_filter || group.is_depthwise ? 0 : convolution->groups * layout.channels;
    // An addend is laid out like the output.
    return mention.is_output() && !mention.step->epilogue.addend ? convolution->groups * layout.filters : 0;
  }

  static void widen(const Mention& mention, int64_t from, int64_t to) {
    if (auto* pool = mention.step->kernel.as<runtime::Pool>()) {
      pool->input_stride = to;
      return;
    }
    const auto scale = [&](int64_t& floats) { floats = floats / from * to; };
    for (ConvolveImage::Pass& pass : mention.step->kernel.as<ConvolveImage>()->passes) {
      if (mention.is_input()) {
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
      std::erase_if(mentions_[slot.index], [&](const Mention& mention) { return mention.step == &step; });
    });
  }

  Stage::Label& label_of(const Step& step) { return stage_.labels[&step - stage_.plan.steps.data()]; }

  Stage& stage_;
  std::vector<Mentions> mentions_;  // of each buffer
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
