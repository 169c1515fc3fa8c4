#pragma once

// The commands that write a changed model. They are one pipeline with different defaults.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/cost.h"
#include "api/io/model_file.h"
#include "api/io/sample_files.h"
#include "api/report_parts.h"
#include "edits/options.h"
#include "verify/interface/interface_change.h"
#include "verify/report.h"

namespace nnferry {

struct RewriteOptions {
  std::string output_path;  // empty: nothing is written

  std::vector<std::string> from;  // by default the model's inputs that are needed
  std::vector<std::string> to;    // by default the model's outputs that follow from those
  std::optional<int> opset;
  std::vector<std::string> without;  // operators or domains to decompose
  bool simplify = false;             // implied by the next two
  std::vector<std::string> skipped;  // passes
  std::optional<int64_t> max_growth;
  bool keep_defaults = false;  // initializers that are also inputs stay inputs
  bool float16 = false;
  edits::Options edits;
  std::string target;  // a profile's name or file; it implies `simplify`

  bool verify = true;
  bool strict = false;  // the caller accepts only the verdict "passed"
  Samples samples;
  Samples expected;    // recorded outputs for those samples
  std::string python;  // one that has the target's runtime, or without a target MXNet
  std::optional<double> tolerance;
};

struct Simplification {
  Cost before;
  Cost after;
  std::vector<std::string> passes;  // those that changed something
};

struct Piece {
  std::vector<PortSummary> inputs;
  std::vector<PortSummary> outputs;
};

struct RewriteReport {
  std::string output_path;
  int64_t opset = 0;  // 0 for an MXNet checkpoint
  int64_t nodes = 0;
  std::string target;  // the name of the profile that was used
  std::optional<Simplification> simplification;
  std::optional<Piece> piece;
  Verification verification;     // never failed: that throws kCheckFailed, and nothing is written
  std::shared_ptr<Model> model;  // for an MXNet checkpoint, the model that it was made from
  PortChanges changed_inputs;
  GivenSamples samples;         // as inputs of the result
  bool is_translation = false;  // from MXNet, and not verified against it
};

RewriteReport convert(const Source& source, const RewriteOptions& options);
RewriteReport simplify_file(const Source& source, RewriteOptions options);
// Fails if the piece needs further inputs, and names them.
RewriteReport extract(const Source& source, const RewriteOptions& options);

// In subgraphs too.
int64_t node_count(const Cost& cost);

}  // namespace nnferry
