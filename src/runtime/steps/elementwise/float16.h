#pragma once

#include <cstdint>

#include "runtime/kernel.h"

namespace nnferry::runtime {

// From float16 to float, or back.
struct ConvertFloat16 {
  int64_t count;
  bool widens;

  Description describe() const { return {"float16"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
