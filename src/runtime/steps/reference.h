#pragma once

#include <cstdint>

#include "runtime/call.h"

namespace nnferry::runtime {

// A node that has no optimized kernel. The engine supplies the function that runs it.
struct Reference {
  int64_t index;  // in Memory::fallbacks

  Description describe() const { return {"reference"}; }
  void run(const Call& call) const { call.fall_back(index); }
};

}  // namespace nnferry::runtime
