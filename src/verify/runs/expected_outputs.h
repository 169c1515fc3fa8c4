#pragma once

#include <optional>
#include <vector>

#include "verify/outputs/output_judge.h"
#include "verify/runs/independent_run.h"

namespace nnferry {

// Compares the outputs of one model with expected ones from outside nnferry, such as a recording. Where they
// differ, it runs the model on the interpreter to see whether rounding explains that. This includes int8
// activations, in the nodes that allow them.
class ExpectedOutputJudge {
 public:
  enum class ComputedBy { kThisInterpreter, kOtherKernels };

  // Without a rule, each output has the default tolerance of its type.
  ExpectedOutputJudge(const Model& model, const std::optional<OutputRule>& rule);

  const Values& outputs() const { return outputs_; }
  const std::vector<OutputRule>& rules() const { return rules_; }
  const ValueSet& fixed_values() { return interpreter().fixed(); }
  // What the interpreter has spent so far.
  double work() const { return runner_ ? runner_->work() : 0; }

  // The model's outputs on the interpreter. Fails if the model does.
  std::vector<Datum> run(const Feeds& feeds);
  std::vector<JudgedOutput> judge(const Feeds& feeds, const std::vector<Datum>& expected,
                                  const std::vector<Datum>& actual, ComputedBy computed_by);

 private:
  // Prepared on first use, since outputs that agree do not need it.
  IndependentRun& interpreter();

  const Model& model_;
  Values outputs_;
  std::vector<OutputRule> rules_;
  std::optional<Runner> runner_;
  std::optional<IndependentRun> interpreter_;
};

}  // namespace nnferry
