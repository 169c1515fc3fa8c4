#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "ir/model.h"

namespace nnferry {

struct Cost {
  std::map<std::string, int64_t> operator_counts;  // subgraphs and function bodies count once each
  int64_t parameters = 0;                          // elements of initializers and Constant nodes
  int64_t parameter_bytes = 0;
  Dim multiply_adds;  // of convolutions and matrix products in the main graph
  int64_t uncounted_nodes =
      0;  // such products whose shapes are unknown, or that lie in a subgraph or function
};

// The model's facts must be set.
Cost cost_of(const Model& model);

}  // namespace nnferry
