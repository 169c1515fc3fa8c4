#pragma once

#include <string>
#include <string_view>

#include "kernels/simd/processor.h"

namespace nnferry::compiler {

// What a library is compiled for.
struct Cpu {
  std::string name;
  kernels::Processor processor;
  bool is_this_architecture = true;  // so the program has its objects

  // "AVX-512 with VNNI"
  std::string instructions() const;
};

// "native", "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4" or "aarch64"
Cpu cpu_named(std::string_view name);

}  // namespace nnferry::compiler
