#include "kernels/rowwise/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nnferry::kernels {
namespace {

bool is_below(float a, float b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

}  // namespace

void rank_rows(const Ranking& ranking, const float* x, float* values, int64_t* indices, int64_t* order,
               Range rows) {
  const int64_t inner = ranking.inner;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const float* candidates = x + row / inner * ranking.length * inner + row % inner;
    std::iota(order, order + ranking.length, 0);
    std::partial_sort(order, order + ranking.count, order + ranking.length, [&](int64_t a, int64_t b) {
      if (is_below(candidates[a * inner], candidates[b * inner])) return !ranking.largest;
      return is_below(candidates[b * inner], candidates[a * inner]) ? ranking.largest : a < b;
    });
    const int64_t first = row / inner * ranking.count * inner + row % inner;
    for (int64_t i = 0; i < ranking.count; ++i) {
      values[first + i * inner] = candidates[order[i] * inner];
      indices[first + i * inner] = order[i];
    }
  }
}

}  // namespace nnferry::kernels
