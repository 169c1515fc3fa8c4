#pragma once

// For operators whose weights are packed rows of a matrix [n,k].

#include <functional>
#include <vector>

#include "ops/core/operands.h"

namespace nnferry {

// Writes one row of the weights as floats.
using RowDequantizer = std::function<void(int64_t row, float* weights)>;

std::vector<float> dequantized_rows(const RowDequantizer& dequantize_row, int64_t first, int64_t count,
                                    int64_t k);

// a * transposed(weights), as a matrix. Only a few rows of the weights exist as floats at a time.
Tensor product_with_rows(const Tensor& a, int64_t n, const RowDequantizer& dequantize_row);

// Fails if the node has that input, and it is known to have another number of elements.
void require_element_count(const Operands& op, size_t position, int64_t count);

}  // namespace nnferry
