#pragma once

#include <csetjmp>
#include <cstdint>

#include "runtime/call.h"

namespace nnferry::runtime {

// The memory of one run of a compiled model, and where `host::fail` returns to. Steps hold nothing that needs
// a destructor, so they can be left by a long jump.
struct GuardedMemory : Memory {
  static constexpr size_t kMessageBytes = 256;

  char* message;
  mutable std::jmp_buf on_failure;
};

// False if a step failed. The message then says why.
bool run_steps(const Plan& plan, GuardedMemory& memory, ThreadPool& pool);

}  // namespace nnferry::runtime
