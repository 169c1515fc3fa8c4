#pragma once

#include <initializer_list>
#include <string_view>

#include "ops/core/operator.h"

namespace nnferry {

// The traits of ONNX Runtime's contrib operators.
inline constexpr Traits kMicrosoft = {.domain = "com.microsoft"};

// Refuses a node that provides one of these operands.
inline void refuse_operands(const Operands& op, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (op.has(name)) unsupported("nnferry cannot run this operator with '{}'", name);
  }
}

// Refuses a node that turns one of these attributes on.
inline void refuse_flags(const Operands& op, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (op.flag(name)) refuse_operands(op, {name});
  }
}

}  // namespace nnferry
