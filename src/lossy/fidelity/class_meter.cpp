#include "lossy/fidelity/class_meter.h"

#include <algorithm>
#include <cfloat>
#include <numeric>
#include <utility>

namespace nnferry::lossy {
namespace {

constexpr double kMarginBinsPerOctave = 16;
// Margins below this quantile are taken to be exponentially distributed.
constexpr double kSmallMargins = 0.25;
// The errors of so many runners-up stand for that of the second best, which alone would be noisy.
constexpr int64_t kRunnersUp = 4;
// The estimate weighs as much as a count over so many answers.
constexpr double kAnswersOfEstimate = 400;

std::vector<int64_t> best_classes(const std::vector<float>& scores, int64_t count) {
  std::vector<int64_t> classes(scores.size());
  std::iota(classes.begin(), classes.end(), 0);
  count = std::min(count, std::ssize(scores));
  std::ranges::partial_sort(classes, classes.begin() + count, {},
                            [&](int64_t index) { return std::pair(-scores[index], index); });
  classes.resize(count);
  return classes;
}

double standard_score(const std::vector<float>& scores, float score) {
  const auto count = static_cast<double>(scores.size());
  const double mean = std::accumulate(scores.begin(), scores.end(), 0.0) / count;
  double squares = 0;
  for (const float other : scores) squares += (other - mean) * (other - mean);
  return squares > 0 ? (score - mean) / std::sqrt(squares / count) : 0;
}

}  // namespace

void ClassMeter::read_scores(const Lines& lines, int64_t line, std::vector<float>& scores) const {
  lines.copy(line, -FLT_MAX, scores);
  if (!reading_.holds_probabilities) return;
  for (float& score : scores) score = std::log(std::max(score, FLT_MIN));
}

void ClassMeter::learn(const Datum& expected) {
  const Lines lines(expected, reading_.axis);
  classes_ = std::max(classes_, lines.length());
  std::vector<float> scores;
  for (int64_t line = 0; line < lines.count(); ++line) {
    read_scores(lines, line, scores);
    const std::vector<int64_t> best = best_classes(scores, 2);
    ++learned_;
    ++wins_[best.front()];
    standard_scores_ += standard_score(scores, scores[best.front()]);
    const double margin = double{scores[best.front()]} - scores[best.back()];
    if (margin > 0) ++margins_[std::llround(kMarginBinsPerOctave * std::log2(margin))];
  }
}

double ClassMeter::share_of_commonest() const {
  int64_t most = 0;
  for (const auto& [index, wins] : wins_) most = std::max(most, wins);
  return learned_ > 0 ? static_cast<double>(most) / static_cast<double>(learned_) : 1;
}

bool ClassMeter::has_clear_winners() const {
  return standard_scores_ > static_cast<double>(learned_) * std::sqrt(2 * std::log(classes_));
}

double ClassMeter::scale_of_margins() const {
  double left = 0;
  for (const auto& [bin, count] : margins_) left += kSmallMargins * static_cast<double>(count);
  for (const auto& [bin, count] : margins_) {
    left -= static_cast<double>(count);
    if (left <= 0)
      return std::exp2(static_cast<double>(bin) / kMarginBinsPerOctave) / -std::log(1 - kSmallMargins);
  }
  return DBL_MIN;
}

void ClassMeter::compare_one(const Datum& expected, const Datum& actual) {
  const Lines ours(expected, reading_.axis);
  const Lines theirs(actual, reading_.axis);
  const double scale = scale_of_margins();
  std::vector<float> a;
  std::vector<float> b;
  for (int64_t line = 0; line < ours.count(); ++line) {
    read_scores(ours, line, a);
    read_scores(theirs, line, b);
    const std::vector<int64_t> best = best_classes(a, 1 + kRunnersUp);
    ++tally_.answers;
    tally_.changed += a[best_classes(b, 1).front()] < a[best.front()] ? 1 : 0;
    const auto error_at = [&](size_t rank) { return double{b[best[rank]]} - a[best[rank]]; };
    for (size_t rank = 1; rank < best.size(); ++rank) {
      // The chance that a margin is smaller than this error, which narrows it in half of the cases.
      const double chance = -std::expm1(-std::abs(error_at(0) - error_at(rank)) / scale) / 2;
      tally_.expected_changes += chance / static_cast<double>(best.size() - 1);
    }
  }
}

Fidelity ClassMeter::conclude(Evidence evidence) {
  const Tally tally = std::exchange(tally_, {});
  const auto answers = static_cast<double>(tally.answers);
  double rate = tally.expected_changes / std::max(answers, 1.0);
  if (evidence == Evidence::kAll)
    rate = (rate * kAnswersOfEstimate + static_cast<double>(tally.changed)) / (kAnswersOfEstimate + answers);
  return {.measure = Measure::kClasses,
          .error = rate,
          .answers = tally.answers,
          .agreeing_answers = tally.answers - tally.changed,
          .expected_agreement = 1 - rate};
}

}  // namespace nnferry::lossy
