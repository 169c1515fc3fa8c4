#pragma once

// The steps that If, Loop and Scan become in a compiled model. A target is the position of a step.

#include <cstdint>
#include <vector>

#include "runtime/call.h"

namespace nnferry::runtime {

// It does not jump if it reads a bool that is true.
struct JumpUnless {
  int64_t target = 0;

  Description describe() const { return {"jump"}; }
  void run(const Call& call) const;
};

// The reads of these two go on with the buffers that must outlive an iteration.
struct EnterIteration {
  enum Read : size_t { kCounter, kLimit, kCondition };  // two int64 and a bool; the last two may be empty
  int64_t after_loop = 0;

  Description describe() const { return {"enter iteration"}; }
  void run(const Call& call) const;
};

// Writes the counter.
struct NextIteration {
  int64_t entry;

  Description describe() const { return {"next iteration"}; }
  void run(const Call& call) const;
};

// Writes zeros if it reads an empty slot.
struct CopyBytes {
  int64_t bytes;

  Description describe() const { return {"copy"}; }
  void run(const Call& call) const;
};

// Reads the data and the counter, and copies this iteration's slice of [outer, length, row] in or out.
struct MoveSlice {
  int64_t outer;
  int64_t length;
  int64_t row_bytes;
  bool runs_backwards;
  bool writes_slice;

  Description describe() const { return {"slice"}; }
  void run(const Call& call) const;
};

// Stands for a branch that cannot succeed.
struct Fail {
  std::vector<char> message;  // ends in a zero, and has no {}

  Description describe() const { return {"fail"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
