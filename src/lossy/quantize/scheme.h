#pragma once

// The number formats and the places of quantizers that a runtime turns into integer kernels.

#include <string>
#include <string_view>

#include "base/tensors/dtype.h"
#include "target/profile.h"

namespace nnferry::lossy::quant {

struct Scheme {
  int weight_bits = 8;
  int64_t block_size = 0;  // 0: one scale for each filter, and activations are quantized too

  DType activation_type = DType::kUint8;
  bool is_symmetric = false;  // the activations' zero points are 0
  // ONNX Runtime fuses a convolution only if its result is quantized at once. Others apply what follows
  // first.
  bool quantizes_results = true;
  bool has_integer_bias = true;
  // x86 without VNNI adds the products of two neighbouring channels in 16 bits, and saturates.
  bool limits_pairs = true;

  bool quantizes_activations() const { return block_size == 0; }
  int least_opset() const;
  std::string text() const;
};

// `weights` is "int8", "int4" or empty. `profile` may be null. Fails if the target has no such scheme.
Scheme choose_scheme(std::string_view weights, const target::Profile* profile);

}  // namespace nnferry::lossy::quant
