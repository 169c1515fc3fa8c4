#pragma once

#include <cstdint>

#include "ir/model.h"

namespace nnferry::edits {

// Replaces each DynamicQuantizeLSTM whose weights are constant by an LSTM, and returns their number. The
// facts must be set.
int64_t dequantize_lstms(const Model& model);

}  // namespace nnferry::edits
