#pragma once

// Freeing sizes that a model has fixed, by rewriting the constants that baked them in.

#include <map>
#include <string>
#include <vector>

#include "base/options.h"
#include "ir/model.h"
#include "rewrite/narrow_inputs.h"

namespace nnferry::simplify {

// Where a value holds its samples: the size of `axis` is outer * batch * inner.
struct BatchPlace {
  int64_t axis = 0;
  Dim outer = 1;
};

struct FreedSize {
  SizeChange change;
  std::string name;  // of the free size, also where a number is wanted
  bool is_batch = false;
};

struct Freed {
  Model model;
  std::vector<FreedSize> sizes;
  std::map<std::string, BatchPlace> places;  // by the names of values
  std::vector<std::string> notes;
  std::vector<Problem> gaps;  // nodes that were taken on trust, which leave the result not verified
};

// Every changed size is free in the result. Refuses a node that needs the old size, or that cannot be shown
// to keep the samples of a batch apart. The model's functions must have been inlined.
Freed free_sizes(Model inlined, const std::vector<SizeChange>& changes);

// The freed model with some of its free sizes fixed again. Refuses if it does not accept them.
Model at_sizes(const Freed& freed, const std::map<std::string, int64_t>& sizes);

// What ends a refusal to free the batch.
inline Remedy keep_the_batch() {
  return advise("keep the batch size, or end the model before this node with {}", Option::kOutputs);
}

}  // namespace nnferry::simplify
