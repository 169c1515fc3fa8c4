#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/model.h"

namespace nnferry {

// A size for each free dimension of a model's inputs, by name.
using FreeSizes = std::map<std::string, int64_t>;

// Gives a name of its own to each free dimension of the inputs that has none, and a shape to an input of
// unknown rank.
void name_free_dimensions(Graph& graph);

struct SizeWish {
  int64_t batch = 1;
  bool unequal = false;  // whether different names should get different sizes
  size_t skipped = 0;    // how many of the usual sizes to try last instead of first
};

// Sizes to try for a graph whose free dimensions are named, nearest to the wish first.
std::vector<FreeSizes> size_candidates(const Graph& graph, const SizeWish& wish);

Type with_sizes(Type type, const FreeSizes& sizes);

}  // namespace nnferry
