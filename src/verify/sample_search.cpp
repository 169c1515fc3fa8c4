#include "verify/sample_search.h"

#include <iterator>
#include <set>
#include <vector>

#include "base/codes.h"
#include "base/options.h"
#include "verify/allowance.h"

namespace nnferry {
namespace {

struct Round {
  Flavour flavour;
  SizeWish sizes;
};

constexpr Round kRounds[] = {
    {Flavour::kSigned, {2, true, 0}}, {Flavour::kRound, {1, true, 1}},    {Flavour::kWide, {3, true, 2}},
    {Flavour::kFaint, {2, false, 2}}, {Flavour::kPositive, {2, true, 2}},
};
constexpr int kMaxRejectedSizes = 60;

bool is_extreme(Flavour flavour) { return flavour != Flavour::kSigned && !is_tame(flavour); }

class Search {
 public:
  Search(Sampler& sampler, const SampleJudge& judge) : sampler_(sampler), judge_(judge) {}

  SearchResult run(Extremes extremes) {
    int played = 0;
    for (uint32_t round = 0; round < std::size(kRounds) && !has_diverged_; ++round) {
      if (extremes == Extremes::kLeaveOut && is_extreme(kRounds[round].flavour)) continue;
      if (round > 0 && !judge_.wants_more(played++ == 0 && has_free_sizes())) return {};
      play(kRounds[round], round);
      if (good_sizes_.empty()) {
        return {.gap = Problem{.what = fmt::format("no generated input could be run ({})", objection_),
                               .remedy = advise("give real ones with {}", Option::kInputs),
                               .code = Code::kNoSample}};
      }
    }
    if (has_diverged_ || good_sizes_.size() > 1 || !has_free_sizes()) return {};
    return {.note = Problem{.what = "only one size of the free dimensions was found that the model accepts",
                            .code = Code::kOneSizeOnly}};
  }

 private:
  bool has_free_sizes() const { return !good_sizes_.front().empty(); }

  // Falls back on tamer values where the model fails or gives NaN. False if it accepts none.
  bool compare_at_current_sizes(Flavour wanted, uint32_t seed) {
    bool is_accepted = false;
    for (const Flavour flavour : {wanted, Flavour::kPositive, Flavour::kOnes}) {
      const WorkBudget attempt(kUnlimitedWork);
      try {
        const SampleOutcome outcome =
            judge_.compare(sampler_.draw(flavour, seed), {!is_tame(flavour), is_extreme(flavour)});
        is_accepted = is_accepted || outcome.counts;
        has_diverged_ = outcome.diverges;
        if (outcome.is_clean || outcome.diverges || flavour == Flavour::kPositive) break;
      } catch (const Error& error) {
        if (objection_.empty()) objection_ = error.problems().front().text();
        wasted_work_ += attempt.spent();
      }
    }
    return is_accepted;
  }

  // Prefers sizes that no round has had.
  void play(const Round& round, uint32_t seed) {
    int rejections = 0;
    for (const FreeSizes& sizes : sampler_.candidates(round.sizes)) {
      if (rejections > kMaxRejectedSizes || wasted_work_ > kMaxWastedWork) break;
      if (!tried_sizes_.insert(sizes).second) continue;
      if (const std::string objection = sampler_.use_sizes(sizes); !objection.empty()) {
        if (objection_.empty()) objection_ = objection;
      } else if (compare_at_current_sizes(round.flavour, seed)) {
        return good_sizes_.push_back(sizes);
      } else {
        ++rejections;
      }
    }
    if (good_sizes_.empty()) return;
    sampler_.use_sizes(good_sizes_.front());
    compare_at_current_sizes(round.flavour, seed);
  }

  Sampler& sampler_;
  const SampleJudge& judge_;
  std::set<FreeSizes> tried_sizes_;
  std::vector<FreeSizes> good_sizes_;
  std::string objection_;  // the first reason for which a sample was rejected
  double wasted_work_ = 0;
  bool has_diverged_ = false;
};

}  // namespace

SearchResult search_samples(Sampler& sampler, const SampleJudge& judge, Extremes extremes) {
  return Search(sampler, judge).run(extremes);
}

}  // namespace nnferry
