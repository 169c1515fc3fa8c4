#pragma once

#include "kernels/rowwise/ranking.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// Writes values and indices.
struct RankRows {
  kernels::Ranking ranking;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
