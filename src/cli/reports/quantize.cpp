#include <algorithm>

#include "api/reports/quantize_summary.h"
#include "base/text.h"
#include "cli/reports/reports.h"
#include "cli/reports/table.h"
#include "cli/terminal.h"

namespace nnferry::cli {
namespace {

// "'a', 'b', 'c' and 12 more"
std::string first_layer_names(const QuantizeReport& report, const KeptLayers& kept) {
  constexpr size_t kShown = 3;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(kept.indices.size(), kShown); ++i) {
    const QuantizedLayer& layer = report.layers[kept.indices[i]];
    names.push_back(layer.node.empty() ? "a " + printable(layer.op) : quote(layer.node));
  }
  const size_t others = kept.indices.size() - names.size();
  return others == 0 ? join(names) : fmt::format("{} and {} more", join(names), others);
}

void print_kept_layers(const QuantizeReport& report) {
  constexpr size_t kShown = 8;
  const std::vector<KeptLayers> groups = kept_layers(report);
  size_t others = 0;
  for (size_t i = 0; i < groups.size(); ++i) {
    const KeptLayers& kept = groups[i];
    if (i >= kShown) {
      others += kept.indices.size();
      continue;
    }
    print_line(fmt::format("{} left in {}: {}", counted(std::ssize(kept.indices), "layer"), kept.precision,
                           printable(kept.reason)));
    print_line("  " + first_layer_names(report, kept));
  }
  if (others > 0) fmt::print("and {} more, which --report and --json list\n", others);
  if (!groups.empty()) fmt::print("\n");
}

std::string change_cell(const std::string& before, const std::string& after, const std::string& change) {
  return fmt::format("{} to {}{}", before, after, change.empty() ? "" : ", " + change);
}

void print_figures(const QuantizeReport& report) {
  const BeforeAndAfter<double>& time = report.milliseconds;
  std::vector<Row> rows = {
      {"scheme", report.scheme},
      {"layers", precision_counts_text(report)},
      {"weights", change_cell(size_text(report.bytes.before), size_text(report.bytes.after),
                              size_change_text(report.bytes))},
      {"time", change_cell(time_text(time.before), time_text(time.after), time_change_text(time)) +
                   " (nnferry, one thread)"},
      {"samples",
       fmt::format("{} for calibration, {} held out", report.calibration_samples, report.held_out_samples)}};
  print_table(rows, "<<");
  fmt::print("\n");
}

void print_fidelity(const QuantizeReport& report) {
  std::vector<Row> rows = {{"output", "error", "tolerance", "on the held-out samples"}};
  for (const lossy::Fidelity& output : report.fidelity) {
    rows.push_back({printable(output.output), fmt::format("{:.2g}", output.error),
                    fmt::format("{:.3g}", output.tolerance), output.text()});
  }
  print_table(rows, "<>><");
  fmt::print("\n");
}

}  // namespace

void print_text(const QuantizeReport& report) {
  print_figures(report);
  print_fidelity(report);
  print_kept_layers(report);
  fmt::print("wrote {}{}: opset {}\n", printable(report.output_path),
             report.target.empty() ? "" : " for " + printable(report.target), report.opset);
  print_verdict(other_findings(report));
  const std::string slower = slower_note(report);
  if (!slower.empty()) print_message("SLOWER", Colour::kYellow, slower);
}

}  // namespace nnferry::cli
