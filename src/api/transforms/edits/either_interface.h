#pragma once

// Samples and recordings may be for the original's inputs and outputs, or for those of the edited model. A
// file is taken as the original's unless its names, shapes and types fit the edited model better.

#include <vector>

#include "api/pipeline/job.h"

namespace nnferry {

// The samples of `options`, as inputs of the model that is not edited yet.
GivenSamples read_samples_before_edits(const LoadedModel& loaded, const RewriteOptions& options);

// The recorded outputs, as those of the job's result and in their order.
std::vector<Datum> recording_for_result(const RunFile& file, const Job& job, const Graph& result);

// Fails if the result cannot take the sample without changing it, since it could then not give the recorded
// outputs.
void require_unchanged_by_edits(const Feeds& sample, const PortChanges& inputs);

}  // namespace nnferry
