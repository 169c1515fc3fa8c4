#pragma once

#include <cstdint>

#include "runtime/kernel.h"

namespace nnferry::runtime {

struct Transpose {
  int64_t matrices;
  int64_t rows;
  int64_t columns;
  int64_t width = sizeof(float);  // of an element, in bytes

  Description describe() const { return {"transpose"}; }
  void run(const Call& call) const;
};

// Copies a dense matrix into the columns of the output from `first_column` on.
struct Copy {
  int64_t rows;
  int64_t columns;
  int64_t output_columns;
  int64_t first_column;

  Description describe() const { return {"copy"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
