#include "lossy/fidelity/meter.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "lossy/fidelity/class_meter.h"
#include "lossy/fidelity/lines.h"
#include "verify/outputs/compare.h"

namespace nnferry::lossy {
namespace {

bool are_finite_alike(const Datum& expected, const Datum& actual) {
  if (expected.kind() != Kind::kTensor || !is_float(expected.dtype())) return true;
  return std::ranges::equal(expected.tensor().as<float>(), actual.tensor().as<float>(),
                            [](float a, float b) { return std::isfinite(a) == std::isfinite(b); });
}

// A sample's cosine is the mean over its vectors, such as tokens. They are often pooled, so the cosine of
// their sums counts if that is lower.
class EmbeddingMeter final : public Meter {
 public:
  explicit EmbeddingMeter(int64_t axis) : axis_(axis) {}

 private:
  // The worst sample may lose so many times the tolerance.
  static constexpr double kWorstOverMean = 7.5;

  static double cosine(const std::vector<float>& a, const std::vector<float>& b) {
    double product = 0;
    double squares_a = 0;
    double squares_b = 0;
    for (size_t i = 0; i < a.size(); ++i) {
      product += double{a[i]} * b[i];
      squares_a += double{a[i]} * a[i];
      squares_b += double{b[i]} * b[i];
    }
    if (squares_a == 0 || squares_b == 0) return squares_a == squares_b ? 1 : 0;
    return std::min(1.0, product / std::sqrt(squares_a * squares_b));
  }

  void compare_one(const Datum& expected, const Datum& actual) override {
    const Lines ours(expected, axis_);
    const Lines theirs(actual, axis_);
    if (ours.count() == 0) return;
    std::vector<float> a;
    std::vector<float> b;
    std::vector<float> pooled_a(ours.length());
    std::vector<float> pooled_b(ours.length());
    double sum = 0;
    for (int64_t line = 0; line < ours.count(); ++line) {
      ours.copy(line, 0, a);
      theirs.copy(line, 0, b);
      sum += cosine(a, b);
      std::ranges::transform(pooled_a, a, pooled_a.begin(), std::plus());
      std::ranges::transform(pooled_b, b, pooled_b.begin(), std::plus());
    }
    const double of_sample = std::min(sum / static_cast<double>(ours.count()), cosine(pooled_a, pooled_b));
    tally_ = {tally_.samples + 1, tally_.loss + (1 - of_sample), std::min(tally_.worst, of_sample)};
  }

  Fidelity conclude(Evidence /*evidence*/) override {
    const auto [samples, loss, worst] = std::exchange(tally_, {});
    const double mean_loss = loss / std::max(samples, 1.0);
    return {.measure = Measure::kEmbedding,
            .error = std::max(mean_loss, (1 - worst) / kWorstOverMean),
            .mean_cosine = 1 - mean_loss,
            .worst_cosine = worst};
  }

  struct Tally {
    double samples = 0;
    double loss = 0;
    double worst = 1;
  };

  int64_t axis_;
  Tally tally_;
};

// A channel's error is a root mean square, relative to how much that channel varies over the samples.
class ChannelMeter final : public Meter {
 public:
  explicit ChannelMeter(int64_t axis) : axis_(axis) {}

  void learn(const Datum& expected) override {
    const Lines lines(expected, axis_);
    std::vector<float> line;
    for (int64_t index = 0; index < lines.count(); ++index) {
      lines.copy(index, 0, line);
      include(sizes_, line);
    }
  }

 private:
  struct Moments {
    double count = 0;
    double sum = 0;
    double squares = 0;

    double mean() const { return sum / std::max(count, 1.0); }
    double mean_square() const { return squares / std::max(count, 1.0); }
    double deviation() const { return std::sqrt(std::max(0.0, mean_square() - mean() * mean())); }
  };

  // A channel that hardly varies, such as the score of a class that no sample shows, has these floors.
  static constexpr double kShareOfMean = 0.05;
  static constexpr double kShareOfUpperQuartile = 0.25;

  static void include(std::vector<Moments>& channels, const std::vector<float>& line) {
    channels.resize(std::max(channels.size(), line.size()));
    for (size_t i = 0; i < line.size(); ++i) {
      Moments& channel = channels[i];
      channel = {channel.count + 1, channel.sum + line[i], channel.squares + double{line[i]} * line[i]};
    }
  }

  void compare_one(const Datum& expected, const Datum& actual) override {
    const Lines ours(expected, axis_);
    const Lines theirs(actual, axis_);
    std::vector<float> a;
    std::vector<float> b;
    for (int64_t line = 0; line < ours.count(); ++line) {
      ours.copy(line, 0, a);
      theirs.copy(line, 0, b);
      std::ranges::transform(a, b, a.begin(), std::minus());
      include(errors_, a);
    }
  }

  Fidelity conclude(Evidence /*evidence*/) override {
    const std::vector<Moments> errors = std::exchange(errors_, {});
    sizes_.resize(std::max({sizes_.size(), errors.size(), size_t{1}}));
    std::vector<double> deviations;
    for (const Moments& channel : sizes_) deviations.push_back(channel.deviation());
    std::ranges::sort(deviations);
    const double floor = kShareOfUpperQuartile * deviations[(deviations.size() - 1) * 3 / 4];
    Fidelity found = {.measure = Measure::kValues};
    for (int64_t channel = 0; channel < std::ssize(errors); ++channel) {
      const Moments& own = sizes_[channel];
      const double size = std::max({own.deviation(), kShareOfMean * std::abs(own.mean()), floor});
      const double error = std::sqrt(errors[channel].mean_square()) / (size > 0 ? size : deviations.back());
      if (error > found.error)
        found = {.measure = Measure::kValues, .error = error, .worst_channel = channel};
    }
    return found;
  }

  int64_t axis_;
  std::vector<Moments> sizes_;
  std::vector<Moments> errors_;
};

class LargestErrorMeter final : public Meter {
  void compare_one(const Datum& expected, const Datum& actual) override {
    error_ = std::max(error_, compare(expected, actual, Tolerance::of_scale_alone(0)).relative_error);
  }

  Fidelity conclude(Evidence /*evidence*/) override {
    return {.measure = Measure::kLargest, .error = std::exchange(error_, 0)};
  }

  double error_ = 0;
};

}  // namespace

void Meter::add(const Datum& expected, const Datum& actual) {
  if (have_one_form(expected, actual) && are_finite_alike(expected, actual)) {
    compare_one(expected, actual);
  } else {
    is_broken_ = true;
  }
}

Fidelity Meter::take(Evidence evidence) {
  Fidelity found = conclude(evidence);
  if (std::exchange(is_broken_, false)) found.error = INFINITY;
  return found;
}

std::unique_ptr<Meter> meter_for(Measure measure, Reading reading) {
  if (measure == Measure::kClasses) return std::make_unique<ClassMeter>(reading);
  if (measure == Measure::kEmbedding) return std::make_unique<EmbeddingMeter>(reading.axis);
  if (measure == Measure::kValues) return std::make_unique<ChannelMeter>(reading.axis);
  return std::make_unique<LargestErrorMeter>();
}

}  // namespace nnferry::lossy
