#include "reports.h"

#include <nanobind/stl/optional.h>

#include <optional>

#include "errors.h"
#include "target/profile_file.h"
#include "text.h"

namespace nnferry::python {
namespace {

using namespace nb::literals;

nb::object class_named(const char* name) { return nb::module_::import_("nnferry.reports").attr(name); }

nb::object to_output_error(const OutputError& output) {
  const nb::object type = class_named("OutputError");
  const std::optional<Comparison>& worst = output.worst;
  if (!worst) return type(to_str(output.name), to_str(output.type));
  return type(to_str(output.name), to_str(output.type), worst->agrees(), worst->largest_error, worst->peak,
              worst->relative_error);
}

nb::object to_cost(const Cost& cost) {
  nb::dict operators;
  for (const auto& [name, count] : cost.operator_counts) operators[to_str(name)] = count;
  const std::optional<int64_t> count = cost.multiply_adds.constant();
  const nb::object multiply_adds = count ? nb::object(nb::int_(*count)) : to_str(cost.multiply_adds.text());
  return class_named("Cost")(node_count(cost), cost.parameters, cost.parameter_bytes, multiply_adds,
                             operators);
}

nb::object to_fidelity(const lossy::Fidelity& fidelity) {
  nb::dict figures;
  switch (fidelity.measure) {
    case lossy::Measure::kClasses:
      figures["answers"] = fidelity.answers;
      figures["agreeing_answers"] = fidelity.agreeing_answers;
      figures["expected_agreement"] = fidelity.expected_agreement;
      break;
    case lossy::Measure::kEmbedding:
      figures["mean_cosine"] = fidelity.mean_cosine;
      figures["worst_cosine"] = fidelity.worst_cosine;
      break;
    case lossy::Measure::kValues:
      figures["worst_channel"] = fidelity.worst_channel;
      break;
    case lossy::Measure::kLargest:
      break;
  }
  return class_named("Fidelity")(to_str(fidelity.output), to_str(name_of(fidelity.measure)), fidelity.error,
                                 fidelity.tolerance, **figures);
}

template <class T>
nb::object to_before_and_after(const BeforeAndAfter<T>& figures) {
  return class_named("BeforeAndAfter")(figures.before, figures.after);
}

nb::object to_str_or_none(const std::string& text) {
  return text.empty() ? nb::none() : nb::object(to_str(text));
}

nb::object to_layer(const QuantizedLayer& layer) {
  return class_named("QuantizedLayer")(
      to_str(layer.node), to_str(layer.op), to_str(layer.precision), to_str_or_none(layer.reason),
      layer.error_share, to_before_and_after(layer.bytes), to_before_and_after(layer.milliseconds));
}

nb::dict to_types(const std::vector<PortSummary>& ports) {
  nb::dict types;
  for (const auto& [name, type] : ports) types[to_str(name)] = to_str(type);
  return types;
}

nb::tuple to_variants(const CompileReport& report) {
  return to_tuple(report.variants, [&](const CompiledVariant& variant) {
    nb::dict sizes;
    for (size_t i = 0; i < variant.sizes.size(); ++i) sizes[to_str(report.size_names[i])] = variant.sizes[i];
    return class_named("CompiledVariant")(sizes, to_types(variant.inputs), to_types(variant.outputs),
                                          variant.milliseconds);
  });
}

nb::dict fields_of(const Verification& report) {
  nb::dict fields;
  fields["verdict"] = to_str(name_of(report.verdict()));
  nb::list findings;
  for (const auto& [kind, list] : report.findings_by_kind()) {
    fields[to_str(kind)] = to_messages(list->lines());
    for (const Problem& finding : list->all())
      findings.append(class_named("Finding")(to_str(kind), to_problem(finding)));
  }
  fields["findings"] = nb::tuple(findings);
  fields["outputs"] = to_tuple(report.outputs, to_output_error);
  if (report.divergence) fields["first_difference"] = to_problem(*report.divergence);
  return fields;
}

}  // namespace

nb::tuple to_messages(const std::vector<std::string>& lines) { return to_tuple(lines, to_str); }

nb::object to_report(const Verification& report) { return class_named("Report")(**fields_of(report)); }

nb::object to_report(const RewriteReport& report) {
  if (!report.simplification) return to_report(report.verification);
  const auto& [before, after, passes] = *report.simplification;
  return class_named("SimplifyReport")("before"_a = to_cost(before), "after"_a = to_cost(after),
                                       "passes"_a = to_tuple(passes, to_str),
                                       **fields_of(report.verification));
}

nb::object to_report(const QuantizeReport& report) {
  return class_named("QuantizeReport")(
      "target"_a = to_str_or_none(report.target), "scheme"_a = to_str(report.scheme),
      "calibration_samples"_a = report.calibration_samples, "held_out_samples"_a = report.held_out_samples,
      "fidelity"_a = to_tuple(report.fidelity, to_fidelity), "bytes"_a = to_before_and_after(report.bytes),
      "milliseconds"_a = to_before_and_after(report.milliseconds),
      "layers"_a = to_tuple(report.layers, to_layer), **fields_of(report.verification));
}

nb::object to_report(const CompileReport& report) {
  return class_named("CompileReport")(
      "name"_a = to_str(report.name), "files"_a = to_tuple(report.files, to_str),
      "cpu"_a = to_str(report.cpu), "instructions"_a = to_str(report.instructions),
      "precision"_a = to_str(name_of(report.precision)), "code_bytes"_a = report.code_bytes,
      "weight_bytes"_a = report.weight_bytes, "prepared_bytes"_a = report.prepared_bytes,
      "arena_bytes"_a = report.arena_bytes, "variants"_a = to_variants(report),
      **fields_of(report.verification));
}

nb::object to_report(const InferReport& report) {
  Verification findings = {.gaps = report.gaps};
  findings.notes.add_notes(report.notes);
  return class_named("InferReport")("values"_a = report.coverage.values,
                                    "resolved"_a = report.coverage.resolved, **fields_of(findings));
}

nb::object to_report(const CheckResult& result) {
  return class_named("CheckReport")(to_tuple(result.report.violations, to_problem),
                                    to_tuple(result.report.unchecked_operators, to_str),
                                    to_messages(result.notes));
}

nb::tuple to_targets(const TargetList& list) {
  return to_tuple(list.profiles, [&](const std::shared_ptr<const target::Profile>& profile) {
    return class_named("Target")(to_str(profile->name), to_str(profile->runtime), to_str(profile->version),
                                 profile->probed, to_str(target::profile_text(*profile)),
                                 to_messages(list.notes));
  });
}

}  // namespace nnferry::python
