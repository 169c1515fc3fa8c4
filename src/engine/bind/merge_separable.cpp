#include "engine/bind/merge_separable.h"

#include <algorithm>
#include <array>

#include "runtime/steps/conv/convolution.h"
#include "runtime/steps/conv/image_convolution.h"
#include "runtime/steps/conv/separable.h"
#include "runtime/steps/quant/integer_separable.h"
#include "runtime/steps/quant/quantized.h"

namespace nnferry::engine {
namespace {

using runtime::ConvolveImage;
using runtime::ConvolveSeparable;
using runtime::ConvolveSeparableIntegers;
using runtime::MultiplyIntegers;
using runtime::Slot;
using runtime::Step;

// Smaller images stay in the cache anyway, and those with fewer lines are not worth cutting into bands.
constexpr int64_t kLeastBytes = 256 * 1024;
constexpr int64_t kLeastLines = 14;

// The step's convolution, if it is pointwise, has packed weights and covers `pixels` pixels.
std::optional<kernels::Convolution> as_pointwise(Step& step, int64_t pixels) {
  const auto* kernel = step.kernel.as<ConvolveImage>();
  if (!kernel || kernel->groups != 1 || kernel->passes.size() != 1 || !step.reads[ConvolveImage::kPacked])
    return {};
  const ConvolveImage::Pass& pass = kernel->passes.front();
  const bool fits =
      pass.group.is_pointwise() && pass.output_offset == 0 && pass.group.window.output_pixels() == pixels;
  return fits ? std::optional(pass.group) : std::nullopt;
}

void set_reads(Step& merged, size_t at, const Slot& weights, const runtime::Epilogue& terms) {
  std::ranges::copy(std::array{weights, terms.shift, terms.slopes}, merged.reads.begin() + at);
}

bool is_worth_cutting(const kernels::Window& window, int64_t pixel_bytes) {
  return window.images * window.y.input * window.x.input * pixel_bytes >= kLeastBytes &&
         window.y.output >= kLeastLines;
}

// The sizes of the step's integer product, if it is pointwise and covers `pixels` pixels.
const kernels::IntegerFilters* pointwise_integers(Step& step, int64_t pixels) {
  const auto* kernel = step.kernel.as<MultiplyIntegers>();
  if (!kernel || kernel->batch || kernel->product.input_is_planar || kernel->product.weights.is_depthwise())
    return nullptr;
  const kernels::Window& window = kernel->product.window;
  return kernels::Convolution{window}.is_pointwise() && window.output_pixels() == pixels
             ? &kernel->product.weights
             : nullptr;
}

class SeparableMerger {
 public:
  explicit SeparableMerger(Stage& stage)
      : stage_(stage), steps_(stage.plan.steps), uses_(stage.plan.buffers.size()) {
    for (Step& step : steps_) {
      step.for_each_slot([&](const Slot& slot) {
        if (slot.space == Slot::Space::kArena) ++uses_[slot.index];
      });
    }
  }

  void merge_around(size_t at) {
    const auto* depthwise = steps_[at].kernel.as<runtime::ConvolveDepthwise>();
    if (!depthwise) return;
    const kernels::Window& window = depthwise->window;
    const int64_t pixels = window.images * window.y.input * window.x.input;
    if (!is_worth_cutting(window, depthwise->channels * int64_t{sizeof(float)})) return;

    ConvolveSeparable kernel{window, depthwise->channels};
    if (at > 0 && feeds_only_next(at - 1)) kernel.expand = as_pointwise(steps_[at - 1], pixels);
    if (at + 1 < steps_.size() && feeds_only_next(at))
      kernel.project = as_pointwise(steps_[at + 1], window.output_pixels());
    if (kernel.expand && kernel.expand->layout.filters != kernel.channels) kernel.expand.reset();
    if (kernel.project && kernel.project->layout.channels != kernel.channels) kernel.project.reset();
    if (!kernel.expand && !kernel.project) return;

    const size_t first = kernel.expand ? at - 1 : at;
    const size_t last = kernel.project ? at + 1 : at;
    kernel.expand_activation = steps_[first].epilogue.activation;
    kernel.depthwise_activation = steps_[at].epilogue.activation;
    Step merged{kernel,
                {steps_[first].reads.front()},
                steps_[last].writes,
                steps_[last].epilogue,
                kernel.task_scratch()};
    merged.reads.resize(ConvolveSeparable::kReads);
    set_reads(merged, ConvolveSeparable::kDepthwise, steps_[at].reads[1], steps_[at].epilogue);
    if (kernel.expand) {
      set_reads(merged, ConvolveSeparable::kExpand, steps_[first].reads[ConvolveImage::kPacked],
                steps_[first].epilogue);
    }
    if (kernel.project)
      merged.reads[ConvolveSeparable::kProject] = steps_[last].reads[ConvolveImage::kPacked];
    replace(first, last, std::move(merged));
  }

  void merge_integers_around(size_t at) {
    using Merged = ConvolveSeparableIntegers;
    const auto* depthwise = steps_[at].kernel.as<MultiplyIntegers>();
    if (!depthwise || !depthwise->product.weights.is_depthwise()) return;
    const kernels::Window window = depthwise->product.window;
    const int64_t channels = depthwise->product.weights.groups;
    if (!is_worth_cutting(window, channels)) return;

    const size_t before = at > 1 && is_table(at - 1) ? at - 2 : at - 1;
    const size_t after = at + 1 < steps_.size() && is_table(at + 1) ? at + 2 : at + 1;
    const auto* expand =
        at > 0 ? pointwise_integers(steps_[before], window.images * window.y.input * window.x.input)
               : nullptr;
    const auto* project =
        after < steps_.size() ? pointwise_integers(steps_[after], window.output_pixels()) : nullptr;
    const bool expands = expand && expand->all_filters() == channels && passes_bytes(before, at);
    const bool projects =
        project && project->groups * project->channels == channels && passes_bytes(at, after);
    if (!expands && !projects) return;

    const size_t first = expands ? before : at;
    const size_t last = projects ? after : at;
    std::vector<Slot> reads(Merged::first_read(Merged::kPositions));
    const auto layer = [&](size_t position, size_t source) {
      Step& step = steps_[source];
      const auto own = reads.begin() + Merged::first_read(position);
      const runtime::Epilogue& terms = step.epilogue;
      std::ranges::copy(step.reads, own);
      std::ranges::copy(std::array{terms.scale, terms.shift, terms.addend, terms.slopes},
                        own + Merged::kScale);
      if (source > first) own[MultiplyIntegers::kInput] = {};
      if (source < last && is_table(source + 1)) own[Merged::kTable] = steps_[source + 1].reads[1];
      return Merged::Layer{*step.kernel.as<MultiplyIntegers>(), terms.activation};
    };
    Merged kernel{.depthwise = layer(Merged::kDepthwise, at)};
    if (expands) kernel.expand = layer(Merged::kExpand, first);
    if (projects) kernel.project = layer(Merged::kProject, last);
    replace(first, last, {kernel, reads, steps_[last].writes, {}, kernel.task_scratch()});
  }

 private:
  bool is_table(size_t at) const { return steps_[at].kernel.as<runtime::LookUpBytes>() != nullptr; }

  // Whether the bytes of one integer product, which has no residual, reach only the other.
  bool passes_bytes(size_t from, size_t to) const {
    const kernels::IntegerProduct& product = steps_[from].kernel.as<MultiplyIntegers>()->product;
    if (product.result != kernels::IntegerProduct::Result::kBytes ||
        steps_[from].reads[MultiplyIntegers::kResidual])
      return false;
    return feeds_only_next(from) && feeds_only_next(to - 1);
  }

  // Whether only the next step reads the step's result, and its epilogue adds no second image.
  bool feeds_only_next(size_t at) const {
    const Step& step = steps_[at];
    const Step& next = steps_[at + 1];
    if (step.writes.empty() || next.reads.empty() || step.epilogue.addend) return false;
    const Slot& slot = step.writes.front();
    return slot.space == Slot::Space::kArena && uses_[slot.index] == 2 && next.reads.front() == slot;
  }

  void replace(size_t first, size_t last, Step merged) {
    std::vector<Stage::Label>& labels = stage_.labels;
    for (size_t at = first + 1; at <= last; ++at) labels[first].op += "+" + labels[at].op;
    steps_[first] = std::move(merged);
    steps_.erase(steps_.begin() + first + 1, steps_.begin() + last + 1);
    labels.erase(labels.begin() + first + 1, labels.begin() + last + 1);
  }

  Stage& stage_;
  std::vector<Step>& steps_;
  std::vector<int64_t> uses_;  // of each buffer
};

}  // namespace

void merge_separable_convolutions(Stage& stage) {
  SeparableMerger merger(stage);
  for (size_t at = 0; at < stage.plan.steps.size(); ++at) merger.merge_around(at);
  for (size_t at = 0; at < stage.plan.steps.size(); ++at) merger.merge_integers_around(at);
}

}  // namespace nnferry::engine
