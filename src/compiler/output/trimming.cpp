#include "compiler/output/trimming.h"

#include <fmt/format.h>
#include <set>

#include "kernels/simd/gates.h"
#include "runtime/steps/attention/attend.h"
#include "runtime/steps/conv/convolution.h"
#include "runtime/steps/conv/image_convolution.h"
#include "runtime/steps/conv/separable.h"
#include "runtime/steps/gemm/compact.h"

namespace nnferry::compiler {
namespace {

using kernels::LinkGate;

// Those of runtime/standalone/interface.cpp.
constexpr std::string_view kFunctions[] = {"arena_bytes", "create",       "create_in",    "destroy", "error",
                                           "input_shape", "output_shape", "result_shape", "run"};

// The gates that a plan may pass, on any input and with any number of threads.
class OpenGates : public std::set<LinkGate> {
 public:
  void add(const runtime::Kernel& kernel) {
    if (const auto* image = kernel.as<runtime::ConvolveImage>()) {
      open_if(image->winograd_side != 0, LinkGate::kWinograd);
      for (const runtime::ConvolveImage::Pass& pass : image->passes) add_product(pass.group);
    } else if (const auto* separable = kernel.as<runtime::ConvolveSeparable>()) {
      if (separable->expand) add_product(*separable->expand);
      if (separable->project) add_product(*separable->project);
    } else if (const auto* packed = kernel.as<runtime::MultiplyPacked>()) {
      add_product({.layout = packed->layout, .in_bfloat16 = packed->in_bfloat16});
    } else if (const auto* compact = kernel.as<runtime::MultiplyCompact>()) {
      insert(LinkGate::kWideTiles);
      open_if(compact->product.in_bfloat16, LinkGate::kBfloat16);
    } else if (const auto* attend = kernel.as<runtime::Attend>()) {
      open_if(attend->attention.in_bfloat16, LinkGate::kBfloat16);
    }
  }

 private:
  void open_if(bool is_needed, LinkGate gate) {
    if (is_needed) insert(gate);
  }

  void add_product(const kernels::Convolution& convolution) {
    open_if(convolution.in_bfloat16, LinkGate::kBfloat16);
    open_if(convolution.layout.by_filter || convolution.is_depthwise, LinkGate::kFewFilters);
    open_if(convolution.layout.has_wide_tiles(), LinkGate::kWideTiles);
  }
};

}  // namespace

Trimming trimming_for(const runtime::Executable& executable, std::string_view name) {
  OpenGates open;
  open.insert(static_cast<LinkGate>(executable.processor.vectors));
  for (const runtime::Variant& variant : executable.variants) {
    for (const runtime::Step& step : variant.plan.steps) open.add(step.kernel);
  }
  Trimming trimming = {
      .keep_reachable = {"-r", "-nostdlib", "-Wl,--gc-sections", "-Wl,--force-group-allocation"},
      .hide_symbols = {"--strip-unneeded"}};
  for (int gate = 0; gate < static_cast<int>(LinkGate::kCount); ++gate) {
    if (!open.contains(static_cast<LinkGate>(gate)))
      trimming.cut_gates.push_back(fmt::format("--remove-relocations=*12gate_pointerILi{}E*", gate));
  }
  for (const std::string_view function : kFunctions) {
    trimming.keep_reachable.push_back(fmt::format("-Wl,--undefined=nnferry_{}", function));
    trimming.hide_symbols.push_back(fmt::format("--redefine-sym=nnferry_{1}={0}_{1}", name, function));
    trimming.hide_symbols.push_back(fmt::format("--keep-global-symbol={}_{}", name, function));
  }
  return trimming;
}

}  // namespace nnferry::compiler
