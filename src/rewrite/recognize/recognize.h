#pragma once

// Finds operators that an exporter wrote out as arithmetic. Each function takes the node that would give the
// operator's result. A longer match ends at a later node, so try a graph's nodes from last to first.

#include <optional>
#include <vector>

#include "rewrite/stored_values.h"

namespace nnferry {

struct Match {
  Value* input = nullptr;
  // In order of dependency. They lie in one graph, and nothing else uses a result but that of the last.
  std::vector<const Node*> nodes;
  // The highest rank of a constant. The match holds only for an input of at least this rank.
  int64_t least_rank = 0;
};

struct GeluMatch : Match {
  bool approximates = false;  // with tanh
};

// (x - mean) / sqrt(variance + epsilon) * scale + bias
struct NormalizationMatch : Match {
  bool centers = false;  // otherwise the mean is taken to be zero, as in RMSNormalization
  Ints axes;             // as the reductions state them
  double epsilon = 0;
  // Constants or null. They vary along their last `axes.size()` axes at most.
  Value* scale = nullptr;
  Value* bias = nullptr;

  // The `axis` of the operator. Nothing unless the match holds at this rank and `axes` are the last ones.
  std::optional<int64_t> first_axis(int64_t rank) const;
};

std::optional<GeluMatch> match_gelu(const Node& last, const ConstantLookup& constants);
std::optional<Match> match_hard_swish(const Node& last, const ConstantLookup& constants);
std::optional<NormalizationMatch> match_normalization(const Node& last, const ConstantLookup& constants);

}  // namespace nnferry
