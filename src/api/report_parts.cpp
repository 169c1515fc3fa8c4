#include "api/report_parts.h"

#include "base/codes.h"
#include "base/text.h"

namespace nnferry {
namespace {

PortSummary summary_of(const Port& port) { return {port.value->name(), to_string(port.declared.type)}; }

}  // namespace

std::vector<PortSummary> summarize_inputs(const Graph& graph) {
  std::vector<PortSummary> ports;
  for (const Port& port : graph.inputs()) {
    if (!port.value->has_initializer()) ports.push_back(summary_of(port));
  }
  return ports;
}

std::vector<PortSummary> summarize_outputs(const Graph& graph) {
  std::vector<PortSummary> ports;
  for (const Port& port : graph.outputs()) ports.push_back(summary_of(port));
  return ports;
}

std::vector<std::string> output_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const Port& port : graph.outputs()) names.push_back(port.value->name());
  return names;
}

std::string quoted_list(std::vector<std::string> names) {
  for (std::string& name : names) name = quote(name);
  return join(names);
}

void append(std::vector<std::string>& lines, std::span<const std::string> more) {
  lines.insert(lines.end(), more.begin(), more.end());
}

Problem nothing_changed() {
  return {.what = "the numbers, since no node or weight was changed", .code = Code::kUnchanged};
}

}  // namespace nnferry
