#pragma once

#include "kernels/simd/instruction_set.h"

namespace nnferry::kernels {

// Without the variants with dot products, whose float32 kernels are the same.
inline std::vector<std::string> float_instruction_sets() {
  std::vector<std::string> names = instruction_sets();
  std::erase_if(names, [](const std::string& name) { return name.ends_with("_DOT"); });
  return names;
}

}  // namespace nnferry::kernels
