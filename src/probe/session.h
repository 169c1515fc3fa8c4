#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "probe/trial.h"
#include "target/profile.h"
#include "verify/runtimes/real_runtime.h"

namespace nnferry::probe {

// Detours for operands that a runtime computes with, but does not take as inputs.
struct Feeding {
  bool scalars_as_vectors = false;
  bool volumes_through_convolution =
      false;  // which tells a converter that the first of five axes is the batch
};

// Gives trials to a runtime, within what its profile says so far: the IR version, and the types of inputs and
// outputs. An operand of another type is fed as float and converted by a node, so that the operator is not
// blamed for the runtime's interface.
class Session {
 public:
  Session(RealRuntime& runtime, const target::Profile& profile) : runtime_(runtime), profile_(profile) {}

  // Whether each model costs a run of a slow converter.
  bool is_slow() const;
  // It has a kernel for each version and type, and com.microsoft is its own domain.
  bool is_onnxruntime() const { return runtime_.name() == "onnxruntime"; }
  // The opset for trials that do not vary it.
  int usual_opset() const;

  // Runs those that have not run yet, several in one model. A trial fails only if it fails alone.
  void run(std::string_view task, std::vector<Trial*> trials);

  // The trials side by side, as the runtime gets them, and their inputs.
  FedModel merged(std::span<Trial* const> trials) const;
  // Whether the runtime computes what the reference interpreter does.
  bool computes(const Model& model, std::span<const Feeds> samples);

  Feeding feeding;

 private:
  int run_together(std::span<Trial* const> trials);
  int run_halves(std::span<Trial* const> trials);
  std::chrono::seconds time_limit() const;

  RealRuntime& runtime_;
  const target::Profile& profile_;
};

}  // namespace nnferry::probe
