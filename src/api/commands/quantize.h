#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/commands/rewrite.h"
#include "lossy/fidelity/fidelity.h"

namespace nnferry {

struct QuantizeOptions {
  std::string output_path;  // empty: nothing is written
  Samples samples;
  std::string weights;  // "int8" or "int4" to quantize only those; empty for activations too
  std::optional<double> tolerance;
  std::string measure;  // for every output; empty: the one that suits each
  std::string target;
  std::string python;       // one that has the target's runtime, or without a target MXNet
  std::string report_path;  // an HTML page
  bool strict = false;      // the caller accepts only the verdict "passed"
  int threads = 0;
};

template <class T>
struct BeforeAndAfter {
  T before = {};
  T after = {};
};

struct QuantizedLayer {
  std::string node;
  std::string op;
  std::string precision;  // "int8", "int4" or "float32"
  std::string reason;     // why it has more bits than were asked for, or empty
  // The error at the outputs that goes back to quantizing this layer, as a share of the tolerance. The
  // squares of these shares add up. It is measured only if layers must stay in float, or for the page.
  std::optional<double> error_share;
  BeforeAndAfter<int64_t> bytes;  // of its weights
  BeforeAndAfter<double> milliseconds;
};

struct QuantizeReport {
  std::string output_path;
  int64_t opset = 0;
  std::string target;  // the name of the profile that was used
  std::string scheme;  // "int8 weights per channel, uint8 activations"
  int64_t calibration_samples = 0;
  int64_t held_out_samples = 0;
  std::vector<lossy::Fidelity> fidelity;  // on the held-out samples
  BeforeAndAfter<int64_t> bytes;          // of all weights
  BeforeAndAfter<double> milliseconds;    // of one sample in nnferry's engine, on one thread
  std::vector<QuantizedLayer> layers;     // in the order in which they run
  Verification verification;              // never failed: that throws kCheckFailed, and nothing is written
  std::shared_ptr<Model> model;
  bool is_translation = false;  // from MXNet, and not verified against it
};

QuantizeReport quantize(const Source& source, const QuantizeOptions& options);

}  // namespace nnferry
