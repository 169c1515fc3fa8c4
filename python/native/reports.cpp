#include "reports.h"

#include <optional>

#include "errors.h"
#include "text.h"

namespace nnferry::python {
namespace {

using namespace nb::literals;

nb::object class_named(const char* name) { return nb::module_::import_("nnferry.reports").attr(name); }

nb::object to_output_error(const OutputError& output) {
  const nb::object type = class_named("OutputError");
  const std::optional<Comparison>& worst = output.worst;
  if (!worst) return type(to_str(output.name), to_str(output.type));
  return type(to_str(output.name), to_str(output.type), worst->agrees(), worst->largest_error, worst->peak);
}

nb::object to_cost(const Cost& cost) {
  nb::dict operators;
  for (const auto& [name, count] : cost.operator_counts) operators[to_str(name)] = count;
  const std::optional<int64_t> count = cost.multiply_adds.constant();
  const nb::object multiply_adds = count ? nb::object(nb::int_(*count)) : to_str(cost.multiply_adds.text());
  return class_named("Cost")(node_count(cost), cost.parameters, cost.parameter_bytes, multiply_adds,
                             operators);
}

nb::dict fields_of(const Verification& report, const std::vector<std::string>& notes) {
  nb::dict fields;
  fields["verdict"] = to_str(name_of(report.verdict));
  fields["checked"] = to_messages(report.checked);
  fields["not_verified"] = to_messages(report.not_checked);
  fields["notes"] = to_messages(notes);
  fields["outputs"] = to_tuple(report.outputs, to_output_error);
  if (report.divergence) fields["first_difference"] = to_problem(*report.divergence);
  return fields;
}

}  // namespace

nb::tuple to_messages(const std::vector<std::string>& lines) { return to_tuple(lines, to_message); }

nb::object to_report(const Verification& report) {
  return class_named("Report")(**fields_of(report, report.notes));
}

nb::object to_report(const ConvertReport& report) {
  return class_named("Report")(**fields_of(report.verification, report.notes));
}

nb::object to_report(const SimplifyReport& report) {
  return class_named("SimplifyReport")("before"_a = to_cost(report.before), "after"_a = to_cost(report.after),
                                       "passes"_a = to_tuple(report.passes, to_str),
                                       **fields_of(report.verification, report.notes));
}

nb::object to_report(const InferReport& report) {
  return class_named("InferReport")("values"_a = report.coverage.values,
                                    "resolved"_a = report.coverage.resolved,
                                    **fields_of({.not_checked = report.not_checked}, report.notes));
}

nb::object to_report(const CheckResult& result) {
  return class_named("CheckReport")(to_tuple(result.report.violations, to_problem),
                                    to_tuple(result.report.unchecked_operators, to_str),
                                    to_messages(result.notes));
}

}  // namespace nnferry::python
