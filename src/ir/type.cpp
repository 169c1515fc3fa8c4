#include "ir/type.h"

#include "base/error.h"
#include "base/text.h"

namespace nnferry {
namespace {

std::string dim_text(const DeclaredDim& dim) {
  if (dim.size) return std::to_string(*dim.size);
  return dim.name && !dim.name->empty() ? printable(*dim.name) : "?";
}

std::string tensor_text(const Type& type) {
  const std::string_view element = type.dtype == DType::kUnknown ? "?" : name_of(type.dtype);
  if (!type.shape) return fmt::format("{}[...]", element);
  std::vector<std::string> dims;
  for (const DeclaredDim& dim : *type.shape) dims.push_back(dim_text(dim));
  return fmt::format("{}[{}]", element, join(dims, ","));
}

}  // namespace

std::string to_string(const Type& type) {
  const std::string inner = type.inner ? to_string(*type.inner) : "?";
  switch (type.kind) {
    case Kind::kTensor:
      return tensor_text(type);
    case Kind::kSparseTensor:
      return fmt::format("sparse_tensor({})", tensor_text(type));
    case Kind::kSequence:
      return fmt::format("seq({})", inner);
    case Kind::kOptional:
      return fmt::format("optional({})", inner);
    case Kind::kMap:
      return fmt::format("map({}, {})", name_of(type.dtype), inner);
    case Kind::kOpaque:
      return fmt::format("opaque({})", printable(type.opaque_name));
    case Kind::kUnknown:
      break;
  }
  return "?";
}

}  // namespace nnferry
