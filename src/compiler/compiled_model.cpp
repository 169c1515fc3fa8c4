#include "compiler/compiled_model.h"

#include <algorithm>
#include <utility>

#include "base/progress.h"
#include "base/text.h"
#include "compiler/plan/variant.h"
#include "ir/traversal.h"
#include "kernels/simd/instruction_set.h"

namespace nnferry::compiler {
namespace {

void require_whole_bytes(const std::vector<NamedPort>& ports) {
  for (const NamedPort& port : ports) {
    if (bit_width(port.dtype) < 8)
      unsupported("{} has the type {}, which C has no array of", quote(port.name), name_of(port.dtype));
  }
}

std::optional<DType> narrow_type_of(const Model& model) {
  std::optional<DType> found;
  for_each_node(model, [&](const Node& node) {
    for (const Value* input : node.inputs()) {
      const bool is_weight = input != nullptr && input->has_initializer();
      if (is_weight && (input->fact.dtype == DType::kFloat16 || input->fact.dtype == DType::kBfloat16))
        found = input->fact.dtype;
    }
  });
  return found;
}

}  // namespace

void plan_model(const std::vector<FixedModel>& variants, EnginePrecision precision, CompiledModel& compiled) {
  const kernels::PlanningScope planning(compiled.cpu.processor);
  Progress progress("planning", std::ssize(variants));
  std::vector<runtime::Variant> planned;
  for (const auto& [sizes, model] : variants) {
    PlannedVariant next = plan_variant(*model, precision, compiled.constants);
    if (planned.empty()) {
      for (const Value* input : model->graph->required_inputs())
        compiled.inputs.push_back({input->name(), input->fact.dtype});
      for (const DType type : next.output_types)
        compiled.outputs.push_back({model->graph->output(compiled.outputs.size())->name(), type});
    }
    compiled.failing_branches.push_back(std::move(next.failing_branches));
    planned.push_back(std::move(next.variant));
    planned.back().sizes = sizes;
    progress.advance();
  }
  require_whole_bytes(compiled.inputs);
  require_whole_bytes(compiled.outputs);
  compiled.linked = link_variants(std::move(planned), compiled.constants, compiled.cpu.processor,
                                  narrow_type_of(*variants.front().model));
  compiled.image = image_of(compiled.linked.executable, compiled.name);
}

}  // namespace nnferry::compiler
