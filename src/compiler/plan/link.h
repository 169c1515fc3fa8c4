#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/plan/constant_store.h"
#include "runtime/standalone/executable.h"

namespace nnferry::compiler {

struct LinkedModel {
  runtime::Executable executable;
  std::vector<std::string_view> weights;  // in the order of the file, with the padding between them
  int64_t weight_bytes = 0;
};

// Gives each constant that a step reads its place in one block of weights, which refers to the store.
//
// Weights are stored as kernels read them. But Winograd's transform makes them up to four times as large, so
// those are stored as the model has them, and the library transforms them when it is first used.
// Likewise floats that came from the model's `narrow_type` are stored in that.
LinkedModel link_variants(std::vector<runtime::Variant> variants, ConstantStore& constants,
                          kernels::Processor processor, std::optional<DType> narrow_type);

}  // namespace nnferry::compiler
