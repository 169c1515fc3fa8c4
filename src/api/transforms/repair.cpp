#include "api/transforms/repair.h"

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/checker.h"
#include "analysis/inference.h"
#include "analysis/structure.h"
#include "api/report_parts.h"
#include "base/codes.h"
#include "base/text.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "opset/move_model.h"
#include "rewrite/sizes/traced_sizes.h"
#include "simplify/interface.h"
#include "simplify/repairs.h"
#include "symbolic/names.h"

namespace nnferry {
namespace {

void add_signal_axes(const Model& model, Repairs& repairs) {
  bool is_needed = false;
  for_each_node(*model.graph, [&](const Node& node) { is_needed |= simplify::lacks_signal_axis(node); });
  if (!is_needed) return;
  Model& copy = repairs.with_other_nodes.emplace(clone(model));
  update_facts(copy);
  for_each_node(*copy.graph, [&](Node& node) {
    if (!simplify::lacks_signal_axis(node)) return;
    simplify::add_signal_axis(copy, node);
    repairs.notes.push_back(node.label() + ": its signal now has the last axis that the standard asks for");
  });
}

// ONNX Runtime's optimizers write operators of their own into the default domain, such as LayerNormalization
// before opset 17.
void replace_nonstandard_operators(const Model& model, Repairs& repairs) {
  std::set<std::string> names;
  for_each_node(model, [&](const Node& node) {
    if (node.schema != nullptr && is_outside_its_opset(*node.schema)) names.insert(node.op_type);
  });
  const int own_opset = static_cast<int>(imported_opset(model.opsets).value_or(0));
  if (names.empty() || own_opset < opset::kOldestTarget) return;
  try {
    const Model& current = repairs.with_other_nodes ? *repairs.with_other_nodes : model;
    opset::Moved moved = opset::move_model(current, {own_opset, {names.begin(), names.end()}});
    repairs.with_other_nodes = std::move(moved.model);
    repairs.notes.push_back(fmt::format("wrote {} with other operators, since opset {} has no valid one",
                                        join(std::vector(names.begin(), names.end())), own_opset));
    append(repairs.notes, moved.notes);
  } catch (const Error& error) {
    repairs.notes.push_back("it stays invalid: " + error.problems().front().text());
  }
}

// The input's declaration as the value of --shape, with a name for the traced axis.
std::string shape_setting(const Model& model, const TracedSize& traced) {
  const auto has_name = [&](const Port& port) { return port.value->name() == traced.input; };
  const auto& shape = *std::ranges::find_if(model.graph->inputs(), has_name)->declared.type.shape;
  std::vector<std::string> sizes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const std::string name = shape[axis].name.value_or("");
    const std::string made_up = axis == 0 ? "batch" : fmt::format("size{}", axis);
    const bool is_fixed = shape[axis].size.value_or(-1) >= 0;
    sizes.push_back(is_fixed ? std::to_string(*shape[axis].size) : is_identifier(name) ? name : made_up);
  }
  return traced.input + "=" + join(sizes, ",");
}

class Repairing final : public Transform {
 public:
  bool is_asked_for(const Job& /*job*/) const override { return false; }

  void apply(Job& job) override {
    const bool is_exact_copy = !job.asks_for_change && !job.options.verify;
    // A translation is valid by construction, and checked as such.
    if (job.loaded.format == Format::kMxnet || is_exact_copy) return;
    const bool moves = job.options.opset || job.profile;
    Repairs repairs =
        repair_model(job.model(), moves ? NonstandardOperators::kKeep : NonstandardOperators::kReplace);
    // A fixed size declared behind a free one passes the checker, but runtimes plan their memory by it. Only
    // a mere change of the file format keeps it.
    if (job.asks_for_change && simplify::fix_declarations(*job.model().graph) > 0)
      repairs.notes.emplace_back(simplify::kRenewedShapesNote);
    if (!repairs.notes.empty()) job.validity.reset();
    if (repairs.with_other_nodes) job.replace_model(std::move(*repairs.with_other_nodes));
    job.report.notes.add_notes(repairs.notes);
    for (const Problem& note : traced_size_notes(job.model())) job.report.notes.add(note);
  }
};

}  // namespace

Repairs repair_model(Model& model, NonstandardOperators nonstandard) {
  Repairs repairs;
  try {
    if (check_model(model).violations.empty()) return repairs;
    repairs.notes = simplify::repair_form(model);
    add_signal_axes(model, repairs);
    if (nonstandard == NonstandardOperators::kReplace) replace_nonstandard_operators(model, repairs);
  } catch (const Error& error) {
    repairs.notes.push_back("it cannot be repaired: " + error.problems().front().text());
  }
  return repairs;
}

std::vector<Problem> traced_size_notes(const Model& model) {
  std::vector<Problem> notes;
  for (const TracedSize& traced : find_traced_sizes(model)) {
    notes.push_back({traced.where, describe(traced) + ", so the model does not work at other sizes",
                     advise("`nnferry convert` tries to repair that with {}", Option::kShape,
                            shape_setting(model, traced)),
                     Code::kOneSizeOnly});
  }
  return notes;
}

std::unique_ptr<Transform> repairing() { return std::make_unique<Repairing>(); }

}  // namespace nnferry
