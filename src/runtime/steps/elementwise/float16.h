#pragma once

#include <cstdint>

#include "runtime/kernel.h"

namespace nnferry::runtime {

// From float16 or bfloat16 to float, or back.
struct ConvertFloat16 {
  int64_t count;
  bool widens;
  bool is_bfloat16;

  Description describe() const { return {is_bfloat16 ? "bfloat16" : "float16"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
