#pragma once

#include <cstdint>

#include "runtime/kernel.h"

namespace nnferry::runtime {

// A step that only applies its epilogue.
struct Elementwise {
  int64_t rows;
  int64_t channels;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
