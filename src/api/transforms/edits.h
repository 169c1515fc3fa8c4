#pragma once

// Edits that another transform may make on a job, such as those that a target requires. Each notes what it
// changes in the interface, and has verification follow that. None does anything if there is nothing to
// change.

#include <vector>

#include "api/pipeline/job.h"
#include "edits/options.h"

namespace nnferry {

// Gives inputs and outputs, named as the job's model has them now, other element types through a Cast.
void change_port_types(Job& job, const std::vector<edits::PortType>& types);

// Removes the inputs that nothing reads.
void remove_unused_inputs(Job& job);

// Makes int32 of the int64 inputs, outputs and inner values, except where a node needs int64. Fails on a
// constant, or a value computed on the samples, that is out of range.
void narrow_to_int32(Job& job);

// What to do if the float model is right, but further from the quantized one than the default tolerance. A
// user who asked for float gets it with that finding; a target that needs float refuses, unless the
// error is small beside the output's largest magnitude.
enum class LargeError { kReport, kRefuse };

// Computes in float what the model computes in quantized integers, and measures the error. Later transforms
// are verified against the float model.
void dequantize(Job& job, LargeError large_error);

}  // namespace nnferry
