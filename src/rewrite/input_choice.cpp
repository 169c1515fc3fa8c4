#include "rewrite/input_choice.h"

#include <algorithm>

#include "base/error.h"
#include "base/near_names.h"
#include "base/options.h"
#include "base/text.h"
#include "symbolic/names.h"
#include "symbolic/placeholder_names.h"

namespace nnferry {
namespace {

Dim parse_dim(std::string_view word, std::string_view whole) {
  if (const std::optional<int64_t> size = parse_integer(word); size && *size >= 0) return *size;
  if (!word.empty() && is_placeholder_name(word)) return Dim::unknown();
  require(is_identifier(word), "{} {}: {} is neither a size nor a name; write it like {}", Option::kShape,
          printable(whole), quote(word),
          spelling() == Spelling::kPython ? "(1, 3, 224, 224) or ('batch', 3, 'height', 'width')"
                                          : "data=1,3,224,224 or data=batch,3,height,width");
  return Dim::symbol(std::string(word));
}

template <class T>
void merge(std::optional<T>& into, const std::optional<T>& choice, Option option, const std::string& name) {
  if (!choice) return;
  require(!into, "{} is given twice for {}", option, quote(name));
  into = choice;
}

}  // namespace

std::pair<std::string, std::string_view> split_name(std::string_view text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) return {"", trim(text)};
  return {std::string(trim(text.substr(0, equals))), trim(text.substr(equals + 1))};
}

InputChoice parse_shape_choice(std::string_view text) {
  auto [name, dims] = split_name(text);
  // As Python prints a shape.
  if ((dims.starts_with('(') && dims.ends_with(')')) || (dims.starts_with('[') && dims.ends_with(']'))) {
    dims = trim(dims.substr(1, dims.size() - 2));
    if (dims.ends_with(',')) dims.remove_suffix(1);
  }
  Shape shape;
  for (const std::string_view word : split(dims, ',')) shape.push_back(parse_dim(trim(word), text));
  require(std::ssize(shape) <= kMaxRank, "{}: rank {} is above the limit of {}", Option::kShape, shape.size(),
          kMaxRank);
  return {.name = name, .shape = shape};
}

InputChoice parse_dtype_choice(std::string_view text) {
  const auto [name, spelled] = split_name(text);
  const std::string type = lowercase(spelled);
  const std::optional<DType> dtype = dtype_named(type == "float32"   ? "float"
                                                 : type == "float64" ? "double"
                                                                     : type);
  if (dtype) return {.name = name, .dtype = dtype};
  std::vector<std::string> known = {"float32", "float64"};
  for (int code = 1; code < kDTypeCount; ++code) known.emplace_back(name_of(dtype_from_code(code)));
  const std::string suggestion = suggest_names(type, known);
  fail("{} {}: {} is not an element type; {}", Option::kDtype, printable(text), quote(spelled),
       suggestion.empty() ? "try float32, float16, int64, int32 or uint8" : suggestion);
}

std::vector<InputChoice> match_choices(std::span<const InputChoice> choices,
                                       std::span<const std::string> inputs,
                                       std::span<const std::string> ignored) {
  std::vector<InputChoice> matched;
  std::vector<std::string> quoted;
  for (const std::string& input : inputs) {
    matched.push_back({input});
    quoted.push_back(quote(input));
  }
  const std::string listing =
      inputs.empty() ? "the model has no inputs" : "the model's inputs are " + join(quoted);
  for (const InputChoice& choice : choices) {
    if (std::ranges::count(ignored, choice.name) > 0) continue;
    const Option option = choice.shape ? Option::kShape : Option::kDtype;
    require(!choice.name.empty() || inputs.size() == 1, "{} {} here; {}", option,
            spelling() == Spelling::kPython ? "must be a dict by input name" : "needs NAME=", listing);
    const auto target =
        choice.name.empty() ? matched.begin() : std::ranges::find(matched, choice.name, &InputChoice::name);
    if (target == matched.end()) {
      const std::string suggestion = inputs.size() > 1 ? suggest_names(choice.name, inputs) : "";
      fail("{} names {}, which is not an input; {}{}", option, quote(choice.name), listing,
           suggestion.empty() ? "" : "; " + suggestion);
    }
    merge(target->shape, choice.shape, option, target->name);
    merge(target->dtype, choice.dtype, option, target->name);
  }
  return matched;
}

}  // namespace nnferry
