#pragma once

// Iterates over the samples of a verification, given or generated.

#include <functional>
#include <optional>
#include <string>

#include "ir/model.h"
#include "verify/report.h"
#include "verify/samples/sample_search.h"

namespace nnferry {

// Real inputs, which are loaded one at a time. With none, inputs are generated.
struct GivenSamples {
  size_t count = 0;
  std::function<Feeds(size_t index)> load;
  std::function<std::string(size_t index)> name;  // such as a file's; may be empty
  std::string_view assumption;                    // what had to be guessed of their range, or empty

  // Whether the user gave them, with nothing left to guess.
  bool are_real() const { return count > 0 && assumption.empty(); }

  static GivenSamples of(Feeds feeds);
};

// The error with the name of its sample, if that has one.
Error on_sample(const Error& error, const std::string& name);

class SampleLoop {
 public:
  // Generated samples fit `model`, and are drawn around the constants of `other` too.
  SampleLoop(const Model& model, const Model* other, GivenSamples given, Extremes extremes);

  // Runs samples until the judge sets the report's divergence, and then records the failing sample. If a
  // budget ends the loop early, that is added as a gap. Fails if the judge rejects a given sample.
  void run(const SampleJudge& judge, Verification& report);

  bool is_generated() const { return given_.count == 0; }
  size_t given_count() const { return given_.count; }
  int64_t count() const { return count_; }
  // "3 generated samples, such as 'x' float[2,3]"
  std::string summary() const;
  // A float tensor in place of a value that cannot be computed. Omitted where none can be made up.
  Datum stand_in(const Value& value) const;

 private:
  void run_given(const SampleJudge& judge, Verification& report);
  void run_generated(const SampleJudge& judge, Verification& report);
  SampleOutcome run_one(const Feeds& feeds, SampleKind kind, const std::string& name,
                        const SampleJudge& judge, Verification& report);

  const Model& model_;
  const Model* other_;
  GivenSamples given_;
  Extremes extremes_;
  std::optional<Sampler> sampler_;
  int64_t count_ = 0;
  std::string first_sample_;
};

}  // namespace nnferry
