#pragma once

#include <optional>

#include "runtime/steps/quant/integer_product.h"

namespace nnferry::runtime {

// ConvolveSeparable for integer products. All but the last write bytes, which a table may then replace.
struct ConvolveSeparableIntegers {
  // Each layer has the reads of its product, and then these. A layer that is left out has empty ones.
  enum LayerRead : size_t {
    kScale = MultiplyIntegers::kReads,
    kShift,
    kAddend,
    kSlopes,
    kTable,
    kLayerReads
  };
  enum Position : size_t { kExpand, kDepthwise, kProject, kPositions };
  static constexpr size_t first_read(size_t position) { return position * kLayerReads; }

  struct Layer {
    MultiplyIntegers step;
    kernels::Activation activation;
  };
  std::optional<Layer> expand;
  Layer depthwise;
  std::optional<Layer> project;

  // In bytes.
  int64_t task_scratch() const;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
