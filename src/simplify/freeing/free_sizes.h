#pragma once

// Makes fixed input sizes dynamic ("frees" them), by rewriting the constants that were derived from them.

#include <map>
#include <string>
#include <vector>

#include "base/options.h"
#include "ir/model.h"
#include "rewrite/narrow_inputs.h"

namespace nnferry::simplify {

// Where the batch lies in a value. It may be merged with other axes: the size of `axis` is outer * batch *
// inner.
struct BatchPlace {
  int64_t axis = 0;
  Dim outer = 1;
};

struct FreedSize {
  SizeChange change;
  std::string name;  // of the dynamic size; it has one even if the user asks for another fixed size
  bool is_batch = false;
};

struct FreedModel {
  Model model;
  std::vector<FreedSize> sizes;
  std::map<std::string, BatchPlace> places;  // by the names of values
  std::vector<std::string> notes;
  std::vector<Problem> gaps;  // unknown operators, which leave the result not verified
};

// Every changed size is dynamic in the result. Refuses a node that needs the old size, or that may mix the
// samples of a batch. The model's functions must have been inlined.
FreedModel free_sizes(Model inlined, const std::vector<SizeChange>& changes);

// The freed model with some of its free sizes fixed again. Refuses if it does not accept them.
Model at_sizes(const FreedModel& freed, const std::map<std::string, int64_t>& sizes);

// The advice that goes with a refusal to free the batch.
inline Remedy keep_the_batch() {
  return advise("keep the batch size, or end the model before this node with {}", Option::kOutputs);
}

}  // namespace nnferry::simplify
