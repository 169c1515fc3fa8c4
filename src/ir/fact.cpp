#include "ir/fact.h"

#include <algorithm>

#include "base/error.h"
#include "symbolic/placeholder_names.h"

namespace nnferry {
namespace {

Dim dim_from(const DeclaredDim& declared) {
  if (declared.size && *declared.size >= 0) return *declared.size;
  const std::string name = declared.name.value_or("");
  return is_placeholder_name(name) ? Dim::unknown() : Dim::symbol(name);
}

DeclaredDim declaration_of(const Dim& dim) {
  if (dim.is_constant()) return {.size = dim.constant()};
  if (dim.has_unknown() || std::ranges::any_of(dim.symbols(), is_placeholder_name)) return {};
  return {.name = dim.text()};
}

Fact holding(Kind kind, const Fact& item) {
  return {.kind = kind, .dtype = item.dtype, .item = std::make_shared<const Fact>(item)};
}

}  // namespace

Fact Fact::tensor(DType dtype, std::optional<Shape> shape) {
  return {.kind = Kind::kTensor, .dtype = dtype, .shape = std::move(shape)};
}

Fact Fact::of(const Tensor& constant) {
  Fact fact = tensor(constant.dtype(), shape_of(constant.shape()));
  fact.constant = constant;
  return fact;
}

Fact Fact::of(const Datum& datum) {
  if (datum.omitted()) return {};
  if (datum.kind() == Kind::kTensor) return of(datum.tensor());
  if (datum.kind() == Kind::kMap) {
    return {.kind = Kind::kMap, .dtype = datum.dtype(), .key_dtype = datum.keys().dtype()};
  }
  Fact item = datum.length() > 0 ? of(datum.item(0)) : Fact{};
  if (item.kind == Kind::kTensor || (item.kind == Kind::kUnknown && datum.dtype() != DType::kUnknown)) {
    item = tensor(datum.dtype());
  }
  Fact fact = holding(datum.kind(), item);
  fact.length = datum.length();
  return fact;
}

Fact Fact::tracked(DType dtype, const Ints& sizes, std::vector<Dim> elements) {
  require(element_count(sizes) == std::ssize(elements), "{} elements do not fit their shape",
          elements.size());
  if (std::optional<Ints> values = constant_sizes(elements)) {
    return of(Tensor::of(sizes, std::move(*values)).cast(dtype));
  }
  Fact fact = tensor(dtype, shape_of(sizes));
  if (std::ssize(elements) <= kMaxTrackedElements) fact.symbolic = std::move(elements);
  return fact;
}

Fact Fact::declared(const Type& type) {
  const Fact inner = type.inner ? declared(*type.inner) : Fact{};
  if (type.kind == Kind::kSequence || type.kind == Kind::kOptional) return holding(type.kind, inner);
  if (type.kind == Kind::kMap) return {.kind = Kind::kMap, .dtype = inner.dtype, .key_dtype = type.dtype};
  Fact fact = {.kind = type.kind, .dtype = type.dtype};
  if (type.shape) {
    fact.shape.emplace();
    for (const DeclaredDim& dim : *type.shape) fact.shape->push_back(dim_from(dim));
  }
  return fact;
}

std::optional<int64_t> Fact::rank() const {
  if (!shape) return std::nullopt;
  return std::ssize(*shape);
}

std::optional<Ints> Fact::sizes() const { return shape ? constant_sizes(*shape) : std::nullopt; }

std::optional<std::vector<Dim>> Fact::elements() const {
  if (!constant) return symbolic;
  const bool fits = (is_integer(dtype) && dtype != DType::kUint64) || dtype == DType::kBool;
  if (!fits || constant->size() > kMaxTrackedElements) return std::nullopt;
  return shape_of(constant->ints());
}

Fact Fact::without_contents() const {
  Fact fact = *this;
  fact.constant.reset();
  fact.symbolic.reset();
  if (item) fact.item = std::make_shared<const Fact>(item->without_contents());
  if (items) {
    std::vector<Fact> bare_items;
    for (const Fact& each : *items) bare_items.push_back(each.without_contents());
    fact.items = std::make_shared<const std::vector<Fact>>(std::move(bare_items));
  }
  return fact;
}

std::string Fact::container() const {
  if (kind == Kind::kTensor) return "tensor";
  if (kind == Kind::kMap) return fmt::format("map.{}", name_of(key_dtype));
  const std::string inner = item ? item->container() : "";
  if (inner.empty()) return "";
  return (kind == Kind::kSequence ? "seq." : "optional.") + inner;
}

Type Fact::type() const {
  if (kind == Kind::kSequence || kind == Kind::kOptional) {
    return {.kind = kind, .inner = std::make_shared<const Type>(item ? item->type() : Type{})};
  }
  if (kind == Kind::kMap) {
    return {.kind = kind, .dtype = key_dtype, .inner = std::make_shared<const Type>(tensor(dtype).type())};
  }
  Type type = {.kind = kind, .dtype = dtype};
  if (shape) {
    type.shape.emplace();
    for (const Dim& dim : *shape) type.shape->push_back(declaration_of(dim));
  }
  return type;
}

}  // namespace nnferry
