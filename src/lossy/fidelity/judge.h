#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/session.h"
#include "lossy/fidelity/measured_values.h"
#include "verify/samples/sample_loop.h"

namespace nnferry::lossy {

struct Demands {
  std::optional<Measure> measure;  // for every float output
  std::optional<double> tolerance;
  int weight_bits = 8;  // for the default tolerances
};

// Measures how closely other models follow one original.
class Judge {
 public:
  using Outputs = std::vector<Datum>;  // the measured values, in order

  Judge(const Model& original, const MeasuredValues& measured, const GivenSamples& samples, Demands demands,
        int threads);

  // Takes the original's outputs on each sample once, before any comparison. It keeps a bounded number of
  // those that will be compared, and computes the others again.
  void learn(size_t sample, const Outputs& expected, bool will_be_compared);

  // The names of the measured values that were the same on all learned samples.
  std::vector<std::string> constant_values() const;

  std::vector<Fidelity> compare(const Model& model, std::span<const size_t> samples, Evidence evidence);
  // For a model that runs elsewhere. `run` also gets the expected outputs.
  using Run = std::function<Outputs(const Feeds& inputs, const Outputs& expected)>;
  std::vector<Fidelity> compare(const Run& run, std::span<const size_t> samples, Evidence evidence);

 private:
  struct Gauge {
    size_t position;  // among the measured values
    Measure measure;
    std::unique_ptr<Meter> meter;
  };

  void keep_suitable_gauges();
  Outputs expected_on(size_t sample, const Feeds& inputs);

  const Model& original_;
  const MeasuredValues& measured_;
  const GivenSamples& samples_;
  Demands demands_;
  int threads_;
  std::vector<Gauge> gauges_;
  bool has_chosen_gauges_ = false;
  Outputs constants_;  // omitted once a value has varied
  std::map<size_t, Outputs> kept_;
  int64_t kept_bytes_ = 0;
  std::optional<Session> session_;  // of the original
};

// The largest share of its tolerance that any output uses.
double worst_share(const std::vector<Fidelity>& outputs);

}  // namespace nnferry::lossy
