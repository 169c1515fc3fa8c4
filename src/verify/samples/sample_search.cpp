#include "verify/samples/sample_search.h"

#include <algorithm>
#include <set>
#include <vector>

#include "base/codes.h"
#include "base/options.h"
#include "verify/runs/allowance.h"
#include "verify/samples/rounds.h"
#include "verify/samples/steering.h"

namespace nnferry {
namespace {

constexpr int kMaxRejectedSizes = 60;
// What a run at further sizes may cost, unless the first one was as costly. A length that only one of two
// models minds is worth more.
constexpr double kWorkOfFurtherSizes = 2 * kAmpleWork;
constexpr double kWorkOfADisputedLength = 40 * kAmpleWork;

class Search {
 public:
  Search(Sampler& sampler, const SampleJudge& judge, Extremes extremes)
      : sampler_(sampler), judge_(judge), extremes_(extremes) {}

  SearchResult run() {
    play(first_round());
    if (good_sizes_.empty()) start_from_lengths();
    if (good_sizes_.empty()) {
      return {.gap = Problem{.what = fmt::format("no generated input could be run ({})", objection_),
                             .remedy = advise("give real ones with {}", Option::kInputs),
                             .code = Code::kNoSample}};
    }
    if (!has_diverged_ && has_free_sizes()) play_with_room();
    if (has_diverged_ || !judge_.wants_more(has_free_sizes())) return {};
    if (!play_later_rounds() || !play_steered_rounds() || good_sizes_.size() > 1 || !has_free_sizes())
      return {};
    return {.note = Problem{.what = "only one size of the free dimensions was found that the model accepts",
                            .code = Code::kOneSizeOnly}};
  }

 private:
  bool has_free_sizes() const { return !good_sizes_.front().empty(); }
  bool goes_on() const { return !has_diverged_ && judge_.wants_more(false); }

  std::vector<Length> lengths() {
    adopt({});
    return telling_lengths(sampler_.free_inputs(), sampler_.model(), sampler_.other());
  }

  // For a model that takes only multiples of its own chunk length.
  void start_from_lengths() {
    const FreeSizes usual = sampler_.candidates({}).front();
    if (usual.empty()) return;
    for (const Length& length : lengths()) {
      if (play_at_one_of(stretched(usual, length), {})) return;
    }
  }

  // The shortest sound that a strided model accepts may be a single frame, on which attention does nothing.
  void play_with_room() {
    constexpr int64_t kLargestBatch = 5;
    const FreeSizes first = good_sizes_.front();
    const int64_t cramped = adopt(first) ? cramped_softmaxes(sampler_) : 0;
    for (int64_t factor = 2; cramped > 0 && factor <= 32; factor *= 2) {
      FreeSizes sizes = first;
      for (auto& [name, size] : sizes) size *= size > kLargestBatch ? factor : 1;
      if (!adopt(sizes) || cramped_softmaxes(sampler_) == cramped) continue;
      if (estimated_work(sampler_) < kWorkOfADisputedLength && compare({}, Fallback::kTamer))
        good_sizes_.front() = sizes;
      ++seed_;
      return;
    }
  }

  // These two return whether they came to their end.
  bool play_later_rounds() {
    first_work_ = estimated_work(sampler_);
    const std::vector<Length> telling = has_free_sizes() ? lengths() : std::vector<Length>{};
    adopt(good_sizes_.front());
    std::vector<Round> rounds = later_rounds(sampler_, telling);
    if (extremes_ == Extremes::kLeaveOut) {
      rounds.front().style = {};
      std::erase_if(rounds, [](const Round& round) { return is_extreme(round.style); });
    }
    return std::ranges::all_of(rounds, [&](const Round& round) {
      play(round);
      return goes_on();
    });
  }

  bool play_steered_rounds() {
    if (extremes_ == Extremes::kLeaveOut) return true;
    adopt(second_sizes());
    return std::ranges::all_of(steered_styles(sampler_, seed_), [&](const Style& style) {
      compare(style, Fallback::kNone);
      return goes_on();
    });
  }

  // As a rule they have a batch of one, and are the cheaper ones.
  const FreeSizes& second_sizes() const { return good_sizes_[std::min<size_t>(1, good_sizes_.size() - 1)]; }

  void play(const Round& round) {
    const int samples_before = samples_;
    if (round.sizes) {
      play_at_one_of(sampler_.candidates(*round.sizes), round);
    } else if (round.length) {
      play_at_one_of(stretched(second_sizes(), *round.length), round);
    } else {
      play_untied(good_sizes_.front(), round);
    }
    if (samples_ == samples_before && !round.is_for_its_sizes && !good_sizes_.empty()) {
      adopt(good_sizes_.front());
      compare(round.style, round.sizes ? Fallback::kTamer : Fallback::kNone);
    }
    if (samples_ > samples_before || !round.is_for_its_sizes) ++seed_;
  }

  // Takes the first sizes that no round has had, and that the model accepts.
  bool play_at_one_of(const std::vector<FreeSizes>& candidates, const Round& round) {
    int rejections = 0;
    for (const FreeSizes& sizes : candidates) {
      if (rejections > kMaxRejectedSizes || wasted_work_ > kMaxWastedWork) break;
      if (!tried_sizes_.insert(sizes).second || !adopt(sizes)) continue;
      if (is_too_costly(round)) break;
      if (play_untied(sizes, round) || (adopt(sizes) && compare(round.style, Fallback::kTamer))) {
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
        round.length && round.length->is_disputed ? kWorkOfADisputedLength : kWorkOfFurtherSizes;
    return estimated_work(sampler_) > std::max(worth, 2 * first_work_);
  }

  // A model need not accept this, so inference is asked first, and there is only one run.
  bool play_untied(const FreeSizes& sizes, const Round& round) {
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
    const std::string objection = sampler_.use_sizes(sizes);
    if (objection_.empty()) objection_ = objection;
    adopted_ = objection.empty() ? std::optional(sizes) : std::nullopt;
    return objection.empty();
  }

  enum class Fallback { kNone, kTamer };

  // May fall back on tamer values where the model fails or gives NaN. False if it accepts none.
  bool compare(const Style& wanted, Fallback fallback) {
    const int samples_before = samples_;
    for (const Style& style : {wanted, Style{Flavour::kPositive}, Style{Flavour::kOnes}}) {
      const WorkBudget attempt(kUnlimitedWork);
      const bool is_tamest = is_tame(style.flavour) && !is_extreme(style);
      try {
        const SampleOutcome outcome =
            judge_.compare(sampler_.draw(style, seed_), {!is_tamest, is_extreme(style)});
        if (outcome.counts || outcome.diverges) ++samples_;
        has_diverged_ = outcome.diverges;
        if (outcome.is_clean || outcome.diverges || is_tamest) break;
      } catch (const Error& error) {
        if (objection_.empty()) objection_ = error.problems().front().text();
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
  std::string objection_;  // the first reason for which a sample was rejected
  int samples_ = 0;
  double first_work_ = 0;
  double wasted_work_ = 0;
  bool has_diverged_ = false;
};

}  // namespace

SearchResult search_samples(Sampler& sampler, const SampleJudge& judge, Extremes extremes) {
  return Search(sampler, judge, extremes).run();
}

}  // namespace nnferry
