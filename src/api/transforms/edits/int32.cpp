#include <algorithm>
#include <utility>

#include "analysis/inference.h"
#include "api/transforms/edits.h"
#include "api/transforms/edits/interface.h"
#include "api/transforms/transforms.h"
#include "base/text.h"
#include "edits/int32/narrow.h"
#include "edits/int32/operands.h"
#include "edits/ranges.h"
#include "interp/interpreter.h"
#include "ir/clone.h"
#include "ir/op_types.h"
#include "ir/traversal.h"
#include "opset/move_model.h"
#include "rewrite/cut.h"
#include "rewrite/dead_code.h"
#include "verify/interface/translations.h"

namespace nnferry {
namespace {

// Leaves only the nodes that those values need, since most of a model usually comes after its integers.
void keep_only_sources_of(const std::set<std::string>& names, Graph& graph) {
  std::vector<Port> ends;
  for (const Node& node : graph.nodes()) {
    for (Value* output : node.outputs()) {
      if (output != nullptr && (names.contains(output->name()) || !node.subgraphs().empty()))
        ends.push_back({output});
    }
  }
  set_outputs(graph, ends);
  erase_dead_code(graph);
}

// Generated integers are small. A product of them that is already this large, as in a hash, may well overflow
// on real ones.
bool is_large_product(const Node& node, const Tensor& result) {
  constexpr int64_t kLarge = 1 << 20;
  const bool is_of_sizes = node.output()->fact.elements().has_value();
  return is_any_of(node, {"MatMul", "Mul", "Pow", "ReduceProd"}) && !is_of_sizes &&
         std::ranges::any_of(result.ints(),
                             [](int64_t number) { return number > kLarge || number < -kLarge; });
}

// Runs the int64 model, since in the int32 one an overflow may have wrapped around unseen.
void check_ranges_on_samples(const Model& wide, const std::set<std::string>& names, const GivenSamples& given,
                             Findings& gaps) {
  Model sources = clone(wide);
  keep_only_sources_of(names, *sources.graph);
  update_facts(sources);
  const Interpreter interpreter(sources, Unrunnable::kFailWhenReached);
  std::optional<Error> overflow;
  const Observer watch = [&](const Node& node, std::span<const Datum> outputs) {
    for (size_t position = 0; position < outputs.size() && !overflow; ++position) {
      const Value* value = node.output(position);
      if (!edits::is_int64(value) || !names.contains(value->name())) continue;
      if (const auto number = edits::first_out_of_range(outputs[position].tensor(), DType::kInt32))
        overflow = edits::beyond_int32(node.place(), value->name(), *number);
      if (given.count == 0 && position == 0 && is_large_product(node, outputs.front().tensor())) {
        gaps.add({node.place(),
                  "whether it stays within int32 on real inputs, since it multiplies large integers",
                  advise("give some with {}", Option::kInputs), Code::kNoRealInputs});
      }
    }
  };
  const auto run = [&](const Feeds& feeds, SampleKind /*kind*/) {
    try {
      interpreter.run(feeds, watch);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnsupported) throw;  // verification names what cannot run
    }
    return SampleOutcome{.counts = true, .is_clean = true, .diverges = overflow.has_value()};
  };
  Verification unused;  // the verification of the result reports the same gaps
  SampleLoop(wide, nullptr, given, Extremes::kLeaveOut)
      .run({run, [](bool for_other_sizes) { return for_other_sizes; }}, unused);
  if (overflow) throw Error(*overflow);
}

void record_ports(const Graph& before, const std::vector<std::string>& names, bool are_inputs,
                  EditedModel& edited) {
  std::vector<PortChange> changes;
  for (const std::string& name : names) {
    changes.push_back(change_of({name, are_inputs, Fact::tensor(DType::kInt64).type(), DType::kInt32}));
    edited.notes.add(Code::kInterfaceChanged, describe_change(before, *edited.model.graph, name, are_inputs));
  }
  (are_inputs ? edited.change.inputs : edited.change.outputs).add(std::move(changes));
}

class Int32 final : public Transform {
 public:
  void apply(Job& job) override { narrow_to_int32(job); }
};

}  // namespace

void narrow_to_int32(Job& job) {
  if (job.checking.relation == Relation::kPiece) job.verify_so_far();
  EditedModel edited;
  Model wide = clone(job.model());
  if (!wide.functions.empty())
    edited.notes.add(Code::kInlinedFunctions,
                     "local functions were inlined, since each call may need other types");
  opset::inline_at_own_opset(wide);
  sort_nodes(*wide.graph);
  reach_editable_opset(wide, edited.notes);
  update_facts(wide);

  edited.model = clone(wide);
  update_facts(edited.model);
  const edits::Narrowed narrowed = edits::narrow_to_int32(edited.model);
  if (narrowed.is_empty()) return;
  if (narrowed.casts > 0 && job.excluded.contains("Cast"))
    unsupported("{} needs Cast, which {} rules out", Option::kInt32, Option::kWithout);
  if (job.options.verify && !narrowed.assumed_in_range.empty())
    check_ranges_on_samples(wide, narrowed.assumed_in_range, job.samples_of_result(), job.report.gaps);

  record_ports(*wide.graph, narrowed.inputs, true, edited);
  record_ports(*wide.graph, narrowed.outputs, false, edited);
  edited.change.retyped = narrowed.retyped;
  std::string note = "integers are int32, so they must stay below 2^31";
  if (narrowed.casts > 0)
    note += fmt::format("; added {} where int64 is needed", counted(narrowed.casts, "Cast"));
  edited.notes.add(Code::kNote, note);
  adopt_edit(job, std::move(edited));
}

std::unique_ptr<Transform> change_to_int32() { return std::make_unique<Int32>(); }

}  // namespace nnferry
