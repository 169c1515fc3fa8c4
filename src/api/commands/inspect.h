#pragma once

// The commands that only report: on a model, or on what nnferry supports.

#include <string>
#include <vector>

#include "analysis/checker.h"
#include "analysis/cost.h"
#include "api/io/model_file.h"
#include "api/report_parts.h"

namespace nnferry {

struct InspectReport {
  Format format;
  int64_t ir_version = 0;
  std::string producer;
  OpsetImports opsets;
  std::vector<PortSummary> inputs;  // without the weights that are also listed as inputs
  std::vector<PortSummary> outputs;
  Cost cost;
  std::string drawing_path;
  std::vector<std::string> notes;
};

struct DrawingOptions {
  std::string path;    // empty: no drawing
  std::string centre;  // a node or value; empty: the whole graph
  int radius = 3;
};

// An MXNet checkpoint is described as the ONNX model that it becomes.
InspectReport inspect(const Source& source, const DrawingOptions& drawing = {});

struct CheckResult {
  CheckReport report;
  std::vector<std::string> notes;
  std::string target;  // the name of the profile that was used

  bool is_valid() const { return report.violations.empty(); }
};

// With a target, what is not legal for it counts as a violation too.
CheckResult check(const Source& source, const std::string& target = {});

struct SupportedOperator {
  std::string domain;
  std::string name;
  std::vector<int> versions;
  std::vector<int> foreign_versions;  // those of `versions` that are not part of the standard
  bool decomposes = false;
  bool to_mxnet = false;  // it has a direct translation to MXNet
};

struct OperatorList {
  std::vector<SupportedOperator> onnx;
  std::vector<std::string> mxnet;
};

// `framework` is "onnx", "mxnet", or empty for both.
OperatorList supported_operators(const std::string& framework);

}  // namespace nnferry
