#pragma once

// How closely a model with less precision follows its original.

#include <cstdint>
#include <string>
#include <string_view>

namespace nnferry::lossy {

enum class Measure {
  kClasses,    // the share of answers whose best class changes
  kEmbedding,  // one minus the cosine
  kValues,     // the error of the worst channel, relative to that channel's size
  kLargest,  // the largest error of an element, as a share of its scale; or the share of integers that differ
};

std::string_view name_of(Measure measure);  // "classes", "embedding", "values", "largest"
Measure measure_named(std::string_view name);
// With weights of 4 bits, more is allowed.
double default_tolerance_of(Measure measure, int weight_bits);

// Of one output, over many samples.
struct Fidelity {
  std::string output;
  Measure measure = Measure::kValues;
  double error = 0;  // what the tolerance limits
  double tolerance = 0;

  // For classes. The expected agreement is that on new samples, estimated from how far the scores moved.
  int64_t answers = 0;
  int64_t agreeing_answers = 0;
  double expected_agreement = 1;
  // For embeddings.
  double mean_cosine = 1;
  double worst_cosine = 1;
  // For values.
  int64_t worst_channel = 0;

  bool passes() const { return error <= tolerance; }
  // The error over the tolerance, on a scale on which the squares of independent errors add up.
  double share_of_tolerance() const;
  // "mean cosine 0.9991, worst 0.9953"
  std::string text() const;
};

}  // namespace nnferry::lossy
