#include <algorithm>
#include <map>
#include <utility>

#include "base/similar_problems.h"
#include "base/text.h"
#include "cli/reports/reports.h"
#include "cli/reports/table.h"
#include "cli/terminal.h"
#include "ops/tensor/movement.h"

namespace nnferry::cli {
namespace {

std::string grouped(int64_t number) {
  std::string digits = std::to_string(number);
  for (int64_t comma = std::ssize(digits) - 3; comma > 0; comma -= 3) digits.insert(comma, ",");
  return digits;
}

std::string first_elements(const Datum& datum) {
  constexpr int64_t kShown = 6;
  if (datum.kind() != Kind::kTensor || category_of(datum.dtype()) == Category::kComplex) return "";
  const Tensor& whole = datum.tensor();
  const Tensor head = narrow(whole.reshaped({whole.size()}), 0, 0, std::min(whole.size(), kShown));
  std::vector<std::string> parts;
  for (int64_t i = 0; i < head.size(); ++i) parts.push_back(element_text(head, i));
  if (head.size() < whole.size()) parts.emplace_back("...");
  return join(parts, " ");
}

std::string agreement(const Comparison& comparison) {
  return comparison.agrees() ? coloured("agrees", Colour::kGreen) : coloured("DIFFERS", Colour::kRed);
}

void print_not_verified(const Findings& gaps) {
  for (const std::string& line : gaps.lines()) print_message("not verified", Colour::kYellow, line);
}

std::string verdict(const Comparison& comparison) {
  if (!comparison.agrees()) return agreement(comparison) + ": " + comparison.mismatch;
  return fmt::format("{}: largest error {:.2g}, largest value {:.4g}", agreement(comparison),
                     comparison.largest_error, comparison.peak);
}

bool is_readable(const Dim& count) { return !count.has_unknown() && count.text().size() <= 60; }

std::string multiply_adds_cell(const Cost& cost) {
  if (!is_readable(cost.multiply_adds)) return "not fixed";
  const std::optional<int64_t> count = cost.multiply_adds.constant();
  return (cost.uncounted_nodes.empty() ? "" : "at least ") +
         (count ? grouped(*count) : printable(cost.multiply_adds.text()));
}

std::string multiply_adds_text(const Cost& cost) {
  const std::optional<int64_t> count = cost.multiply_adds.constant();
  if (!is_readable(cost.multiply_adds)) return "depend on the free sizes; fix them with --shape";
  const std::string text = count ? grouped(*count) : printable(cost.multiply_adds.text());
  if (cost.uncounted_nodes.empty()) return text;
  return fmt::format("{}, without the {} listed below", text,
                     counted(std::ssize(cost.uncounted_nodes), "node"));
}

void print_uncounted(const std::vector<Problem>& nodes) {
  constexpr size_t kShown = 10;
  if (!nodes.empty()) fmt::print("\nmultiply-adds not counted\n");
  for (size_t i = 0; i < std::min(nodes.size(), kShown); ++i) fmt::print("  {}\n", nodes[i].text());
  if (nodes.size() > kShown) fmt::print("  and {} more, which --json lists\n", nodes.size() - kShown);
}

void print_costs(const Simplification& report) {
  const Cost& before = report.before;
  const Cost& after = report.after;
  std::map<std::string, std::pair<int64_t, int64_t>> counts;
  for (const auto& [name, count] : before.operator_counts) counts[name].first = count;
  for (const auto& [name, count] : after.operator_counts) counts[name].second = count;
  std::vector<Row> rows = {{"", "before", "after"}};
  for (const auto& [name, count] : counts)
    rows.push_back({printable(name), grouped(count.first), grouped(count.second)});
  rows.push_back({"all nodes", grouped(node_count(before)), grouped(node_count(after))});
  rows.push_back({"bytes of weights", grouped(before.parameter_bytes), grouped(after.parameter_bytes)});
  rows.push_back({"multiply-adds", multiply_adds_cell(before), multiply_adds_cell(after)});
  print_table(rows, "<>>");
  fmt::print("\n");
}

}  // namespace

void print_ports(std::string_view heading, const std::vector<PortSummary>& ports) {
  fmt::print("\n{}\n", heading);
  std::vector<Row> rows;
  for (const PortSummary& port : ports) rows.push_back({printable(port.name), port.type});
  print_table(rows, "<<", "  ");
}

void print_verdict(const Verification& report) {
  if (report.divergence) print_message("first difference", Colour::kRed, report.divergence->text());
  for (const std::string& line : report.checked.lines()) print_line("checked: " + line);
  print_not_verified(report.gaps);
  if (report.verdict() == Verdict::kNotVerified) return;
  fmt::print("{}\n", coloured(fmt::format("verification {}", name_of(report.verdict())),
                              report.verdict() == Verdict::kPassed ? Colour::kGreen : Colour::kRed));
}

void print_text(const RewriteReport& report) {
  if (report.simplification) print_costs(*report.simplification);
  fmt::print("wrote {}{}: {}, {}\n", printable(report.output_path),
             report.target.empty() ? "" : " for " + printable(report.target),
             report.opset > 0 ? fmt::format("opset {}", report.opset) : "MXNet 1.9",
             counted(report.simplification && report.opset > 0 ? node_count(report.simplification->after)
                                                               : report.nodes,
                     "node"));
  print_verdict(report.verification);
  if (!report.piece) return;
  print_ports("inputs", report.piece->inputs);
  print_ports("outputs", report.piece->outputs);
}

void print_text(const Verification& report) {
  std::vector<Row> rows = {{"output", "type", "largest error", "largest value", ""}};
  for (const auto& [name, type, worst] : report.outputs) {
    if (worst) {
      rows.push_back({printable(name), type, fmt::format("{:.2g}", worst->largest_error),
                      fmt::format("{:.4g}", worst->peak), agreement(*worst)});
    } else {
      rows.push_back({printable(name), type, "", "", "not compared"});
    }
  }
  print_table(rows, "<<>><");
  fmt::print("\n");
  print_verdict(report);
}

void print_text(const InferReport& report) {
  fmt::print("wrote {}: {} of {} fully resolved\n", printable(report.output_path), report.coverage.resolved,
             counted(report.coverage.values, "value"));
  print_not_verified(report.gaps);
  print_ports("outputs", report.outputs);
}

void print_text(const PrecisionCost& cost) {
  if (cost.outputs.empty()) return;
  fmt::print("\nerror of {}, against float32\n", name_of(cost.precision));
  std::vector<Row> rows;
  for (const auto& [name, comparison] : cost.outputs) {
    const bool is_measured = comparison.largest_error > 0 || comparison.agrees();
    rows.push_back({printable(name), is_measured
                                         ? fmt::format("largest {:.2g}, relative {:.2g}",
                                                       comparison.largest_error, comparison.relative_error)
                                         : "differs: " + comparison.mismatch});
  }
  print_table(rows, "<<", "  ");
}

void print_text(const RunReport& report) {
  std::vector<Row> rows;
  for (const RunOutput& output : report.outputs) {
    rows.push_back({printable(output.name), output.datum.type_text(),
                    output.comparison ? verdict(*output.comparison) : first_elements(output.datum)});
  }
  print_table(rows, "<<<");
  print_text(report.precision);
}

void print_text(const BenchReport& report) {
  if (!report.profile.empty()) {
    std::vector<Row> rows = {{"ms", "GFLOP/s", "operator", "kernel", "node"}};
    for (const StepProfile& step : report.profile) {
      const std::string rate =
          step.flops > 0 ? fmt::format("{:.1f}", step.flops / step.milliseconds * 1e-6) : "";
      const std::string kernel = step.reference ? step.kernel + ": " + printable(step.reason) : step.kernel;
      rows.push_back(
          {fmt::format("{:.3f}", step.milliseconds), rate, printable(step.op), kernel, printable(step.node)});
    }
    print_table(rows, ">><<<");
    fmt::print("\n");
  }
  print_line(fmt::format("min {:.4g} ms, median {:.4g} ms ({}, {}); load {:.4g} ms, first run {:.4g} ms",
                         report.min_ms, report.median_ms, counted(report.runs, "run"),
                         counted(report.threads, "thread"), report.load_ms, report.first_ms));
  print_text(report.precision);
}

void print_text(const InspectReport& report) {
  std::vector<std::string> opsets;
  for (const OpsetImport& entry : report.opsets) {
    opsets.push_back(
        fmt::format("{} {}", entry.domain.empty() ? "ai.onnx" : printable(entry.domain), entry.version));
  }
  const std::string format =
      report.format == Format::kMxnet ? "MXNet, shown as ONNX" : std::string(name_of(report.format));
  const Cost& cost = report.cost;
  print_table(
      {{"format", fmt::format("{}, IR version {}", format, report.ir_version)},
       {"producer", printable(report.producer)},
       {"opsets", join(opsets)},
       {"parameters", fmt::format("{} ({} bytes)", grouped(cost.parameters), grouped(cost.parameter_bytes))},
       {"multiply-adds", multiply_adds_text(cost)}},
      "<<");
  print_ports("inputs", report.inputs);
  print_ports("outputs", report.outputs);
  fmt::print("\noperators\n");
  std::vector<Row> rows;
  for (const auto& [name, count] : cost.operator_counts) rows.push_back({printable(name), grouped(count)});
  print_table(rows, "<>", "  ");
  print_uncounted(cost.uncounted_nodes);
  if (!report.drawing_path.empty()) fmt::print("\nwrote {}\n", printable(report.drawing_path));
}

void print_text(const CheckResult& result) {
  const CheckReport& report = result.report;
  std::vector<Problem> illegal;  // often hundreds of a kind
  for (const Problem& violation : report.violations) {
    if (violation.code == Code::kNotLegal) {
      illegal.push_back(violation);
    } else {
      print_message("violation", Colour::kRed, violation.text(), stderr);
    }
  }
  for (const std::string& line : messages_for(illegal))
    print_message("not legal", Colour::kRed, line, stderr);
  if (!report.unchecked_operators.empty()) {
    fmt::print("not checked: the shapes at operators that nnferry cannot infer: {}\n",
               printable(join(report.unchecked_operators)));
  }
  const std::string valid =
      result.target.empty() ? "valid" : "valid, and legal for " + printable(result.target);
  fmt::print("{}\n", report.violations.empty() ? coloured(valid, Colour::kGreen)
                                               : counted(std::ssize(report.violations), "violation"));
}

void print_text(const OperatorList& list) {
  if (!list.onnx.empty()) fmt::print("ONNX operators and their versions ({})\n", list.onnx.size());
  std::vector<Row> rows;
  for (const SupportedOperator& op : list.onnx) {
    std::vector<std::string> versions;
    for (const int version : op.versions) {
      const bool is_foreign = std::ranges::count(op.foreign_versions, version) > 0;
      versions.push_back(fmt::format("{}{}", version, is_foreign ? " (not standard)" : ""));
    }
    rows.push_back({op.domain.empty() ? op.name : op.domain + "." + op.name,
                    op.to_mxnet     ? "to MXNet"
                    : op.decomposes ? "decomposes"
                                    : "",
                    join(versions, " ")});
  }
  print_table(rows, "<<<", "  ");
  if (!list.mxnet.empty()) fmt::print("MXNet operators ({})\n", list.mxnet.size());
  for (const std::string& name : list.mxnet) fmt::print("  {}\n", name);
}

}  // namespace nnferry::cli
