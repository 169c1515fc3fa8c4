#include "edits/dequantize/dequantize.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "analysis/inference.h"
#include "api/transforms/edits.h"
#include "api/transforms/retarget.h"
#include "api/transforms/transforms.h"
#include "base/text.h"
#include "edits/dequantize/float_lstm.h"
#include "edits/port_names.h"
#include "edits/port_nodes.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "opset/move_model.h"
#include "opset/rules.h"
#include "simplify/interface.h"
#include "verify/rounding/dequantized.h"

namespace nnferry {
namespace {

// The default tolerance for the rounding of 8-bit activations, which the float model no longer has.
constexpr double kErrorOfInt8 = 0.1;
constexpr int kFirstOpsetWithQuantization = 10;

int64_t count_quantized_nodes(const Model& model) {
  int64_t count = std::ssize(edits::quantized_nodes(*model.graph));
  for (const Function& function : model.functions)
    count += std::ssize(edits::quantized_nodes(*function.body));
  return count;
}

// Local functions are inlined, and the vendor's quantized operators become standard ones. QGemm and
// DynamicQuantizeLSTM would lose their form that way.
void make_quantization_standard(Job& job) {
  if (!job.model().functions.empty()) {
    Model inlined = clone(job.model());
    opset::inline_at_own_opset(inlined);
    job.replace_model(std::move(inlined));
  }
  const Model& model = job.model();
  opset::Target target = {static_cast<int>(
      std::max<int64_t>(imported_opset(model.opsets).value_or(0), kFirstOpsetWithQuantization))};
  target.float_weights = true;
  for (const Node* node : edits::quantized_nodes(*model.graph)) {
    const Schema& schema = *node->schema;
    const bool keeps_form = schema.name == "QGemm" || schema.name == "DynamicQuantizeLSTM";
    if (!schema.domain.empty() && !keeps_form && opset::find_decomposition(schema) != nullptr)
      target.without.insert(schema.domain + "." + schema.name);
  }
  for_each_node(*model.graph, [&](const Node& node) {
    if (node.schema != nullptr && node.op_type == "NhwcMaxPool") target.without.insert(node.op_type);
  });
  if (!target.without.empty() || imported_opset(model.opsets) != target.opset)
    job.replace_model(retarget(model, target).model);
}

// The rounding inside an LSTM cannot be replayed step by step. So the check layer by layer starts from this
// model, and only the error of the outputs covers that rounding.
Model with_float_lstms(Job& job) {
  Model model = clone(job.model());
  sort_nodes(*model.graph);
  update_facts(model);
  if (const int64_t count = edits::dequantize_lstms(model); count > 0) {
    job.report.notes.add(Code::kNote,
                         fmt::format("the rounding in {} is measured at the outputs, and not layer by layer",
                                     counted(count, "quantized LSTM")));
  }
  return model;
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

[[noreturn]] void fail_on_difference(const Problem& difference, Remedy remedy) {
  throw Error(
      ErrorKind::kCheckFailed,
      {difference,
       {{}, "verification failed, so nothing was written", std::move(remedy), Code::kNothingWritten}});
}

void add_check(Job& job, Verification found) {
  if (found.divergence) fail_on_difference(*found.divergence, "please report this as a fault of nnferry");
  job.report.add(std::move(found));
}

// Any finite error passes here, so that it is measured on every sample.
Verification measure_error(const Job& job, const Model& in_float) {
  const OutputRule any_error = OutputRule::within(std::numeric_limits<float>::max());
  const VerifyOptions options = {Relation::kLossy, job.samples_of_result(), any_error,
                                 "the quantized model and the float one"};
  Verification found = verify(with_float_outputs(job.loaded.model), with_float_outputs(in_float), options);
  if (found.divergence) fail_on_difference(*found.divergence, advise("leave out {}", Option::kDequantize));
  if (!options.samples.are_real()) {
    found.gaps.add(Code::kNoRealInputs, "the error of dequantizing on real inputs",
                   advise("give some, as the model takes them, with {}", Option::kInputs));
  }
  return found;
}

// The error as a runtime's is judged: a share of the output's largest magnitude, or of its labels.
double error_of_whole(const OutputError& output, const Graph& graph) {
  const Comparison& worst = output.worst.value();
  const DType type = edits::port_named(graph.outputs(), output.name)->value->fact.dtype;
  return is_float(type) && worst.peak > 0 ? std::min(worst.relative_error, worst.largest_error / worst.peak)
                                          : worst.relative_error;
}

// Its steps follow the largest value of each input, so other inputs than the samples may be rounded far more.
bool quantizes_dynamically(const Model& model) {
  bool found = false;
  for_each_node(model, [&](const Node& node) { found |= node.op_type.starts_with("DynamicQuantize"); });
  return found;
}

void judge_error(Job& job, const OutputError& output, double tolerance, LargeError large_error) {
  const double error = output.worst.value().relative_error;
  const std::string excess = fmt::format(
      "without the quantized model's rounding, output {} has an error of {:.2g}, where the tolerance is "
      "{:.2g}",
      quote(output.name), error, tolerance);
  const Remedy accept = advise("accept that with {}", Option::kTolerance, fmt::format("{:.2g}", 1.1 * error));
  if (job.options.tolerance) fail_on_difference({{}, excess, accept, Code::kToleranceNotMet}, {});
  if (large_error == LargeError::kRefuse &&
      (quantizes_dynamically(job.model()) || error_of_whole(output, *job.model().graph) > tolerance)) {
    throw Error(
        ErrorKind::kUnsupported,
        fmt::format("{} takes this model only in float, but {}", printable(job.profile->name), excess),
        advise(fmt::format("measure it on real samples with {}, or accept it with {{}}", Option::kInputs),
               Option::kDequantize),
        Code::kToleranceNotMet);
  }
}

void report_error(Job& job, const Model& in_float, double tolerance, LargeError large_error) {
  Verification measured = measure_error(job, in_float);
  std::vector<OutputError> too_large = measured.outputs;
  std::erase_if(too_large, [&](const OutputError& output) {
    return !output.worst || output.worst->relative_error <= tolerance;
  });
  std::ranges::sort(too_large, std::greater(),
                    [](const OutputError& output) { return output.worst.value().relative_error; });
  for (const OutputError& output : too_large) judge_error(job, output, tolerance, large_error);
  if (!too_large.empty()) {
    measured.checked = {};  // it would say that the outputs agree
    measured.notes.add(Code::kRounding,
                       "the error of dequantizing is the rounding that the float model leaves out",
                       advise("a larger {} accepts it", Option::kTolerance));
  }
  add_measured_errors(measured, "dequantized", tolerance);
  job.report.add(std::move(measured));
}

void note_result(Job& job, const Model& in_float, int64_t before) {
  const std::vector<const Node*> left = edits::quantized_nodes(*in_float.graph);
  job.report.notes.add(
      Code::kNote,
      left.empty()
          ? fmt::format("computes in float, in place of {}", counted(before, "quantized node"))
          : fmt::format("{} left, from {} on: a scale is not constant, or the integers themselves are used",
                        counted(std::ssize(left), "quantized node"), left.front()->label()));
}

class Dequantization final : public Transform {
 public:
  void apply(Job& job) override {
    if (count_quantized_nodes(job.model()) == 0)
      return job.report.notes.add(Code::kNote, "the model has no quantized operator that nnferry knows");
    dequantize(job, LargeError::kReport);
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

void dequantize(Job& job, LargeError large_error) {
  const int64_t before = count_quantized_nodes(job.model());
  if (before == 0) return;
  if (job.checking.relation == Relation::kPiece) job.verify_so_far();
  if (!job.options.keep_defaults) make_defaults_constant(job);
  make_quantization_standard(job);
  job.verify_so_far();
  job.forget_original();

  const Model layered = with_float_lstms(job);
  Model model = clone(layered);
  update_facts(model);
  const edits::RoundingPoints points = edits::dequantize_graph(model);
  drop_unused_imports(model);
  simplify::add_weights_to_inputs_if_required(model);
  Validity validity = validity_of(job.model(), model);
  if (!validity.new_violations.empty())
    throw Error(ErrorKind::kCheckFailed, std::move(validity.new_violations));
  if (job.options.verify && count_quantized_nodes(layered) > 0)
    add_check(job, verify_up_to_rounding(layered, model, points, job.samples_of_result()));
  edits::remove_marks(*model.graph, points);

  const double tolerance = job.options.tolerance.value_or(kErrorOfInt8);
  if (job.options.verify) report_error(job, model, tolerance, large_error);
  note_result(job, model, before);
  job.replace_model(std::move(model));
  job.forget_original();
  job.checking.rule.reset();  // the tolerance is for this error, and must not hide faults of later changes
  job.rule_for_references = OutputRule::within(tolerance);
}

std::unique_ptr<Transform> dequantization() { return std::make_unique<Dequantization>(); }

}  // namespace nnferry
