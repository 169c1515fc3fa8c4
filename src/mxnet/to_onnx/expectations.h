#pragma once

// What operators that rearrange or broadcast expect of their data, given what is expected of their output.

#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {

Fact broadcast_expects(Backwards& node);
Fact concat_expects(Backwards& node);
Fact expand_dims_expects(Backwards& node);
Fact repeat_expects(Backwards& node);
Fact reshape_expects(Backwards& node);
Fact slice_axis_expects(Backwards& node);
Fact slice_channel_expects(Backwards& node);
Fact swap_axis_expects(Backwards& node);
Fact transpose_expects(Backwards& node);

}  // namespace nnferry::mxnet
