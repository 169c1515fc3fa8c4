#pragma once

#include <cstdint>

#include "runtime/call.h"

namespace nnferry::runtime {

// A node that has no fast kernel. Whoever runs the plan supplies its code.
struct Reference {
  int64_t index;  // among the fall-backs

  Description describe() const { return {"reference"}; }
  void run(const Call& call) const { call.fall_back(index); }
};

}  // namespace nnferry::runtime
