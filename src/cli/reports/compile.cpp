#include "api/reports/units.h"
#include "base/text.h"
#include "cli/reports/reports.h"
#include "cli/reports/table.h"

namespace nnferry::cli {
namespace {

// " for batch=4"
std::string sizes_text(const CompileReport& report, const CompiledVariant& variant) {
  std::vector<std::string> sizes;
  for (const std::string& name : report.size_names)
    sizes.push_back(fmt::format("{}={}", printable(name), variant.sizes[sizes.size()]));
  return sizes.empty() ? "" : " for " + join(sizes);
}

void print_footprint(const CompileReport& report) {
  std::vector<Row> rows = {{"processor", fmt::format("{}, with {}", report.cpu, report.instructions)}};
  if (report.code_bytes) rows.push_back({"code", size_text(*report.code_bytes)});
  rows.push_back({"weights", size_text(report.weight_bytes)});
  if (report.prepared_bytes > 0)
    rows.back().back() +=
        fmt::format(", and {} made from them when it is first used", size_text(report.prepared_bytes));
  rows.push_back({"arena", size_text(report.arena_bytes) + " for each instance"});
  for (const CompiledVariant& variant : report.variants) {
    if (variant.milliseconds)
      rows.push_back({"time", fmt::format("{}{} (one thread)", time_text(*variant.milliseconds),
                                          sizes_text(report, variant))});
  }
  print_table(rows, "<<");
}

}  // namespace

void print_text(const CompileReport& report) {
  print_footprint(report);
  const CompiledVariant& first = report.variants.front();
  print_ports("inputs" + sizes_text(report, first), first.inputs);
  print_ports("outputs" + sizes_text(report, first), first.outputs);
  fmt::print("\nwrote {} in {}\n", join(report.files), printable(report.folder));
  print_verdict(report.verification);
}

}  // namespace nnferry::cli
