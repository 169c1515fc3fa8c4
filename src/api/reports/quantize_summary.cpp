#include "api/reports/quantize_summary.h"

#include <algorithm>
#include <functional>
#include <map>

#include "base/text.h"

namespace nnferry {
namespace {

std::string factor_text(double before, double after, std::string_view less, std::string_view more) {
  if (before <= 0 || after <= 0) return "";
  const double factor = std::max(before / after, after / before);
  if (factor < 1.005) return "the same";
  return fmt::format("{:.{}f} times {}", factor, factor < 1.1 ? 2 : 1, after < before ? less : more);
}

Findings findings_without(const Findings& findings, Code code) {
  Findings others;
  for (const Problem& finding : findings.all()) {
    if (finding.code != code) others.add(finding);
  }
  return others;
}

}  // namespace

std::string size_change_text(const BeforeAndAfter<int64_t>& bytes) {
  return factor_text(static_cast<double>(bytes.before), static_cast<double>(bytes.after), "smaller",
                     "larger");
}

std::string time_change_text(const BeforeAndAfter<double>& milliseconds) {
  return factor_text(milliseconds.before, milliseconds.after, "faster", "slower");
}

std::vector<KeptLayers> kept_layers(const QuantizeReport& report) {
  std::vector<KeptLayers> groups;
  for (size_t index = 0; index < report.layers.size(); ++index) {
    const QuantizedLayer& layer = report.layers[index];
    if (layer.reason.empty()) continue;
    auto group = std::ranges::find_if(groups, [&](const KeptLayers& kept) {
      return kept.precision == layer.precision && kept.reason == layer.reason;
    });
    if (group == groups.end()) group = groups.insert(group, {layer.precision, layer.reason, {}});
    group->indices.push_back(index);
  }
  std::ranges::stable_sort(groups, std::greater(),
                           [](const KeptLayers& kept) { return kept.indices.size(); });
  return groups;
}

std::string precision_counts_text(const QuantizeReport& report) {
  std::map<std::string, int64_t> counts;
  for (const QuantizedLayer& layer : report.layers) ++counts[layer.precision];
  std::vector<std::string> parts;
  for (const auto& [precision, count] : counts) parts.push_back(fmt::format("{} in {}", count, precision));
  // Integers go before floats.
  std::stable_partition(parts.begin(), parts.end(),
                        [](const std::string& part) { return part.find("float") == part.npos; });
  return parts.empty() ? "none" : join(parts);
}

Verification other_findings(const QuantizeReport& report) {
  Verification others = report.verification;
  others.checked = findings_without(others.checked, Code::kErrorMeasured);
  others.notes = findings_without(others.notes, Code::kSlower);
  return others;
}

std::string slower_note(const QuantizeReport& report) {
  for (const Problem& note : report.verification.notes.all()) {
    if (note.code == Code::kSlower) return note.text();
  }
  return "";
}

}  // namespace nnferry
