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

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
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
  for (const auto& entry : ranked) {
    if (nearest.size() < kMaxSuggestions) nearest.push_back(quote(entry.second));
  }
  return nearest.empty() ? "" : "did you mean " + join(nearest, " or ") + "?";
}

}  // namespace nnferry
