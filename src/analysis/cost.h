#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "ir/model.h"

namespace nnferry {

struct Cost {
  std::map<std::string, int64_t> operator_counts;  // subgraphs and function bodies count once each
  int64_t parameters = 0;                          // elements of initializers and Constant nodes
  int64_t parameter_bytes = 0;
  Dim multiply_adds;                     // of one run
  std::vector<Problem> uncounted_nodes;  // those whose multiply-adds are unknown, each with the reason
};

// The model's facts must be set.
Cost cost_of(const Model& model);

}  // namespace nnferry
