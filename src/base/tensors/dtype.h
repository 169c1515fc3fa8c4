#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace nnferry {

// Element types, numbered as in ONNX's TensorProto.
enum class DType : uint8_t {
  kUnknown = 0,
  kFloat = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kDouble = 11,
  kUint32 = 12,
  kUint64 = 13,
  kComplex64 = 14,
  kComplex128 = 15,
  kBfloat16 = 16,
  kFloat8E4M3FN = 17,
  kFloat8E4M3FNUZ = 18,
  kFloat8E5M2 = 19,
  kFloat8E5M2FNUZ = 20,
  kUint4 = 21,
  kInt4 = 22,
  kFloat4E2M1 = 23,
  kFloat8E8M0 = 24,
  kUint2 = 25,
  kInt2 = 26,
  kFloat6E2M3 = 27,
  kFloat6E3M2 = 28,
};
inline constexpr int kDTypeCount = 29;

enum class Category : uint8_t { kUnknown, kBool, kSigned, kUnsigned, kFloat, kComplex, kString };

std::string_view name_of(DType type);  // as in ONNX text: "float", "int64", "float8e5m2"
std::optional<DType> dtype_named(std::string_view name);
DType dtype_from_code(int64_t code);  // fails on a code that ONNX does not define; 0 is kUnknown

Category category_of(DType type);
int bit_width(DType type);   // in a file; 0 for strings
int byte_width(DType type);  // in memory, where narrower types take a byte each

inline bool is_float(DType type) { return category_of(type) == Category::kFloat; }
inline bool is_unsigned(DType type) { return category_of(type) == Category::kUnsigned; }
inline bool is_integer(DType type) { return category_of(type) == Category::kSigned || is_unsigned(type); }

// The element type that a C++ type stores.
template <class T>
inline constexpr DType kDTypeOf = DType::kUnknown;
template <>
inline constexpr DType kDTypeOf<float> = DType::kFloat;
template <>
inline constexpr DType kDTypeOf<double> = DType::kDouble;
template <>
inline constexpr DType kDTypeOf<int8_t> = DType::kInt8;
template <>
inline constexpr DType kDTypeOf<uint8_t> = DType::kUint8;
template <>
inline constexpr DType kDTypeOf<int32_t> = DType::kInt32;
template <>
inline constexpr DType kDTypeOf<int64_t> = DType::kInt64;
template <>
inline constexpr DType kDTypeOf<uint64_t> = DType::kUint64;

// Calls `compute(T{})` with the wide type that holds every value of `type`: double, int64_t or uint64_t.
template <class Compute>
decltype(auto) with_wide_type(DType type, Compute&& compute) {
  if (is_float(type)) return compute(double{});
  if (type == DType::kUint64) return compute(uint64_t{});
  return compute(int64_t{});
}

}  // namespace nnferry
