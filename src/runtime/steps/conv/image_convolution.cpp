#include "runtime/steps/conv/image_convolution.h"

#include <algorithm>

#include "kernels/conv/bfloat16.h"
#include "kernels/conv/winograd.h"
#include "kernels/simd/gates.h"
#include "runtime/call.h"
#include "runtime/steps/conv/convolution.h"

namespace nnferry::runtime {
namespace {

using kernels::behind_gate;
using kernels::divide_up;
using kernels::LinkGate;
using kernels::Range;
using Pass = ConvolveImage::Pass;

// Up to this many weights are packed and kept on their first use; more only on their second.
constexpr int64_t kFewWeights = 16 * 1024;
// The passes of a transposed convolution alternate after this many pixels, so that their input stays in the
// cache.
constexpr int64_t kPixelsBetweenPasses = 480;

int64_t places_of(const ConvolveImage& kernel, const Pass& pass) {
  if (kernel.winograd_side == 0) return pass.group.window.output_pixels();
  return kernels::Winograd{pass.group, kernel.winograd_side}.tiles();
}

Cut choose_cut(const ConvolveImage& kernel, const Call& call, bool is_packed) {
  if (is_packed && call.pool().threads() == 1) return {1, 1};
  const kernels::Convolution& group = kernel.passes.front().group;
  const int64_t panels = group.layout.panels();
  const int64_t places = places_of(kernel, kernel.passes.front());
  const int64_t tasks = call.tasks_worth(kernel.describe().flops / kFlopsPerTask);
  const int64_t pieces = kernel.groups * std::ssize(kernel.passes);
  const int64_t wanted = divide_up(tasks, pieces);
  const int64_t least = divide_up(std::min<int64_t>(tasks, call.pool().threads()), pieces);
  if (!is_packed) return {panels, divide_up(least, panels)};
  if (kernel.winograd_side == 0) return cut_product(group.layout, places, wanted);

  // Cutting the panels repeats the input transform, and cutting a band repeats the pass over the weights.
  const int64_t bands = places / kernels::Winograd{group, kernel.winograd_side}.band_tiles();
  if (bands >= least) return {1, std::min(wanted, bands / least * least)};
  const int64_t panel_parts = std::min(least, panels);
  return {panel_parts, divide_up(least, panel_parts)};
}

void run_task(const ConvolveImage& kernel, const Call& call, const Pass& pass, int64_t group,
              const float* all_packed, Range places, Range panels) {
  const kernels::PackedLayout& layout = pass.group.layout;
  const PackedForm form{pass.group, kernel.winograd_side};
  const kernels::WeightSource source =
      kernel.strides.source(call.read<char>(ConvolveImage::kWeights), call.read(ConvolveImage::kFilterScale),
                            group, layout.filters, pass.taps);
  float* scratch = call.task_scratch();
  if (!all_packed) form.pack(source, panels.begin, scratch);
  const float* packed =
      all_packed ? all_packed + pass.packed_offset + group * form.size() + panels.begin * form.panel_size()
                 : scratch;

  const auto channels = [&](ConvolveImage::Read read) {
    const float* all = call.read(read);
    return all ? all + group * layout.channels : nullptr;
  };
  // The direct kernel sees the panels as a convolution of their own.
  const int64_t skipped = kernel.winograd_side == 0 ? layout.filters_of(panels.begin).begin : 0;
  const int64_t filter = group * layout.filters + skipped;
  const kernels::Epilogue epilogue = call.epilogue().from(pass.output_offset + filter, filter);
  float* output = call.write(0) + pass.output_offset + filter;
  if (kernel.winograd_side == 0) {
    kernels::Convolution rest = pass.group;
    rest.layout.filters -= skipped;
    const float* input = channels(ConvolveImage::kImage) + (rest.is_depthwise ? skipped : 0);
    kernels::convolve(rest, input, packed, epilogue, output, places, {0, panels.size()},
                      scratch + form.panel_size());
  } else {
    behind_gate<LinkGate::kWinograd, kernels::convolve_winograd>()(
        {pass.group, kernel.winograd_side},
        {channels(ConvolveImage::kImage), channels(ConvolveImage::kInputScale),
         channels(ConvolveImage::kInputShift), packed, source, epilogue, output, scratch + form.panel_size()},
        places, panels);
  }
}

}  // namespace

kernels::WeightSource FilterStrides::source(const void* weights, const float* scale, int64_t group_index,
                                            int64_t group_filters, const std::vector<int64_t>& taps) const {
  return {static_cast<const char*>(weights) + group_index * group * sizeof(float), filter, channel,
          scale ? scale + group_index * group_filters : nullptr, taps.empty() ? nullptr : taps.data()};
}

int64_t PackedForm::panel_size() const {
  if (group.in_bfloat16) return kernels::bfloat16_layout(group.layout).only(0).size();
  if (winograd_side == 0) return group.layout.only(0).size();
  return kernels::Winograd{group, winograd_side}.panel_size();
}

int64_t PackedForm::size() const {
  if (group.in_bfloat16) return kernels::bfloat16_layout(group.layout).size();
  return winograd_side == 0 ? group.layout.size() : group.layout.panels() * panel_size();
}

void PackedForm::pack(const kernels::WeightSource& source, int64_t panel, float* to) const {
  if (group.in_bfloat16)
    return behind_gate<LinkGate::kOnlySessions, kernels::pack_bfloat16_panel>()(group.layout, source, panel,
                                                                                to);
  if (winograd_side == 0)
    return behind_gate<LinkGate::kPacking, kernels::pack_panel>()(group.layout, source, panel, to);
  behind_gate<LinkGate::kWinograd, kernels::transform_panel>()({group, winograd_side}, source, panel, to);
}

std::vector<int64_t> ConvolveImage::packing() const {
  // Winograd's method transforms the weights in another way for each stride.
  const int64_t stride = winograd_side != 0 ? passes.front().group.window.x.stride : 0;
  std::vector<int64_t> form = {winograd_side, stride, groups, strides.filter};
  for (const Pass& pass : passes) {
    const kernels::PackedLayout& layout = pass.group.layout;
    form.insert(form.end(), {pass.group.in_bfloat16, layout.by_filter, layout.filters, layout.taps});
    form.insert(form.end(), pass.taps.begin(), pass.taps.end());
  }
  return form;
}

int64_t ConvolveImage::packed_size() const {
  return passes.back().packed_offset + groups * PackedForm{passes.back().group, winograd_side}.size();
}

void ConvolveImage::pack(const void* weights, const float* scale, float* packed) const {
  for (const Pass& pass : passes) {
    const PackedForm form{pass.group, winograd_side};
    for (int64_t group = 0; group < groups; ++group) {
      const auto source = strides.source(weights, scale, group, pass.group.layout.filters, pass.taps);
      float* to = packed + pass.packed_offset + group * form.size();
      for (int64_t panel = 0; panel < pass.group.layout.panels(); ++panel)
        form.pack(source, panel, to + panel * form.panel_size());
    }
  }
}

void PackFilters::run(const Call& call) const {
  convolution.pack(call.read<char>(0), call.read(1), call.write(0));
}

int64_t ConvolveImage::task_scratch() const {
  int64_t floats = 0;
  for (const Pass& pass : passes)
    floats = std::max(floats, PackedForm{pass.group, winograd_side}.panel_size());
  if (winograd_side != 0) floats += kernels::Winograd{passes.front().group, winograd_side}.scratch_size();
  return (floats + kernels::scratch_floats(passes.front().group)) * static_cast<int64_t>(sizeof(float));
}

// Winograd's method reports the operation count of the direct one, so that their rates compare.
Description ConvolveImage::describe() const {
  double flops = 0;
  for (const Pass& pass : passes) {
    const kernels::PackedLayout& layout = pass.group.layout;
    flops += 2 * static_cast<double>(pass.group.window.output_pixels()) *
             static_cast<double>(groups * layout.filters * layout.channels * layout.taps);
  }
  const kernels::Convolution& first = passes.front().group;
  const char* direct = first.layout.taps == 1 ? "gemm" : "convolution";
  if (first.in_bfloat16) direct = first.layout.taps == 1 ? "gemm in bfloat16" : "convolution in bfloat16";
  const char* winograd = winograd_side == 4 ? "winograd 4x4" : "winograd 2x2";
  return {winograd_side == 0 ? direct : winograd, flops, kTermsAfterScale, /*can_overwrite_addend=*/true};
}

void ConvolveImage::run(const Call& call) const {
  const int64_t weights = groups * strides.group;
  const bool waits = weights > kFewWeights && call.is_first_use(kPacked);
  const float* packed = waits ? nullptr : call.read(kPacked);
  Cut cut = choose_cut(*this, call, packed != nullptr);
  if (packed && passes.size() > 1) {
    cut.places = std::max(cut.places, places_of(*this, passes.front()) / kPixelsBetweenPasses);
  }
  const int64_t parts = cut.panels * cut.places;
  call.pool().parallel_for(std::ssize(passes) * groups * parts, [&](int64_t task) {
    const Pass& pass = passes[task % std::ssize(passes)];
    const int64_t part = task / std::ssize(passes) % parts;
    const int64_t group = task / std::ssize(passes) / parts;
    const Range places = Range{0, places_of(*this, pass)}.part(part / cut.panels, cut.places);
    const Range panels = Range{0, pass.group.layout.panels()}.part(part % cut.panels, cut.panels);
    // The cut is that of the first pass, and the others may have more panels or fewer. The scratch holds one.
    const int64_t at_once = packed ? panels.size() : 1;
    for (int64_t first = panels.begin; first < panels.end; first += at_once)
      run_task(*this, call, pass, group, packed, places, {first, first + at_once});
  });
  if (waits) host::release_weights(call.read<char>(kWeights), weights * int64_t{sizeof(float)});
}

}  // namespace nnferry::runtime
