#include "runtime/steps/rowwise/ranking.h"

#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

Description RankRows::describe() const {
  return {"top k", static_cast<double>(ranking.outer * ranking.length * ranking.inner)};
}

void RankRows::run(const Call& call) const {
  call.split(ranking.outer * ranking.inner, describe().flops, [&](Range rows) {
    kernels::rank_rows(ranking, call.read(0), call.write(0), call.write<int64_t>(1),
                       call.task_scratch<int64_t>(), rows);
  });
}

}  // namespace nnferry::runtime
