#include "verify/samples/sample_search.h"

#include <algorithm>
#include <set>
#include <vector>

#include "base/codes.h"
#include "base/options.h"
#include "verify/samples/rounds.h"
#include "verify/samples/threshold_search.h"
#include "verify/work_limits.h"

namespace nnferry {
namespace {

constexpr int kMaxRejectedSizes = 60;
constexpr int kMaxExtraSamples = 13;
// What a run at further sizes may cost, unless the first run cost as much. A boundary length that only one of
// the two models has is worth more.
constexpr double kWorkOfFurtherSizes = 2 * kSamplingWork;
constexpr double kWorkOfAnUnsharedLength = 40 * kSamplingWork;

class Search {
 public:
  Search(Sampler& sampler, const SampleJudge& judge, Extremes extremes)
      : sampler_(sampler), judge_(judge), extremes_(extremes) {}

  SearchResult run() {
    try_round(first_round());
    if (good_sizes_.empty()) start_from_lengths();
    if (good_sizes_.empty()) {
      return {.gap = Problem{.what = fmt::format("no generated input could be run ({})", first_rejection_),
                             .remedy = advise("give real ones with {}", Option::kInputs),
                             .code = Code::kNoSample}};
    }
    if (!has_diverged_ && has_free_sizes()) enlarge_tiny_softmaxes();
    if (has_diverged_ || !judge_.wants_more(has_free_sizes())) return {};
    if (!try_later_rounds() || !try_threshold_crossings() || good_sizes_.size() > 1 || !has_free_sizes())
      return {};
    return {.note = Problem{.what = "only one size of the free dimensions was found that the model accepts",
                            .code = Code::kOneSizeOnly}};
  }

  void draw_extra_samples() {
    if (!judge_.wants_extra || good_sizes_.empty()) return;
    adopt(second_sizes());
    if (estimated_work(sampler_) > kWorkOfFurtherSizes) return;
    for (int count = 0; count < kMaxExtraSamples && !has_diverged_ && judge_.wants_extra(); ++count) {
      compare({}, Fallback::kNone);
      ++seed_;
    }
  }

 private:
  bool has_free_sizes() const { return !good_sizes_.front().empty(); }
  bool goes_on() const { return !has_diverged_ && judge_.wants_more(false); }

  std::vector<Length> lengths() {
    adopt({});
    return boundary_lengths(sampler_.free_inputs(), sampler_.model(), sampler_.other());
  }

  // For a model that takes only multiples of its own chunk length.
  void start_from_lengths() {
    const FreeSizes usual = sampler_.candidates({}).front();
    if (usual.empty()) return;
    for (const Length& length : lengths()) {
      if (try_sizes(stretched(usual, length), {})) return;
    }
  }

  // Enlarges the first sizes while Softmax has too few elements. The shortest audio that a strided model
  // accepts may be a single frame, on which attention has no effect.
  void enlarge_tiny_softmaxes() {
    constexpr int64_t kLargestBatch = 5;
    const FreeSizes first = good_sizes_.front();
    const int64_t tiny = adopt(first) ? count_tiny_softmaxes(sampler_) : 0;
    for (int64_t factor = 2; tiny > 0 && factor <= 32; factor *= 2) {
      FreeSizes sizes = first;
      for (auto& [name, size] : sizes) size *= size > kLargestBatch ? factor : 1;
      if (!adopt(sizes) || count_tiny_softmaxes(sampler_) == tiny) continue;
      if (estimated_work(sampler_) < kWorkOfAnUnsharedLength && compare({}, Fallback::kMilder))
        good_sizes_.front() = sizes;
      ++seed_;
      return;
    }
  }

  // These two return false if the search should stop.
  bool try_later_rounds() {
    first_work_ = estimated_work(sampler_);
    const std::vector<Length> found_lengths = has_free_sizes() ? lengths() : std::vector<Length>{};
    adopt(good_sizes_.front());
    std::vector<Round> rounds = later_rounds(sampler_, found_lengths);
    if (extremes_ == Extremes::kLeaveOut) {
      rounds.front().style = {};
      std::erase_if(rounds, [](const Round& round) { return is_extreme(round.style); });
    }
    return std::ranges::all_of(rounds, [&](const Round& round) {
      try_round(round);
      return goes_on();
    });
  }

  bool try_threshold_crossings() {
    if (extremes_ == Extremes::kLeaveOut) return true;
    adopt(second_sizes());
    return std::ranges::all_of(threshold_crossing_styles(sampler_, seed_), [&](const Style& style) {
      compare(style, Fallback::kNone);
      return goes_on();
    });
  }

  // The second accepted sizes, if any. They usually have a batch of one, and so are cheaper.
  const FreeSizes& second_sizes() const { return good_sizes_[std::min<size_t>(1, good_sizes_.size() - 1)]; }

  void try_round(const Round& round) {
    const int samples_before = samples_;
    if (round.sizes) {
      try_sizes(sampler_.candidates(*round.sizes), round);
    } else if (round.length) {
      try_sizes(stretched(second_sizes(), *round.length), round);
    } else {
      try_untied(good_sizes_.front(), round);
    }
    if (samples_ == samples_before && !round.is_for_its_sizes && !good_sizes_.empty()) {
      adopt(good_sizes_.front());
      compare(round.style, round.sizes ? Fallback::kMilder : Fallback::kNone);
    }
    if (samples_ > samples_before || !round.is_for_its_sizes) ++seed_;
  }

  // Runs the round at the first candidate that is new and that the model accepts.
  bool try_sizes(const std::vector<FreeSizes>& candidates, const Round& round) {
    int rejections = 0;
    for (const FreeSizes& sizes : candidates) {
      if (rejections > kMaxRejectedSizes || wasted_work_ > kMaxWastedWork) break;
      if (!tried_sizes_.insert(sizes).second || !adopt(sizes)) continue;
      if (is_too_costly(round)) break;
      if (try_untied(sizes, round) || (adopt(sizes) && compare(round.style, Fallback::kMilder))) {
        good_sizes_.push_back(sizes);
        return true;
      }
      ++rejections;
    }
    return false;
  }

  bool is_too_costly(const Round& round) const {
    if (good_sizes_.size() < (round.is_for_its_sizes ? 1 : 2)) return false;
    const double worth =
        round.length && round.length->is_in_one_model ? kWorkOfAnUnsharedLength : kWorkOfFurtherSizes;
    return estimated_work(sampler_) > std::max(worth, 2 * first_work_);
  }

  // Tries different sizes for dimensions that share a name. The model may well reject that, so inference is
  // asked first and only one run is made.
  bool try_untied(const FreeSizes& sizes, const Round& round) {
    if (round.untying == Untying::kNone || wasted_work_ > kMaxWastedWork / 2) return false;
    const auto accepts = [&](const FreeSizes& trial) {
      return !tried_sizes_.contains(trial) && adopt(trial);
    };
    const std::optional<FreeSizes> untied = untie(sampler_.free_inputs(), sizes, round.untying, accepts);
    if (!untied) return false;
    tried_sizes_.insert(*untied);
    return adopt(*untied) && compare(round.style, Fallback::kNone);
  }

  // False where inference rules the sizes out.
  bool adopt(const FreeSizes& sizes) {
    if (sizes == adopted_) return true;
    const std::string rejection = sampler_.use_sizes(sizes);
    if (first_rejection_.empty()) first_rejection_ = rejection;
    adopted_ = rejection.empty() ? std::optional(sizes) : std::nullopt;
    return rejection.empty();
  }

  enum class Fallback { kNone, kMilder };

  // Draws and compares one sample. With kMilder, it retries with less extreme values if the model fails or
  // gives NaN. Returns false if the model accepts none.
  bool compare(const Style& wanted, Fallback fallback) {
    const int samples_before = samples_;
    for (const Style& style : {wanted, Style{Distribution::kPositive}, Style{Distribution::kOnes}}) {
      const WorkBudget attempt(kUnlimitedWork);
      const bool is_mildest = is_mild(style.distribution) && !is_extreme(style);
      try {
        const SampleOutcome outcome =
            judge_.compare(sampler_.draw(style, seed_), {!is_mildest, is_extreme(style)});
        if (outcome.counts || outcome.diverges) ++samples_;
        has_diverged_ = outcome.diverges;
        if (outcome.is_clean || outcome.diverges || is_mildest) break;
      } catch (const Error& error) {
        if (first_rejection_.empty()) first_rejection_ = error.problems().front().text();
        wasted_work_ += attempt.spent();
      }
      if (fallback == Fallback::kNone) break;
    }
    return samples_ > samples_before;
  }

  Sampler& sampler_;
  const SampleJudge& judge_;
  Extremes extremes_;
  uint32_t seed_ = 0;
  std::optional<FreeSizes> adopted_;  // the sampler's current sizes
  std::set<FreeSizes> tried_sizes_;
  std::vector<FreeSizes> good_sizes_;
  std::string first_rejection_;  // the first reason for which a sample was rejected
  int samples_ = 0;
  double first_work_ = 0;
  double wasted_work_ = 0;
  bool has_diverged_ = false;
};

}  // namespace

SearchResult search_samples(Sampler& sampler, const SampleJudge& judge, Extremes extremes) {
  Search search(sampler, judge, extremes);
  SearchResult result = search.run();
  search.draw_extra_samples();
  return result;
}

}  // namespace nnferry
