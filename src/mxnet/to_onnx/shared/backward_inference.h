#pragma once

// Backward shape inference for operators that rearrange or broadcast: the expected input, given what the
// consumers expect of the output.

#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {

Fact broadcast_expects(BackwardQuery& node);
Fact concat_expects(BackwardQuery& node);
Fact expand_dims_expects(BackwardQuery& node);
Fact repeat_expects(BackwardQuery& node);
Fact reshape_expects(BackwardQuery& node);
Fact slice_axis_expects(BackwardQuery& node);
Fact slice_channel_expects(BackwardQuery& node);
Fact swap_axis_expects(BackwardQuery& node);
Fact transpose_expects(BackwardQuery& node);

}  // namespace nnferry::mxnet
