#pragma once

#include <algorithm>

#include "runtime/call.h"
#include "runtime/steps/gemm/matrices.h"

namespace nnferry::runtime {

// Calls work(index, part, parts) for each matrix, which is cut only if there are too few to share.
template <class Work>
void share_matrices(const Call& call, const BatchSizes& batch, double flops, int64_t most_parts,
                    const Work& work) {
  const int64_t count = count_of(batch);
  const int64_t tasks = call.tasks_worth(flops / kFlopsPerTask);
  const int64_t parts = std::min(kernels::divide_up(tasks, count), most_parts);
  call.split(count * parts, static_cast<double>(tasks) * kFloatsPerTask, [&](kernels::Range pieces) {
    for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) work(piece / parts, piece % parts, parts);
  });
}

}  // namespace nnferry::runtime
