#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/model.h"

namespace nnferry {

class PythonChild;

// What came of giving a model to a real runtime.
struct RuntimeRun {
  enum class Ending : uint8_t { kRan, kRefused, kCrashed, kTimedOut };

  Ending ending = Ending::kRan;
  std::string message;  // why it did not run, on one line and safe to print
  // For each sample, the model's outputs in order, in the types and shapes that the runtime gave.
  std::vector<std::vector<Tensor>> outputs;

  bool ran() const { return ending == Ending::kRan; }
};

// A runtime such as OpenCV, in another Python. Each model gets a fork of that process and a temporary folder,
// so neither a crash nor damaged memory affects the next one.
class RealRuntime {
 public:
  // "onnxruntime", "opencv", "tract", "openvino", "mnn", "ncnn" and "rknn"
  static std::vector<std::string> names();

  // Fails with kBadInput if the name is not among those, or if that Python cannot import the runtime.
  RealRuntime(std::string_view name, std::string python);
  ~RealRuntime();

  const std::string& name() const { return name_; }
  const std::string& version() const { return version_; }  // "4.10.0"
  std::string title() const;                               // "OpenCV 4.10.0"

  DType precision() const;  // the type in which it computes floats
  // The error that this runtime's arithmetic explains, as a share of an output's largest magnitude.
  double tolerance() const;

  // Saves the model, with its external tensors in a data file, loads that file in the runtime and runs each
  // sample. Inputs must be tensors. They are cast where the runtime's interface lacks their type.
  RuntimeRun run(const Model& model, std::span<const Feeds> samples,
                 std::chrono::seconds time_limit = std::chrono::minutes(10));

 private:
  void start();

  std::string name_;
  std::string python_;
  std::string version_;
  std::unique_ptr<PythonChild> child_;
};

// An output as `run` returns it. ZipMap's maps become an array of [rows, sorted keys], and the tensors of any
// other container one vector.
Tensor as_runtime_output(const Datum& datum);

// How an output of a runtime differs from the expected one; empty if it agrees. Floats may be off by
// `tolerance` of the largest expected magnitude. Runtimes have few types and drop or add axes of size 1, so
// neither counts as a difference.
std::string runtime_mismatch(const Datum& expected, const Tensor& actual, double tolerance);

}  // namespace nnferry
