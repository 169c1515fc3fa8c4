#pragma once

#include <memory>

#include "api/pipeline/job.h"

namespace nnferry {

// Frees or changes the fixed sizes that the source's shapes ask for.
std::unique_ptr<Transform> resizing();

// Leaves the part between `from` and `to`.
std::unique_ptr<Transform> cutting();
// `plain` is the loaded source. A checkpoint's layer has a named value only if the translation ends at it. So
// if `options` cut at layers, this translates again with those layers as the outputs of `source`, and
// replaces their names in `options` with those of the values.
LoadedModel with_layers(LoadedModel plain, Source& source, RewriteOptions& options);

// The edits of the job's options: quantized operators to float, changes to inputs and outputs, and int32.
std::unique_ptr<Transform> dequantization();
std::unique_ptr<Transform> interface_edits();
std::unique_ptr<Transform> change_to_int32();

// Where the operators on maps are not wanted, an input or output that is a map becomes a tensor of its
// values.
std::unique_ptr<Transform> maps_as_tensors();

// To the wanted opset, and without the unwanted operators.
std::unique_ptr<Transform> opset_move();

// Fails on wrong options.
std::unique_ptr<Transform> simplification(const RewriteOptions& options);

// Turns initializers that are also inputs into constants, except those that the samples give values for.
void make_defaults_constant(Job& job);

// Computes in float16 wherever that keeps the error within the tolerance.
std::unique_ptr<Transform> change_to_float16();

}  // namespace nnferry
