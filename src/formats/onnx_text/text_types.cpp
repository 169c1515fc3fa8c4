#include "formats/onnx_text/text_types.h"

#include <utility>

#include "base/error.h"
#include "base/tensors/sizes.h"
#include "base/text.h"
#include "formats/onnx_text/text_tokens.h"
#include "ir/graph.h"

namespace nnferry {
namespace {

// The kinds that are written as a word and parentheses.
constexpr std::pair<Kind, std::string_view> kKindWords[] = {{Kind::kSequence, "seq"},
                                                            {Kind::kMap, "map"},
                                                            {Kind::kOptional, "optional"},
                                                            {Kind::kSparseTensor, "sparse_tensor"},
                                                            {Kind::kOpaque, "opaque"}};

DType read_element_type(TextScanner& in) {
  if (in.accept_word("undefined")) return DType::kUnknown;
  const std::optional<DType> dtype = dtype_named(in.peek_word());
  if (!dtype) in.fail_expecting("a type such as float or int64");
  in.name();
  return *dtype;
}

DeclaredDim read_dim(TextScanner& in) {
  if (in.accept("?")) return {};
  if (in.at_name()) return {.name = in.name()};
  if (in.peek_number().empty()) in.fail_expecting("a size, a name or '?'");
  return {.size = in.number<int64_t>()};
}

Type read_tensor_type(TextScanner& in, Kind kind) {
  Type type{.kind = kind, .dtype = read_element_type(in), .shape = std::vector<DeclaredDim>()};
  if (!in.accept("[")) return type;
  in.items_until("]", [&] {
    require(type.shape->size() < kMaxRank, "the rank is above the limit of {}", kMaxRank);
    type.shape->push_back(read_dim(in));
  });
  if (type.shape->empty()) type.shape.reset();
  return type;
}

std::string read_dotted_name(TextScanner& in) {
  std::string name = in.name();
  while (in.accept(".")) name += "." + in.name();
  return name;
}

Type read_opaque_type(TextScanner& in) {
  Type type{.kind = Kind::kOpaque};
  if (in.at_name()) type.opaque_name = read_dotted_name(in);
  if (in.accept(",")) {
    type.opaque_domain = std::exchange(type.opaque_name, in.at_name() ? read_dotted_name(in) : "");
  }
  return type;
}

Type parse_type(TextScanner& in, int depth);

Type read_container_type(TextScanner& in, Kind kind, int depth) {
  Type type{.kind = kind};
  if (kind == Kind::kMap) {
    type.dtype = read_element_type(in);
    in.expect(",");
  }
  if (in.peek() != ')') type.inner = std::make_shared<const Type>(parse_type(in, depth + 1));
  return type;
}

std::optional<Kind> accept_kind_word(TextScanner& in) {
  for (const auto& [kind, word] : kKindWords) {
    if (in.accept_word(word)) return kind;
  }
  return std::nullopt;
}

Type parse_type(TextScanner& in, int depth) {
  require(depth <= kMaxGraphDepth, "types nest deeper than the limit of {}", kMaxGraphDepth);
  const std::optional<Kind> kind = accept_kind_word(in);
  if (!kind) return read_tensor_type(in, Kind::kTensor);
  in.expect("(");
  Type type = kind == Kind::kOpaque         ? read_opaque_type(in)
              : kind == Kind::kSparseTensor ? read_tensor_type(in, *kind)
                                            : read_container_type(in, *kind, depth);
  in.expect(")");
  return type;
}

std::string dim_as_text(const DeclaredDim& dim) {
  if (dim.size) return std::to_string(*dim.size);
  return dim.name ? name_token(*dim.name) : "?";
}

std::string element_type_and_shape(const Type& type) {
  if (!type.shape) return fmt::format("{}[]", name_of(type.dtype));
  if (type.shape->empty()) return std::string(name_of(type.dtype));
  std::vector<std::string> dims;
  for (const DeclaredDim& dim : *type.shape) dims.push_back(dim_as_text(dim));
  return fmt::format("{}[{}]", name_of(type.dtype), join(dims, ","));
}

std::string opaque_name_as_text(const Type& type) {
  const std::string name = type.opaque_name.empty() ? "" : dotted_token(type.opaque_name);
  return type.opaque_domain.empty() ? name : dotted_token(type.opaque_domain) + ", " + name;
}

std::string arguments_as_text(const Type& type) {
  if (type.kind == Kind::kSparseTensor) return element_type_and_shape(type);
  if (type.kind == Kind::kOpaque) return opaque_name_as_text(type);
  const std::string inner = type.inner ? type_as_text(*type.inner) : "";
  return type.kind == Kind::kMap ? fmt::format("{}, {}", name_of(type.dtype), inner) : inner;
}

}  // namespace

Type read_text_type(TextScanner& in) { return parse_type(in, 0); }

std::string type_as_text(const Type& type) {
  for (const auto& [kind, word] : kKindWords) {
    if (type.kind == kind) return fmt::format("{}({})", word, arguments_as_text(type));
  }
  return type.kind == Kind::kTensor ? element_type_and_shape(type) : "";
}

}  // namespace nnferry
