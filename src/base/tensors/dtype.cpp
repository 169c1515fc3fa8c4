#include "base/tensors/dtype.h"

#include "base/error.h"

namespace nnferry {
namespace {

struct Traits {
  std::string_view name;
  Category category;
  int bits;
};

using enum Category;

constexpr Traits kTraits[kDTypeCount] = {
    {"undefined", kUnknown, 0},    {"float", kFloat, 32},
    {"uint8", kUnsigned, 8},       {"int8", kSigned, 8},
    {"uint16", kUnsigned, 16},     {"int16", kSigned, 16},
    {"int32", kSigned, 32},        {"int64", kSigned, 64},
    {"string", kString, 0},        {"bool", kBool, 8},
    {"float16", kFloat, 16},       {"double", kFloat, 64},
    {"uint32", kUnsigned, 32},     {"uint64", kUnsigned, 64},
    {"complex64", kComplex, 64},   {"complex128", kComplex, 128},
    {"bfloat16", kFloat, 16},      {"float8e4m3fn", kFloat, 8},
    {"float8e4m3fnuz", kFloat, 8}, {"float8e5m2", kFloat, 8},
    {"float8e5m2fnuz", kFloat, 8}, {"uint4", kUnsigned, 4},
    {"int4", kSigned, 4},          {"float4e2m1", kFloat, 4},
    {"float8e8m0", kFloat, 8},     {"uint2", kUnsigned, 2},
    {"int2", kSigned, 2},          {"float6e2m3", kFloat, 6},
    {"float6e3m2", kFloat, 6},
};

const Traits& traits_of(DType type) { return kTraits[static_cast<int>(type)]; }

}  // namespace

std::string_view name_of(DType type) { return traits_of(type).name; }

std::optional<DType> dtype_named(std::string_view name) {
  for (int code = 1; code < kDTypeCount; ++code) {
    if (kTraits[code].name == name) return static_cast<DType>(code);
  }
  return std::nullopt;
}

DType dtype_from_code(int64_t code) {
  require(code >= 0 && code < kDTypeCount, "{} is not the code of an ONNX element type", code);
  return static_cast<DType>(code);
}

Category category_of(DType type) { return traits_of(type).category; }

int bit_width(DType type) { return traits_of(type).bits; }

int byte_width(DType type) { return (bit_width(type) + 7) / 8; }

}  // namespace nnferry
