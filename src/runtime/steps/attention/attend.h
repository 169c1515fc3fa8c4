#pragma once

#include <cstddef>

#include "kernels/attention/attention.h"
#include "runtime/steps/gemm/matrices.h"

namespace nnferry::runtime {

struct Attend {
  // Those after the values may be empty. The last two are int64, one for each item of the first batch axis:
  // how many keys are valid, and the first query's position, if the queries are not the last valid keys.
  enum Read : size_t { kQueries, kKeys, kValues, kMask, kPenalties, kSinks, kValidKeys, kFirstQueries };

  kernels::Attention attention;
  BatchSizes batch;
  Matrices queries;
  Matrices keys;
  Matrices values;
  Matrices mask;
  Matrices penalties;
  Matrices sinks;
  Matrices output;
  int64_t past = 0;  // the keys before the first query, unless the valid ones are counted
  int64_t covered_keys = kernels::Attention::kAllKeys;  // a mask hides the keys that it stops short of
  bool grows = false;  // the numbers of keys and of past keys include the run's spare rows

  Description describe() const;
  void run(const Call& call) const;
};

// Turns a bool or int32 mask into numbers for scores: zero for a key that it shows, and else the penalty.
struct MaskPenalties {
  enum class Form {
    kBools,
    kFlags,          // positive for a key that is shown
    kEnds,           // of the shown keys, for each row
    kEndsAndStarts,  // all the ends come first
  };

  Form form;
  int64_t rows;
  int64_t keys;
  float penalty;

  Description describe() const { return {"mask"}; }
  void run(const Call& call) const;
};

// Turns rows of int32 flags into the ends that MaskPenalties takes, by counting their ones.
struct CountShownKeys {
  int64_t rows;
  int64_t keys;

  Description describe() const { return {"mask"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
