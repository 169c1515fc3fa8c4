#include "compiler/output/trimming.h"

#include <fmt/format.h>

namespace nnferry::compiler {
namespace {

using kernels::LinkGate;

// Those of runtime/standalone/interface.cpp.
constexpr std::string_view kFunctions[] = {"arena_bytes", "create",       "create_in",    "destroy", "error",
                                           "input_shape", "output_shape", "result_shape", "run"};

}  // namespace

Trimming trimming_for(const OpenGates& open, std::string_view name) {
  // The tables for unwinding would refer to the C++ library.
  Trimming trimming = {
      .cut_sections = {"--remove-section=.eh_frame"},
      .keep_reachable = {"-r", "-nostdlib", "-Wl,--gc-sections", "-Wl,--force-group-allocation"},
      .hide_symbols = {"--strip-unneeded"}};
  for (int gate = 0; gate < static_cast<int>(LinkGate::kCount); ++gate) {
    if (!open.contains(static_cast<LinkGate>(gate)))
      trimming.cut_sections.push_back(fmt::format("--remove-section=.rela.*12gate_pointerILi{}E*", gate));
  }
  for (const std::string_view function : kFunctions) {
    trimming.keep_reachable.push_back(fmt::format("-Wl,--undefined=nnferry_{}", function));
    trimming.hide_symbols.push_back(fmt::format("--redefine-sym=nnferry_{1}={0}_{1}", name, function));
    trimming.hide_symbols.push_back(fmt::format("--keep-global-symbol={}_{}", name, function));
  }
  return trimming;
}

}  // namespace nnferry::compiler
