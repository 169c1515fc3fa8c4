#include "engine/lowering/number_type.h"

#include <utility>

namespace nnferry::engine {

std::optional<runtime::Number> number_type(DType dtype) {
  using runtime::Number;
  constexpr std::pair<DType, Number> kTypes[] = {
      {DType::kBool, Number::kBool},     {DType::kUint8, Number::kUint8}, {DType::kInt8, Number::kInt8},
      {DType::kUint16, Number::kUint16}, {DType::kInt16, Number::kInt16}, {DType::kUint32, Number::kUint32},
      {DType::kInt32, Number::kInt32},   {DType::kInt64, Number::kInt64}, {DType::kFloat, Number::kFloat},
      {DType::kDouble, Number::kDouble},
  };
  for (const auto& [stored, number] : kTypes) {
    if (stored == dtype) return number;
  }
  return std::nullopt;
}

}  // namespace nnferry::engine
