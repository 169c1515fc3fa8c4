#include "edits/dequantize/dequantize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/inference.h"
#include "api/transforms/edits.h"
#include "api/transforms/retarget.h"
#include "api/transforms/transforms.h"
#include "base/text.h"
#include "edits/port_nodes.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "opset/move_model.h"
#include "opset/rules.h"
#include "simplify/interface.h"

namespace nnferry {
namespace {

// The default tolerance: the rounding of 8-bit activations that the float model no longer has.
constexpr double kErrorOfInt8 = 0.2;
constexpr int kFirstOpsetWithQuantization = 10;

int64_t count_quantized_nodes(const Model& model) {
  int64_t count = std::ssize(edits::quantized_nodes(*model.graph));
  for (const Function& function : model.functions)
    count += std::ssize(edits::quantized_nodes(*function.body));
  return count;
}

// The vendor's quantized operators become standard ones first. QGemm would lose its form that way.
Model with_standard_quantization(Model model) {
  opset::Target target = {static_cast<int>(
      std::max<int64_t>(imported_opset(model.opsets).value_or(0), kFirstOpsetWithQuantization))};
  for (const Node* node : edits::quantized_nodes(*model.graph)) {
    const Schema& schema = *node->schema;
    if (!schema.domain.empty() && schema.name != "QGemm" && opset::find_decomposition(schema) != nullptr)
      target.without.insert(schema.domain + "." + schema.name);
  }
  if (target.without.empty() && imported_opset(model.opsets) == target.opset) return model;
  return retarget(model, target).model;
}

void drop_unused_imports(Model& model) {
  std::set<std::string> used = {""};
  for_each_node(model, [&](const Node& node) { used.insert(node.domain); });
  std::erase_if(model.opsets, [&](const OpsetImport& entry) {
    return entry.domain == "com.microsoft" && !used.contains(entry.domain);
  });
}

// A quantized output is compared by the size of its error, and not by how many of its integers differ.
Model with_float_outputs(const Model& model) {
  Model copy = clone(model);
  update_facts(copy);
  edits::Options casts;
  for (const Port& port : copy.graph->outputs()) {
    const bool is_new = std::ranges::count(casts.dtypes, port.value->name(), &edits::PortType::name) == 0;
    if (is_new && port.value->producer() && is_integer(port.value->fact.dtype) &&
        bit_width(port.value->fact.dtype) <= 16)
      casts.dtypes.push_back({port.value->name(), DType::kFloat});
  }
  for (const edits::PortEdit& edit : edits::plan_ports(*copy.graph, casts)) edits::edit_port(copy, edit);
  return copy;
}

[[noreturn]] void fail_on_error(const Verification& failed, double tolerance) {
  double error = 0;
  for (const OutputError& output : failed.outputs) {
    if (output.worst) error = std::max(error, output.worst->relative_error);
  }
  std::vector<Problem> problems = {
      *failed.divergence, {{}, "verification failed, so nothing was written", {}, Code::kNothingWritten}};
  if (std::isfinite(error) && error > tolerance) {
    problems.push_back(
        {{},
         fmt::format("the float model is off by {:.2g} from the quantized one, where the tolerance is {:.2g}",
                     error, tolerance),
         advise("accept that with {}", Option::kTolerance, fmt::format("{:.2g}", 1.1 * error)),
         Code::kToleranceNotMet});
  }
  throw Error(ErrorKind::kCheckFailed, std::move(problems));
}

Verification measure_error(const Job& job, const Model& in_float, double tolerance) {
  VerifyOptions options = {Relation::kLossy, job.samples_of_result(), OutputRule::within(tolerance),
                           "the quantized model and the float one"};
  const bool has_real_inputs = options.samples.count > 0 && options.samples.assumption.empty();
  // Some models amplify their own rounding, which is no fault of the float one. A larger error is therefore
  // only a gap if rounding to 8 bits, as bfloat16 does, explains it.
  if (!job.options.tolerance)
    options.rule = {.tolerance = options.rule->tolerance, .precision = DType::kBfloat16};
  Verification found = verify(with_float_outputs(job.loaded.model), with_float_outputs(in_float), options);
  if (found.divergence) fail_on_error(found, tolerance);
  if (!has_real_inputs) {
    found.gaps.add(Code::kNoRealInputs, "the error of dequantizing on real inputs",
                   advise("give some, as the model takes them, with {}", Option::kInputs));
  }
  add_measured_errors(found, "dequantized", tolerance);
  return found;
}

class Dequantization final : public Transform {
 public:
  void apply(Job& job) override {
    if (count_quantized_nodes(job.model()) == 0)
      return job.report.notes.add(Code::kNote, "the model has no quantized operator that nnferry knows");
    dequantize(job);
    errors_ = job.report.outputs;
  }

  // The later, exact changes would otherwise leave an error of 0 in the report.
  void describe(Job& job, RewriteReport& /*report*/) override {
    if (!errors_.empty() && !job.options.float16) job.report.outputs = errors_;
  }

 private:
  std::vector<OutputError> errors_;
};

}  // namespace

void dequantize(Job& job) {
  const int64_t before = count_quantized_nodes(job.model());
  if (before == 0) return;
  job.verify_so_far();
  job.forget_original();
  if (!job.options.keep_defaults) make_defaults_constant(job);
  Model model = clone(job.model());
  opset::inline_at_own_opset(model);
  model = with_standard_quantization(std::move(model));
  sort_nodes(*model.graph);
  update_facts(model);
  edits::dequantize_graph(model);
  drop_unused_imports(model);
  simplify::add_weights_to_inputs_if_required(model);

  Validity validity = validity_of(job.model(), model);
  if (!validity.new_violations.empty())
    throw Error(ErrorKind::kCheckFailed, std::move(validity.new_violations));
  const double tolerance = job.options.tolerance.value_or(kErrorOfInt8);
  if (job.options.verify) job.report.add(measure_error(job, model, tolerance));
  const std::vector<const Node*> left = edits::quantized_nodes(*model.graph);
  job.report.notes.add(
      Code::kNote,
      left.empty()
          ? fmt::format("computes in float, in place of {}", counted(before, "quantized node"))
          : fmt::format("{} left, from {} on: a scale is not constant, or the integers themselves are used",
                        counted(std::ssize(left), "quantized node"), left.front()->label()));
  job.replace_model(std::move(model));
  job.forget_original();
  job.rule_for_references = OutputRule::within(tolerance);
}

std::unique_ptr<Transform> dequantization() { return std::make_unique<Dequantization>(); }

}  // namespace nnferry
