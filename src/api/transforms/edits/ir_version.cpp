#include "api/transforms/edits/ir_version.h"

#include <utility>

#include "analysis/inference.h"
#include "ir/clone.h"
#include "opset/ir_version.h"
#include "opset/target.h"
#include "simplify/interface.h"

namespace nnferry {
namespace {

Remedy remedy_for_ir_version(const Model& model, int wanted, int64_t lowest) {
  int fitting = newest_opset();
  while (fitting > opset::kOldestTarget && ir_version_for(fitting) > wanted) --fitting;
  const Remedy higher = advise("choose {}", Option::kIrVersion, std::to_string(lowest));
  if (imported_opset(model.opsets) <= fitting) return higher;
  return advise("add {}, or " + higher.text, Option::kOpset, std::to_string(fitting));
}

}  // namespace

void apply_ir_version(Job& job) {
  if (!job.ir_version || *job.ir_version == job.model().ir_version) return;
  const int wanted = *job.ir_version;
  Model model = clone(job.model());
  update_facts(model);
  opset::lower_ir_version(model);
  if (model.ir_version > wanted) {
    throw Error(
        ErrorKind::kUnsupported,
        fmt::format("IR version {} cannot hold the model, which needs version {}", wanted, model.ir_version),
        remedy_for_ir_version(model, wanted, model.ir_version));
  }
  // Version 3 lists the weights as inputs, which a later version would take for defaults.
  if (wanted > model.ir_version && !model.inputs_override_initializers())
    simplify::remove_weights_from_inputs(model);
  model.ir_version = wanted;
  job.replace_model(std::move(model));
}

}  // namespace nnferry
