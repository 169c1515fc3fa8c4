#pragma once

// What the reports of several pipelines are made of.

#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "ir/graph.h"

namespace nnferry {

struct PortSummary {
  std::string name;
  std::string type;  // as declared
};

std::vector<PortSummary> summarize_inputs(const Graph& graph);  // those without a default
std::vector<PortSummary> summarize_outputs(const Graph& graph);
std::vector<std::string> output_names(const Graph& graph);

// "'a', 'b'"
std::string quoted_list(std::vector<std::string> names);

void append(std::vector<std::string>& lines, std::span<const std::string> more);
// The gap that a command reports if it changes no node or weight. It does not cause a warning.
Problem nothing_changed();

}  // namespace nnferry
