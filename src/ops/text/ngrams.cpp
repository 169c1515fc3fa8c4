#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/ml/lookup.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

constexpr double kWorkOfALookup = 8;

struct TfIdfVectorizer {
  enum class Mode { kCount, kWeight, kWeightedCount };

  // Maps each n-gram of the pool to its index. A token is represented by the last position at which it occurs
  // in the pool.
  using Ngrams = std::map<Ints, int64_t>;

  Mode mode;
  int64_t shortest;
  int64_t longest;
  int64_t most_skipped;
  Tensor pool;
  Ints starts;  // where the 1-grams, the 2-grams and so on start in the pool
  Ints columns;
  std::vector<double> weights;

  static TfIdfVectorizer read(const Operands& op) {
    return {op.choice<Mode>("mode", {"TF", "IDF", "TFIDF"}),
            op.integer("min_gram_length"),
            op.integer("max_gram_length"),
            op.integer("max_skip_count"),
            one_list_of(op, {"pool_int64s", "pool_strings"}),
            op.integers("ngram_counts"),
            op.integers("ngram_indexes"),
            op.reals("weights")};
  }

  void infer(Infer& c) const {
    require(shortest > 0 && shortest <= longest && most_skipped >= 0,
            "n-grams of {} to {} tokens cannot be formed with {} skips", shortest, longest, most_skipped);
    require(!columns.empty() && std::ranges::min(columns) >= 0,
            "'ngram_indexes' needs values, none negative");
    require(weights.empty() || weights.size() == columns.size(), "there are {} weights for {} n-grams",
            weights.size(), columns.size());
    Shape y = c.rank(0) <= 1 ? Shape(1) : c.shape(0, 2);
    y.back() = checked_add(std::ranges::max(columns), 1);
    c.set_shape(0, y);
  }

  Ngrams pooled_ngrams() const {
    const Ints tokens = positions_among(pool, pool);
    Ngrams ngrams;
    int64_t count = 0;
    for (int64_t length = 1; length <= std::ssize(starts); ++length) {
      const int64_t begin = starts[length - 1];
      const int64_t end = length < std::ssize(starts) ? starts[length] : pool.size();
      require(begin >= 0 && begin <= end && end <= pool.size() && (end - begin) % length == 0,
              "positions {} to {} of a pool of {} do not hold whole {}-grams", begin, end, pool.size(),
              length);
      for (auto first = tokens.begin() + begin; first != tokens.begin() + end; first += length) {
        ngrams.emplace(Ints(first, first + length), count++);
      }
    }
    require(count <= std::ssize(columns), "'ngram_indexes' has {} values for {} n-grams", columns.size(),
            count);
    return ngrams;
  }

  // How often each n-gram of the pool occurs, by its number.
  std::map<int64_t, int64_t> occurrences(std::span<const int64_t> tokens, const Ngrams& ngrams) const {
    const int64_t size = std::ssize(tokens);
    const int64_t limit = std::min<int64_t>(longest, std::ssize(starts));
    std::map<int64_t, int64_t> counts;
    for (int64_t skipped = 0; skipped <= std::min(most_skipped, size); ++skipped) {
      // 1-grams are counted only once, not once per skip distance.
      const int64_t least = skipped == 0 ? shortest : std::max<int64_t>(shortest, 2);
      for (int64_t start = 0; start < size; ++start) {
        Ints ngram;
        for (int64_t at = start; at < size && std::ssize(ngram) < limit; at += skipped + 1) {
          ngram.push_back(tokens[at]);
          spend_work(kWorkOfALookup + times(kWorkOfARead, ngram.size()));
          const auto entry = ngrams.find(ngram);
          if (entry != ngrams.end() && std::ssize(ngram) >= least) ++counts[entry->second];
        }
      }
    }
    return counts;
  }

  void eval(Eval& c) const {
    const Ngrams ngrams = pooled_ngrams();
    const Ints tokens = positions_among(pool, c.input(0));
    const Ints shape = c.output_shape(0);
    const int64_t rows = shape.size() == 2 ? shape[0] : 1;
    std::vector<double> y(affordable<double>(element_count(shape)));
    for (int64_t row = 0; row < rows; ++row) {
      const size_t length = tokens.size() / rows;
      for (const auto& [ngram, count] :
           occurrences(std::span(tokens).subspan(row * length, length), ngrams)) {
        const double weight = mode == Mode::kCount || weights.empty() ? 1 : weights[ngram];
        double& cell = y[row * shape.back() + columns[ngram]];
        cell = mode == Mode::kWeight ? weight : cell + weight * count;
      }
    }
    c.set(0, std::move(y));
  }
};

constexpr Operator kNgramsOperators[] = {
    define<TfIdfVectorizer::read>("TfIdfVectorizer", feature_rows),
};

}  // namespace

Operators ngrams_operators() { return kNgramsOperators; }

}  // namespace nnferry
