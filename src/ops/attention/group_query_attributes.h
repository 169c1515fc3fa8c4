#pragma once

#include <optional>

#include "ops/core/operands.h"

namespace nnferry {

// The attributes and input positions of com.microsoft's GroupQueryAttention. Reading them needs no shapes.
struct GroupQueryAttributes {
  enum Input : size_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kLastKeys,
    kTotal,  // of past and new tokens, in the longest entry
    kCosines,
    kSines,
    kPositions,
    kScoreBias,
    kSinks,
  };

  int64_t heads;
  int64_t groups;
  std::optional<double> scale;
  double softcap;  // 0 for none
  int64_t window;  // the most keys that a query sees; negative for all
  bool causal;
  bool has_sinks;  // Softmax takes one more score for each head: that of the input, or else zero
  bool rotates;
  bool interleaved;
  bool packed;  // the first input holds queries, keys and values

  static GroupQueryAttributes read(const Operands& op);
};

}  // namespace nnferry
