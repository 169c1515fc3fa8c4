#include "ops/core/operands.h"

#include "base/budget.h"
#include "base/text.h"

namespace nnferry {
namespace {

// Numbers and strings of an attribute or a default, as a scalar or a vector.
std::optional<Tensor> tensor_from(AttributeType type, const Ints& ints, const std::vector<float>& floats,
                                  const std::vector<std::string>& strings) {
  switch (type) {
    case AttributeType::kInt:
      return Tensor::of({}, ints);
    case AttributeType::kInts:
      return Tensor::vector(ints);
    case AttributeType::kFloat:
      return Tensor::of({}, floats);
    case AttributeType::kFloats:
      return Tensor::vector(floats);
    case AttributeType::kString:
      return Tensor::from_strings({}, strings);
    case AttributeType::kStrings:
      return Tensor::from_strings({std::ssize(strings)}, strings);
    default:
      return std::nullopt;
  }
}

std::optional<Tensor> default_of(const AttributeSpec& spec) {
  if (spec.default_ints.empty() && spec.default_floats.empty() && spec.default_strings.empty()) return {};
  return tensor_from(spec.type, spec.default_ints, spec.default_floats, spec.default_strings);
}

template <class T>
T single_value(const std::optional<Tensor>& value, std::string_view name, std::optional<T> fallback) {
  require(value || fallback, "'{}' is missing", name);
  if (!value) return *fallback;
  if (value->size() != 1) fail("'{}' must be a single value, not {}", name, value->type_text());
  return value->item<T>();
}

}  // namespace

const Fact& Operands::input(size_t position) const {
  require(has_input(position), "input {} is missing", position);
  return *inputs_[position];
}

const Shape& Operands::shape(size_t position) const {
  const Fact& fact = input(position);
  if (!fact.shape) throw NotKnown{};
  return *fact.shape;
}

const Shape& Operands::shape(size_t position, int64_t required_rank) const {
  if (rank(position) != required_rank) {
    fail("input '{}' must have rank {}, but has shape {}", node_.schema->input(position)->name, required_rank,
         to_string(shape(position)));
  }
  return shape(position);
}

Shape Operands::shape_or_unknown(size_t position, int64_t required_rank) const {
  return input(position).shape ? shape(position, required_rank) : unknown_shape(required_rank);
}

const Fact* Operands::named_input(std::string_view name) const {
  const std::optional<int> position = node_.schema->input_position(name);
  return position && has_input(*position) ? inputs_[*position] : nullptr;
}

bool Operands::has(std::string_view name) const {
  return node_.attribute(name) != nullptr || named_input(name) != nullptr;
}

bool Operands::run_time(std::string_view name) const {
  const Fact* fact = named_input(name);
  return fact != nullptr && !fact->constant && fact->sizes() != Ints{0};
}

std::optional<Tensor> Operands::tensor(std::string_view name) const {
  if (const Fact* fact = named_input(name)) {
    if (run_time(name)) throw NotKnown{};
    return fact->constant ? *fact->constant : Tensor();
  }
  if (const Attribute* given = node_.attribute(name)) {
    if (!given->reference.empty()) throw NotKnown{};
    if (given->type == AttributeType::kTensor) return given->tensors.at(0).tensor;
    if (given->type == AttributeType::kSparseTensor) return to_dense(given->sparse_tensors.at(0));
    return tensor_from(given->type, given->ints, given->floats, given->strings);
  }
  const AttributeSpec* spec = node_.schema->attribute(name);
  return spec != nullptr ? default_of(*spec) : std::nullopt;
}

int64_t Operands::integer(std::string_view name, std::optional<int64_t> fallback) const {
  return single_value(tensor(name), name, fallback);
}

double Operands::real(std::string_view name, std::optional<double> fallback) const {
  return single_value(tensor(name), name, fallback);
}

std::string Operands::text(std::string_view name, std::optional<std::string_view> fallback) const {
  const std::vector<std::string> values = texts(name);
  require(values.size() == 1 || (values.empty() && fallback), "'{}' must be one string", name);
  return values.empty() ? std::string(*fallback) : values.front();
}

Ints Operands::integers(std::string_view name) const {
  const std::optional<Tensor> value = tensor(name);
  return value ? value->ints() : Ints{};
}

std::vector<double> Operands::reals(std::string_view name) const {
  const std::optional<Tensor> value = tensor(name);
  return value ? value->as<double>().copy() : std::vector<double>{};
}

std::vector<std::string> Operands::texts(std::string_view name) const {
  const std::optional<Tensor> value = tensor(name);
  if (!value) return {};
  return {value->strings().begin(), value->strings().end()};
}

std::vector<Dim> Operands::dims(std::string_view name) const {
  if (!run_time(name)) return shape_of(integers(name));
  const Fact& fact = *named_input(name);
  if (fact.symbolic) return *fact.symbolic;
  const std::optional<Ints> sizes = fact.sizes();
  if (!sizes || element_count(*sizes) > kMaxTrackedElements) throw NotKnown{};
  std::vector<Dim> unknowns(affordable<Dim>(element_count(*sizes)));
  for (Dim& unknown : unknowns) unknown = Dim::unknown_integer();
  return unknowns;
}

Dim Operands::dim(std::string_view name, std::optional<int64_t> fallback) const {
  if (!run_time(name)) return integer(name, fallback);
  const std::optional<std::vector<Dim>>& elements = named_input(name)->symbolic;
  return elements && elements->size() == 1 ? elements->front() : Dim::unknown_integer();
}

const Graph& Operands::graph(std::string_view name) const {
  const Attribute* given = node_.attribute(name);
  if (given != nullptr && !given->reference.empty()) throw NotKnown{};
  require(given != nullptr && given->graphs.size() == 1, "'{}' must be a graph", name);
  return *given->graphs.front();
}

size_t Operands::choice_position(std::string_view name,
                                 std::initializer_list<std::string_view> choices) const {
  const std::string chosen = text(name, *choices.begin());
  for (size_t position = 0; position < choices.size(); ++position) {
    if (choices.begin()[position] == chosen) return position;
  }
  const std::vector<std::string> names(choices.begin(), choices.end());
  fail("'{}' is {}, which is none of {}", name, quote(chosen), join(names));
}

}  // namespace nnferry
