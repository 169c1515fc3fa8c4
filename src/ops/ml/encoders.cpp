// The ai.onnx.ml operators that map labels to labels or to one-hot vectors, and that convert between maps and
// tensors.
#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "base/budget.h"
#include "base/text.h"
#include "ops/ml/lookup.h"
#include "ops/ml/scores.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

struct Relabel {
  Tensor keys;
  Tensor values;
  Tensor otherwise;

  static Relabel with_default(const Operands& op, const Tensor& keys, const Tensor& values) {
    if (op.has("default_tensor")) return {keys, values, *op.tensor("default_tensor")};
    if (values.dtype() == DType::kString) return {keys, values, *op.tensor("default_string")};
    return {keys, values, *op.tensor(is_float(values.dtype()) ? "default_float" : "default_int64")};
  }

  // Maps strings to integers or the reverse, depending on the type of the input.
  static Relabel either_way(const Operands& op, const std::vector<std::string>& names, const Ints& numbers) {
    const Tensor strings = Tensor::from_strings({std::ssize(names)}, names);
    if (op.dtype(0) == DType::kUnknown) throw NotKnown{};
    return op.dtype(0) == DType::kString ? with_default(op, strings, Tensor::vector(numbers))
                                         : with_default(op, Tensor::vector(numbers), strings);
  }

  static Relabel read_category_mapper(const Operands& op) {
    return either_way(op, op.texts("cats_strings"), op.integers("cats_int64s"));
  }

  static Relabel read_label_encoder(const Operands& op) {
    if (op.version() == 1) {
      const std::vector<std::string> classes = op.texts("classes_strings");
      return either_way(op, classes, iota(std::ssize(classes)));
    }
    return with_default(
        op, one_list_of(op, {"keys_floats", "keys_int64s", "keys_strings", "keys_tensor"}),
        one_list_of(op, {"values_floats", "values_int64s", "values_strings", "values_tensor"}));
  }

  void infer(Infer& c) const {
    require(c.dtype(0) == DType::kUnknown || c.dtype(0) == keys.dtype(),
            "the input is {}, but the keys are {}", name_of(c.dtype(0)), name_of(keys.dtype()));
    c.set_dtype(0, values.dtype());
    c.set_shape(0, c.shape(0));
  }

  void eval(Eval& c) const { c.set(0, look_up(c.input(0), keys, values, otherwise)); }
};

struct OneHotEncoder {
  Tensor categories;
  bool allows_others;

  static OneHotEncoder read(const Operands& op) {
    return {one_list_of(op, {"cats_int64s", "cats_strings"}), op.flag("zeros")};
  }

  void infer(Infer& c) const { c.set_shape(0, concatenate(c.shape(0), {categories.size()})); }

  void eval(Eval& c) const {
    const Ints positions = positions_among(categories, c.input(0));
    std::vector<float> y(affordable<float>(element_count(c.output_shape(0))));
    for (size_t i = 0; i < positions.size(); ++i) {
      const bool known = positions[i] < categories.size();
      require(known || allows_others, "element {} is in no category, and 'zeros' is 0", i);
      if (known) y[i * categories.size() + positions[i]] = 1;
    }
    c.set(0, std::move(y));
  }
};

struct ZipMap {
  Tensor labels;

  static ZipMap read(const Operands& op) {
    return {one_list_of(op, {"classlabels_int64s", "classlabels_strings"})};
  }

  void infer(Infer& c) const {
    const Shape x = feature_matrix_shape(c);
    unify(x[1], labels.size(), "the numbers of scores and labels");
    const Fact map = {.kind = Kind::kMap, .dtype = DType::kFloat, .key_dtype = labels.dtype()};
    c.set(0, {.kind = Kind::kSequence,
              .dtype = DType::kFloat,
              .length = x[0],
              .item = std::make_shared<Fact>(map)});
  }

  void eval(Eval& c) const {
    const Tensor& x = c.input(0);
    c.set(0, Datum::maps(labels, x.reshaped({x.rank() == 1 ? 1 : x.dim(0), labels.size()})));
  }
};

struct DictVectorizer {
  Tensor vocabulary;

  static DictVectorizer read(const Operands& op) {
    return {one_list_of(op, {"int64_vocabulary", "string_vocabulary"})};
  }

  void infer(Infer& c) const {
    c.set_dtype(0, c.dtype(0));
    c.set_shape(0, {1, vocabulary.size()});
  }

  void eval(Eval& c) const {
    const Datum& map = c.datum(0);
    c.set(0, look_up(vocabulary.reshaped(c.output_shape(0)), map.keys(), map.values(),
                     Tensor::zeros(map.dtype(), {})));
  }
};

struct CastMap {
  enum class Form { kDense, kSparse };

  DType to;
  std::optional<int64_t> length;  // set for the sparse form, in which each key is a position in the output

  static CastMap read(const Operands& op) {
    constexpr DType kTypes[] = {DType::kFloat, DType::kString, DType::kInt64};
    const bool sparse = op.choice<Form>("map_form", {"DENSE", "SPARSE"}) == Form::kSparse;
    return {kTypes[op.choice<size_t>("cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"})],
            sparse ? std::optional(op.integer("max_map")) : std::nullopt};
  }

  void infer(Infer& c) const {
    c.set_dtype(0, to);
    c.set_shape(0, {1, length ? Dim(*length) : Dim::unknown()});
  }

  Tensor converted(const Tensor& values) const {
    if ((values.dtype() == DType::kString) == (to == DType::kString)) return values.cast(to);
    if (to == DType::kString) {
      std::vector<std::string> texts;
      for (const float value : values.as<float>()) texts.push_back(fmt::format("{:f}", value));
      return Tensor::from_strings(values.shape(), std::move(texts));
    }
    std::vector<double> reals;
    Ints integers;
    for (const std::string& text : values.strings()) {
      const std::optional<double> real = parse_real(trim(text));
      if (!real) fail("{} is not a number", quote(text));
      reals.push_back(*real);
      integers.push_back(parse_integer(trim(text)).value_or(Tensor::scalar(*real).item<int64_t>()));
    }
    return to == DType::kInt64 ? Tensor::vector(integers) : Tensor::vector(reals);
  }

  void eval(Eval& c) const {
    const Datum& map = c.datum(0);
    Ints wanted = length ? iota(*length) : map.keys().ints();
    std::ranges::sort(wanted);
    const Tensor gap =
        // The filler that ONNX Runtime uses.
        to == DType::kString ? Tensor::from_strings({}, {"0.f"}) : Tensor::scalar(0);
    c.set(0, look_up(Tensor::of({1, std::ssize(wanted)}, wanted), map.keys(), converted(map.values()), gap));
  }
};

constexpr Operator kEncodersOperators[] = {
    define<Relabel::read_label_encoder>("LabelEncoder", kMachineLearning, OpClass::kElementwise, same_axis),
    define<Relabel::read_category_mapper>("CategoryMapper", kMachineLearning, OpClass::kElementwise,
                                          same_axis),
    define<OneHotEncoder::read>("OneHotEncoder", kMachineLearning, same_axis),
    define<ZipMap::read>("ZipMap", kMachineLearning),
    define<DictVectorizer::read>("DictVectorizer", kMachineLearning),
    define<CastMap::read>("CastMap", kMachineLearning),
};

}  // namespace

Operators encoders_operators() { return kEncodersOperators; }

}  // namespace nnferry
