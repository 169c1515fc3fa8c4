#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/model.h"

namespace nnferry {

// A size for each free dimension of a model's inputs, by name. One of several dimensions that share a name
// may also have an entry of its own.
using FreeSizes = std::map<std::string, int64_t>;

// Gives a unique name to each free input dimension that has none or a placeholder, and a shape to each input
// of unknown rank. Dimensions that share the name of their input's batch get another name.
void name_free_dimensions(Graph& graph);

struct SizePreference {
  int64_t batch = 1;
  bool unequal = false;         // whether different names should get different sizes
  size_t skipped = 0;           // how many of the usual sizes to try last instead of first
  std::optional<int64_t> only;  // a size to try in place of the usual ones
};

// Sizes to try for a graph whose free dimensions are named, those nearest to the preference first.
std::vector<FreeSizes> size_candidates(const Graph& graph, const SizePreference& preference);

enum class Untying { kNone, kUnequal, kFirstIsOne, kLastIsOne };

// `sizes`, changed so that dimensions of one name differ wherever `accepts` allows it. Absent if it never
// does.
std::optional<FreeSizes> untie(const Graph& graph, const FreeSizes& sizes, Untying how,
                               const std::function<bool(const FreeSizes&)>& accepts);

// For the type of the input at `position`.
Type with_sizes(Type type, size_t position, const FreeSizes& sizes);

}  // namespace nnferry
