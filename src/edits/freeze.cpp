#include "edits/freeze.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "base/codes.h"
#include "base/options.h"
#include "base/text.h"
#include "edits/port_names.h"
#include "edits/ranges.h"
#include "ops/tensor/movement.h"

namespace nnferry::edits {
namespace {

constexpr double kFirstRoundedWholeNumber = 0x1p53;  // in a double

Tensor with_input_type(const Tensor& value, DType type) {
  if (value.dtype() == type) return value;
  require(value.dtype() != DType::kString && type != DType::kString, "it takes {}, but {} gives {}",
          name_of(type), Option::kFreeze, value.type_text());
  if (is_float(value.dtype()) && !is_float(type)) {
    for (const double number : value.as<double>()) {
      require(number == std::trunc(number), "it takes {}, but {} gives {}; give a whole number",
              name_of(type), Option::kFreeze, number);
      require(std::abs(number) < kFirstRoundedWholeNumber,
              "it takes {}, but {} gives about {:.7g} as a float, which has lost digits; give an .npy file "
              "of that type",
              name_of(type), Option::kFreeze, number);
    }
  }
  // A float input may round an integer, and a bool input takes only 0 and 1.
  const Tensor checked = is_float(type)         ? value.cast(DType::kDouble)
                         : type == DType::kBool ? value.cast(DType::kInt64)
                                                : value;
  if (const std::optional<std::string> number = first_out_of_range(checked, type)) {
    throw Error(ErrorKind::kBadInput,
                fmt::format("{} gives {}, which {} cannot hold", Option::kFreeze, *number, name_of(type)),
                "give a value within the range of that type", Code::kOutOfRange);
  }
  return value.cast(type);
}

Tensor with_input_shape(const Tensor& value, const Type& type) {
  if (!type.shape) return value;
  Ints shape;
  for (const DeclaredDim& dim : *type.shape) shape.push_back(std::max<int64_t>(dim.size.value_or(-1), -1));
  const auto size_fits = [](int64_t wanted, int64_t given) { return wanted < 0 || wanted == given; };
  if (std::ranges::equal(shape, value.shape(), size_fits)) return value;

  const int64_t free_axes = std::ranges::count(shape, -1);
  require(value.rank() > 1 || free_axes == 0,
          "it is {}, whose free sizes {} does not tell; fix them with {}, or give an .npy file",
          to_string(type), Option::kFreeze, Option::kShape);
  if (value.rank() == 0) return broadcast_to(value, shape);
  require(value.rank() == 1 && value.size() == element_count(shape),
          "it is {}, but {} gives {}; give one number for all elements, or an array of that shape",
          to_string(type), Option::kFreeze, value.type_text());
  return value.reshaped(shape);
}

}  // namespace

std::optional<Tensor> parse_numbers(std::string_view text) {
  text = trim(text);
  const bool has_brackets = text.starts_with('[') && text.ends_with(']');
  if (has_brackets) text = text.substr(1, text.size() - 2);
  Ints integers;
  std::vector<double> reals;
  for (const std::string_view part : split(text, ',')) {
    std::string word = lowercase(trim(part));
    if (word == "true" || word == "false") word = word == "true" ? "1" : "0";
    const std::optional<double> real = parse_real(word);
    if (!real) return std::nullopt;
    reals.push_back(*real);
    if (const std::optional<int64_t> integer = parse_integer(word)) integers.push_back(*integer);
  }
  if (reals.empty()) return std::nullopt;
  const Ints shape = reals.size() == 1 && !has_brackets ? Ints{} : Ints{std::ssize(reals)};
  return integers.size() == reals.size() ? Tensor::of(shape, integers) : Tensor::of(shape, reals);
}

Tensor fit_to_input(const Tensor& value, const Type& type) {
  require(type.kind == Kind::kTensor, "it is {}, and {} takes only tensors; leave that out", to_string(type),
          Option::kFreeze);
  return with_input_shape(with_input_type(value, type.dtype), type);
}

void freeze_input(Graph& graph, Value& input, const Tensor& value) {
  graph.remove_input(port_named(graph.inputs(), input.name()) - graph.inputs().data());
  input.declared.reset();
  input.sparse_initializer.reset();
  if (input.is_used()) {
    graph.set_initializer(&input, StoredTensor{value});
  } else {
    input.initializer.reset();
  }
}

}  // namespace nnferry::edits
