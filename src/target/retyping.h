#pragma once

#include <algorithm>
#include <vector>

#include "ir/value.h"

namespace nnferry::target {

// A change of element type that is being considered, but has not been made.
struct Retyping {
  std::vector<const Value*> values;
  DType dtype = DType::kUnknown;

  DType type_of(const Value& value) const {
    return std::ranges::count(values, &value) > 0 ? dtype : value.fact.dtype;
  }
};

}  // namespace nnferry::target
