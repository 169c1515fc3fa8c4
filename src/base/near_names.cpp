#include "base/near_names.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>
#include <vector>

#include "base/text.h"

namespace nnferry {
namespace {

constexpr size_t kMaxSuggestions = 3;
constexpr size_t kMaxCompared = 256;  // characters of a name

// Swapping two adjacent characters counts as one edit.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above = row;
  std::vector<size_t> two_above = row;
  for (size_t i = 1; i <= from.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1), above[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
        row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string suggest_names(std::string_view typed, std::span<const std::string> names) {
  const std::string wanted = lowercase(typed.substr(0, kMaxCompared));
  const size_t allowed = std::max<size_t>(2, wanted.size() / 3);
  std::set<std::pair<size_t, std::string>> ranked;
  for (const std::string& name : names) {
    const std::string known = lowercase(name.substr(0, kMaxCompared));
    const size_t distance = edit_distance(wanted, known);
    // People leave out a long prefix, such as that of a Gluon block.
    const bool is_part = wanted.size() > 2 && known.find(wanted) != std::string::npos;
    if (distance <= allowed || is_part) ranked.emplace(distance, name);
  }
  std::vector<std::string> nearest;
  for (const auto& [distance, name] : ranked) {
    // If a name is within one typo, more distant names are not worth suggesting.
    const size_t best = ranked.begin()->first;
    if (nearest.size() == kMaxSuggestions || (best <= 1 && distance > best)) break;
    nearest.push_back(quote(name));
  }
  return nearest.empty() ? "" : "did you mean " + join(nearest, " or ") + "?";
}

}  // namespace nnferry
