#include "verify/rounding/dequantized.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "base/options.h"
#include "base/text.h"
#include "edits/dequantize/dequantize.h"
#include "ops/tensor/movement.h"
#include "verify/outputs/output_judge.h"
#include "verify/runs/graph_run.h"
#include "verify/work_limits.h"

namespace nnferry {
namespace {

// Each sample checks every element of every layer, so a few suffice unless they choose among branches.
constexpr size_t kMostSamplesByLayer = 4;
// The steps of a float of few bits grow with its magnitude. Half of one is at most this share of it.
constexpr double kHalfStepOfSmallFloats = 0.25;

// One result of a node that rounds.
struct Rounded {
  const Node* node;
  std::vector<Datum> outputs;
};

// The first element of `own` that is further from `rounded` than allowed, as text.
std::optional<std::string> first_past(const Tensor& own, const Tensor& rounded, const Tensor& step,
                                      const std::function<double(double step, double rounded)>& allowed) {
  if (own.shape() != rounded.shape())
    return fmt::format("it is {} instead of {}", own.type_text(), rounded.type_text());
  const Elements<float> found = own.as<float>();
  const Elements<float> expected = rounded.as<float>();
  const Elements<float> steps = broadcast_to(step, own.shape()).as<float>();
  for (size_t i = 0; i < found.size(); ++i) {
    const bool is_near = std::abs(found[i] - expected[i]) <= allowed(std::abs(steps[i]), expected[i]);
    if (!is_near && !is_same_number(found[i], expected[i])) {
      return fmt::format("element {} is {:.6g} instead of {:.6g}, where a step is {:.3g}", i, found[i],
                         expected[i], steps[i]);
    }
  }
  return std::nullopt;
}

double largest_magnitude_in(const Tensor& tensor) {
  double peak = 0;
  for (const float number : tensor.as<float>()) peak = std::max<double>(peak, std::abs(number));
  return peak;
}

Scaling computed_scaling(const Rounded& dynamic) {
  const auto output_or = [&](size_t position, float absent) {
    const bool is_given = position < dynamic.outputs.size() && !dynamic.outputs[position].omitted();
    return is_given ? dynamic.outputs[position].tensor() : Tensor::scalar(absent);
  };
  return {output_or(1, 1), output_or(2, 0)};
}

class RoundingCheck {
 public:
  RoundingCheck(const Model& quantized, const Model& in_float, const edits::RoundingPoints& points)
      : quantized_(*quantized.graph),
        in_float_(*in_float.graph),
        points_(points),
        quantized_runner_(quantized),
        float_runner_(in_float) {
    for (const auto& [mark, point] : points) recorded_[point.quantized];
    for (const Node* node : edits::quantized_nodes(in_float_)) {
      if (still_rounds(*node)) recorded_[node->output()->name()];
    }
  }

  // Fails where the quantized model does.
  std::optional<Problem> difference_on(const Feeds& feeds) {
    for (auto& [name, results] : recorded_) results.clear();
    const Values outputs = output_values(quantized_);
    const std::vector<Datum> expected =
        IndependentRun(quantized_runner_, quantized_, std::bind_front(&RoundingCheck::record, this))
            .values(bind_inputs(quantized_, feeds), outputs);

    IndependentRun run(float_runner_, in_float_, std::bind_front(&RoundingCheck::replay, this));
    start_replay();
    const std::vector<Datum> actual = run.values(bind_inputs(in_float_, feeds), output_values(in_float_));
    if (difference_) return difference_;
    const auto perturbed = [&](Perturbation which) {
      start_replay();
      return run.perturbed_values(bind_inputs(in_float_, feeds), output_values(in_float_), which);
    };
    const std::vector<OutputRule> rules(outputs.size());
    return first_difference(outputs,
                            judge_outputs(expected, actual, rules, {perturbed, [&] { return actual; }}));
  }

  // The first quantized node in a branch or loop body that no sample has entered so far, or null.
  const Node* first_not_run() const {
    for (const Node* node : edits::quantized_nodes(quantized_)) {
      if (&node->graph() != &quantized_ && !quantized_runner_.has_entered(node->graph())) return node;
    }
    return nullptr;
  }

  double work() const { return quantized_runner_.work(); }

 private:
  // A quantizer stays in the float model where its integers are an output, or its scale is not constant.
  static bool still_rounds(const Node& node) {
    return node.output() != nullptr && node.op_type.ends_with("QuantizeLinear") &&
           is_integer(node.output()->fact.dtype);
  }

  void record(const Node& node, std::span<Datum> outputs) {
    if (node.output() == nullptr) return;
    const auto results = recorded_.find(node.output()->name());
    if (results != recorded_.end()) results->second.push_back({&node, {outputs.begin(), outputs.end()}});
  }

  void start_replay() {
    replayed_.clear();
    difference_.reset();
  }

  void replay(const Node& node, std::span<Datum> outputs) {
    if (node.output() == nullptr) return;
    const std::string& name = node.output()->name();
    const auto point = points_.find(name);
    if (point == points_.end() && !still_rounds(node)) return;
    const std::vector<Rounded>& results =
        recorded_.at(point != points_.end() ? point->second.quantized : name);
    const size_t turn = replayed_[name]++;
    if (turn >= results.size()) return;  // the runs took different branches, which the outputs then show

    const Rounded& rounded = results[turn];
    const std::optional<std::string> mismatch = point != points_.end()
                                                    ? replay_at_point(rounded, point->second, outputs.front())
                                                    : replay_integers(rounded, outputs);
    if (!mismatch || difference_) return;
    const std::string what = fmt::format("in float, {} is off by more than rounding explains: {}",
                                         quote(rounded.node->output()->name()), *mismatch);
    difference_ = Problem{rounded.node->place(), what, {}, Code::kValueDiffers};
  }

  static std::optional<std::string> replay_at_point(const Rounded& rounded, const edits::RoundingPoint& point,
                                                    Datum& own) {
    const Tensor& steps = rounded.outputs.front().tensor();
    const Scaling scaling = point.scaling ? *point.scaling : computed_scaling(rounded);
    const Tensor real = dequantize(steps, scaling);
    const double error_of_floats = default_tolerance(point.precision).of_scale * largest_magnitude_in(real);
    const double share = is_float(steps.dtype()) ? kHalfStepOfSmallFloats : 0;
    const auto allowed = [&](double step, double number) {
      return step / 2 + share * std::abs(number) + error_of_floats;
    };
    return first_past(std::exchange(own, real).tensor(), real, scaling.scale, allowed);
  }

  // A value that lies between two steps may go to either.
  static std::optional<std::string> replay_integers(const Rounded& rounded, std::span<Datum> own) {
    const auto allowed = [](double step, double /*number*/) { return step; };
    const std::optional<std::string> mismatch =
        first_past(own.front().tensor(), rounded.outputs.front().tensor(), Tensor::scalar(1.0F), allowed);
    std::copy_n(rounded.outputs.begin(), std::min(own.size(), rounded.outputs.size()), own.begin());
    return mismatch;
  }

  const Graph& quantized_;
  const Graph& in_float_;
  const edits::RoundingPoints& points_;
  Runner quantized_runner_;
  Runner float_runner_;
  // By the name in the quantized model. A node in a loop has a result for each iteration.
  std::map<std::string, std::vector<Rounded>> recorded_;
  std::map<std::string, size_t> replayed_;  // how many of them, by the name in the float model
  std::optional<Problem> difference_;
};

}  // namespace

Verification verify_up_to_rounding(const Model& quantized, const Model& in_float,
                                   const edits::RoundingPoints& points, GivenSamples samples) {
  RoundingCheck check(quantized, in_float, points);
  Verification report;
  const auto compare = [&](const Feeds& feeds, SampleKind /*kind*/) {
    report.divergence = check.difference_on(feeds);
    return SampleOutcome{.counts = true, .is_clean = true, .diverges = report.divergence.has_value()};
  };
  const auto wants_more = [&](bool /*for_other_sizes*/) { return check.work() < kSamplingWork; };
  if (check.first_not_run() == nullptr) samples.count = std::min(samples.count, kMostSamplesByLayer);
  SampleLoop loop(quantized, nullptr, std::move(samples), Extremes::kLeaveOut);
  loop.run({compare, wants_more}, report);
  if (loop.count() > 0 && !report.divergence) {
    report.checked.add(
        Code::kRounding,
        "layer by layer, the float model differs from the quantized one only by rounding, on " +
            loop.summary());
  }
  if (const Node* node = check.first_not_run()) {
    report.gaps.add({node->place(), "its float form, since no sample enters the subgraph that holds it",
                     advise("give samples that do with {}", Option::kInputs), Code::kBranchNotRun});
  }
  return report;
}

}  // namespace nnferry
