#include <nlohmann/json.hpp>

#include "base/options.h"
#include "cli/reports/reports.h"
#include "target/profile_file.h"

namespace nnferry::cli {
namespace {

using Json = nlohmann::ordered_json;

// Prints ASCII only, since names from a model may be invalid UTF-8 or hold terminal control codes.
void print(const Json& document) {
  fmt::print("{}\n", document.dump(2, ' ', true, Json::error_handler_t::replace));
}

template <class Item, class Describe>
Json array_of(const std::vector<Item>& items, Describe describe) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(describe(item));
  return array;
}

Json setting_json(const Setting& setting) {
  return {{"option", name_of(setting.option)},
          {"value", setting.value.empty() ? Json() : Json(setting.value)}};
}

Json problem_json(const Problem& problem) {
  return {{"where", problem.where.text},
          {"node", problem.where.node},
          {"op", problem.where.op},
          {"code", name_of(problem.code)},
          {"what", problem.what},
          {"remedy", problem.remedy.text},
          {"options", array_of(problem.remedy.settings, setting_json)}};
}

Json port_json(const PortSummary& port) { return {{"name", port.name}, {"type", port.type}}; }

Json output_error_json(const OutputError& output) {
  Json entry = {{"name", output.name}, {"type", output.type}};
  if (const std::optional<Comparison>& comparison = output.worst) {
    entry["agrees"] = comparison->agrees();
    entry["largest_error"] = comparison->largest_error;
    entry["relative_error"] = comparison->relative_error;
    entry["peak"] = comparison->peak;
    entry["mismatch"] = comparison->mismatch;
  }
  return entry;
}

Json output_json(const RunOutput& output) {
  return output_error_json({output.name, output.datum.type_text(), output.comparison});
}

Json step_json(const StepProfile& step) {
  return {{"node", step.node},
          {"op", step.op},
          {"kernel", step.kernel},
          {"ms", step.milliseconds},
          {"flops", step.flops},
          {"reference", step.reference},
          {"reason", step.reference ? Json(step.reason) : Json()}};
}

Json multiply_adds_json(const Cost& cost) {
  const Dim& count = cost.multiply_adds;
  return count.is_constant() ? Json(*count.constant()) : Json(count.text());
}

Json cost_json(const Cost& cost) {
  return {{"nodes", node_count(cost)},
          {"operators", cost.operator_counts},
          {"parameters", cost.parameters},
          {"parameter_bytes", cost.parameter_bytes},
          {"multiply_adds", multiply_adds_json(cost)}};
}

Json opset_json(const OpsetImport& entry) { return {{"domain", entry.domain}, {"version", entry.version}}; }

Json operator_json(const SupportedOperator& op) {
  return {{"domain", op.domain},         {"name", op.name},
          {"versions", op.versions},     {"not_standard", op.foreign_versions},
          {"decomposes", op.decomposes}, {"to_mxnet", op.to_mxnet}};
}

Json target_json(const std::shared_ptr<const target::Profile>& profile) {
  const auto [first, last] = standard_opsets(*profile);
  return {{"name", profile->name},       {"runtime", profile->runtime},
          {"version", profile->version}, {"description", profile->description},
          {"probed", profile->probed},   {"opsets", {first, last}}};
}

Json failed_form_json(const probe::FailedForm& failure) {
  return {{"form", failure.form}, {"kind", failure.kind}, {"detail", failure.detail}};
}

// Adds the findings twice: as lines of text for people, and as objects for programs.
void add_findings(const Verification& report, Json& document) {
  Json findings = Json::array();
  for (const auto& [kind, list] : report.findings_by_kind()) {
    document[std::string(kind)] = list->lines();
    for (const Problem& finding : list->all()) {
      findings.push_back({{"kind", kind}});
      findings.back().update(problem_json(finding));
    }
  }
  document["findings"] = std::move(findings);
}

Json precision_error_json(const PrecisionCost::Output& output) {
  return {{"name", output.name},
          {"largest_error", output.comparison.largest_error},
          {"relative_error", output.comparison.relative_error}};
}

template <class T>
Json before_and_after_json(const BeforeAndAfter<T>& figures) {
  return {{"before", figures.before}, {"after", figures.after}};
}

Json fidelity_json(const lossy::Fidelity& fidelity) {
  Json entry = {{"output", fidelity.output},
                {"measure", name_of(fidelity.measure)},
                {"error", fidelity.error},
                {"tolerance", fidelity.tolerance}};
  switch (fidelity.measure) {
    case lossy::Measure::kClasses:
      entry["answers"] = fidelity.answers;
      entry["agreeing_answers"] = fidelity.agreeing_answers;
      entry["expected_agreement"] = fidelity.expected_agreement;
      break;
    case lossy::Measure::kEmbedding:
      entry["mean_cosine"] = fidelity.mean_cosine;
      entry["worst_cosine"] = fidelity.worst_cosine;
      break;
    case lossy::Measure::kValues:
      entry["worst_channel"] = fidelity.worst_channel;
      break;
    case lossy::Measure::kLargest:
      break;
  }
  return entry;
}

Json layer_json(const QuantizedLayer& layer) {
  return {{"node", layer.node},
          {"op", layer.op},
          {"precision", layer.precision},
          {"reason", layer.reason.empty() ? Json() : Json(layer.reason)},
          {"error_share", layer.error_share ? Json(*layer.error_share) : Json()},
          {"bytes", before_and_after_json(layer.bytes)},
          {"milliseconds", before_and_after_json(layer.milliseconds)}};
}

Json variant_json(const CompiledVariant& variant) {
  return {{"sizes", variant.sizes},
          {"inputs", array_of(variant.inputs, port_json)},
          {"outputs", array_of(variant.outputs, port_json)},
          {"milliseconds", variant.milliseconds ? Json(*variant.milliseconds) : Json()}};
}

}  // namespace

void print_json(const RewriteReport& report) {
  Json document = {{"output", report.output_path},
                   {"opset", report.opset > 0 ? Json(report.opset) : Json()},
                   {"nodes", report.nodes}};
  if (!report.target.empty()) document["target"] = report.target;
  if (const std::optional<Simplification>& simplified = report.simplification) {
    document["before"] = cost_json(simplified->before);
    document["after"] = cost_json(simplified->after);
    document["passes"] = simplified->passes;
  }
  if (report.piece) {
    document["inputs"] = array_of(report.piece->inputs, port_json);
    document["outputs"] = array_of(report.piece->outputs, port_json);
  }
  document["verdict"] = name_of(report.verification.verdict());
  document["errors"] = array_of(report.verification.outputs, output_error_json);
  add_findings(report.verification, document);
  print(document);
}

void print_json(const QuantizeReport& report) {
  Json document = {{"output", report.output_path},
                   {"opset", report.opset},
                   {"target", report.target.empty() ? Json() : Json(report.target)},
                   {"scheme", report.scheme},
                   {"calibration_samples", report.calibration_samples},
                   {"held_out_samples", report.held_out_samples},
                   {"fidelity", array_of(report.fidelity, fidelity_json)},
                   {"bytes", before_and_after_json(report.bytes)},
                   {"milliseconds", before_and_after_json(report.milliseconds)},
                   {"slower", report.verification.notes.has(Code::kSlower)},
                   {"layers", array_of(report.layers, layer_json)},
                   {"verdict", name_of(report.verification.verdict())}};
  add_findings(report.verification, document);
  print(document);
}

void print_json(const CompileReport& report) {
  Json document = {{"output", report.folder},
                   {"name", report.name},
                   {"files", report.files},
                   {"cpu", report.cpu},
                   {"instructions", report.instructions},
                   {"precision", name_of(report.precision)},
                   {"code_bytes", report.code_bytes ? Json(*report.code_bytes) : Json()},
                   {"weight_bytes", report.weight_bytes},
                   {"prepared_bytes", report.prepared_bytes},
                   {"arena_bytes", report.arena_bytes},
                   {"size_names", report.size_names},
                   {"variants", array_of(report.variants, variant_json)},
                   {"verdict", name_of(report.verification.verdict())},
                   {"errors", array_of(report.verification.outputs, output_error_json)}};
  add_findings(report.verification, document);
  print(document);
}

void print_json(const Verification& report) {
  Json document = {{"verdict", name_of(report.verdict())},
                   {"outputs", array_of(report.outputs, output_error_json)},
                   {"first_difference", report.divergence ? problem_json(*report.divergence) : Json()}};
  add_findings(report, document);
  print(document);
}

void print_json(const InferReport& report) {
  print({{"output", report.output_path},
         {"values", report.coverage.values},
         {"resolved", report.coverage.resolved},
         {"outputs", array_of(report.outputs, port_json)},
         {"not_verified", report.gaps.lines()},
         {"notes", report.notes}});
}

void print_json(const RunReport& report) {
  print({{"outputs", array_of(report.outputs, output_json)},
         {"precision", name_of(report.precision.precision)},
         {"precision_errors", array_of(report.precision.outputs, precision_error_json)},
         {"notes", report.notes}});
}

void print_json(const BenchReport& report) {
  print({{"min_ms", report.min_ms},
         {"median_ms", report.median_ms},
         {"load_ms", report.load_ms},
         {"first_ms", report.first_ms},
         {"runs", report.runs},
         {"threads", report.threads},
         {"precision", name_of(report.precision.precision)},
         {"precision_errors", array_of(report.precision.outputs, precision_error_json)},
         {"profile", array_of(report.profile, step_json)},
         {"notes", report.notes}});
}

void print_json(const InspectReport& report) {
  print({{"format", name_of(report.format)},
         {"ir_version", report.ir_version},
         {"producer", report.producer},
         {"opsets", array_of(report.opsets, opset_json)},
         {"inputs", array_of(report.inputs, port_json)},
         {"outputs", array_of(report.outputs, port_json)},
         {"operators", report.cost.operator_counts},
         {"parameters", report.cost.parameters},
         {"parameter_bytes", report.cost.parameter_bytes},
         {"multiply_adds", multiply_adds_json(report.cost)},
         {"uncounted_nodes", array_of(report.cost.uncounted_nodes, problem_json)},
         {"graph", report.drawing_path.empty() ? Json() : Json(report.drawing_path)},
         {"notes", report.notes}});
}

void print_json(const CheckResult& result) {
  Json document = {{"valid", result.report.violations.empty()},
                   {"violations", array_of(result.report.violations, problem_json)},
                   {"unchecked_operators", result.report.unchecked_operators},
                   {"notes", result.notes}};
  if (!result.target.empty()) document["target"] = result.target;
  print(document);
}

void print_json(const OperatorList& list) {
  print({{"onnx", array_of(list.onnx, operator_json)}, {"mxnet", list.mxnet}});
}

// One profile is printed as its file, so that it can be saved and edited.
void print_json(const TargetList& list) {
  if (list.is_one_named) return print(Json::parse(target::profile_text(*list.profiles.front())));
  print({{"targets", array_of(list.profiles, target_json)}});
}

void print_json(const ProbeReport& report) {
  print({{"output", report.output_path},
         {"target", target_json(report.profile)},
         {"forms", report.form_count},
         {"failures", array_of(report.failures, failed_form_json)}});
}

void print_json(const std::string& key, std::string_view text) { print(Json::object({{key, text}})); }

void print_json(const Error& error) {
  print({{"status", static_cast<int>(error.kind())}, {"errors", array_of(error.problems(), problem_json)}});
}

}  // namespace nnferry::cli
