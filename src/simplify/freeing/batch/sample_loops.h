#pragma once

// Bodies that process one sample per iteration. They need no changes, and keep the samples independent unless
// a value is carried between iterations.

#include "ops/control/iteration.h"
#include "simplify/freeing/batch/batch.h"

namespace nnferry::simplify {

bool is_loop_over_samples(const Batch& batch, const Node& loop);
Roles follow_loop_over_samples(const Batch& batch, const Node& loop);
Roles follow_scan_over_samples(const Batch& batch, const Node& scan, const Body& body);
// Scan-8, which starts afresh for each row of its inputs.
Roles follow_batched_scan(const Batch& batch, Node& scan);
Roles follow_map_over_samples(const Batch& batch, const Node& map);

}  // namespace nnferry::simplify
