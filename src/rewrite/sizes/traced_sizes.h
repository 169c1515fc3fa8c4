#pragma once

// An exporter that traces a model declares an input size free when asked to, even if the trace has put its
// number into a Reshape target or a mask. The model then works only at that size.

#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "ir/model.h"
#include "rewrite/input_choice.h"

namespace nnferry {

// An input axis that is declared free, and that the graph holds at one size.
struct TracedSize {
  std::string input;
  int64_t axis = 0;
  std::string name;  // of the free size; made up if it has none
  int64_t size = 0;  // 0 if the graph does not tell it
  Place where;       // the first node that needs it
};

// Where several sizes would do, the numbers in `wanted` are preferred.
std::vector<TracedSize> find_traced_sizes(const Model& model, std::span<const InputChoice> wanted = {});

// "axis 0 of input 'x' is declared free, but ..."
std::string describe(const TracedSize& traced);

}  // namespace nnferry
