#pragma once

#include "opset/rewrite.h"

namespace nnferry::opset {

// The outputs of any version of BatchNormalization, from its formula. In training, it normalizes by the
// statistics of the batch.
Values batch_normalization_formula(Rewrite& r, bool training);

}  // namespace nnferry::opset
