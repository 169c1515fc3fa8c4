#include "value_changes.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace nnferry::fuzzing {
namespace {

constexpr int64_t kMaxElements = 4096;

constexpr std::string_view kWords =
    "NOTSET SAME_UPPER SAME_LOWER VALID constant reflect edge wrap nearest linear cubic bilinear bicubic "
    "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric tf_half_pixel_for_nn "
    "tf_crop_and_resize output_half_pixel round_prefer_ceil floor ceil not_larger not_smaller zeros border "
    "reflection forward reverse bidirectional Relu Tanh Sigmoid Affine none add mul max min sum mean avg "
    "tanh "
    "DCR CRD LEFT RIGHT TF IDF TFIDF UPPER LOWER SOFTMAX PROBIT LEAF BRANCH_LT RBF ij,jk ii->i "
    "...i,i...->... n";

std::string some_word(Dice& dice) {
  static const std::vector<std::string_view> words = split(kWords, ' ');
  return dice.one_in(20) ? "" : std::string(dice.among(words));
}

// Adds, drops or replaces one item, or replaces all.
template <class Item, class Draw>
void change_list(std::vector<Item>& list, Dice& dice, const Draw& draw) {
  const int64_t kind = list.empty() ? 0 : dice.below(8);
  if (kind == 0) {
    list.insert(list.begin() + dice.below(std::ssize(list) + 1), draw());
  } else if (kind == 1) {
    list.erase(list.begin() + dice.below(std::ssize(list)));
  } else if (kind == 2) {
    std::ranges::fill(list, draw());
  } else {
    dice.among(list) = draw();
  }
}

template <class T, class Draw>
Tensor with_other_elements(const Tensor& tensor, Dice& dice, const Draw& draw) {
  std::vector<T> values = tensor.as<T>().copy();
  change_list(values, dice, draw);
  if (tensor.rank() == 1) return Tensor::vector(std::move(values)).cast(tensor.dtype());
  values.resize(tensor.size());
  return Tensor::of(tensor.shape(), std::move(values)).cast(tensor.dtype());
}

DeclaredDim some_dim(Dice& dice) {
  if (dice.one_in(3)) return dice.one_in(4) ? DeclaredDim{} : DeclaredDim{.name = dice.one_in(2) ? "n" : "m"};
  return {.size = dice.integer()};
}

}  // namespace

DType some_dtype(Dice& dice) {
  constexpr DType kCommon[] = {DType::kFloat, DType::kInt64, DType::kInt32, DType::kUint8, DType::kFloat16};
  return dice.one_in(2) ? dice.among(kCommon) : dtype_from_code(1 + dice.below(kDTypeCount - 1));
}

int64_t some_size(Dice& dice) { return dice.below(dice.one_in(3) ? 70 : 5); }

Tensor some_tensor(DType dtype, Dice& dice) {
  Ints shape(dice.below(dice.one_in(4) ? 5 : 2));
  for (int64_t& size : shape) size = dice.below(5);
  if (dtype == DType::kString)
    return Tensor::from_strings(shape, std::vector(element_count(shape), some_word(dice)));
  Ints values(element_count(shape));
  for (int64_t& value : values) value = dice.one_in(4) ? dice.integer() : dice.below(4);
  return Tensor::of(shape, std::move(values)).cast(dtype);
}

Attribute some_attribute(const AttributeSpec& spec, Dice& dice) {
  const int64_t length = 1 + dice.below(4);
  switch (spec.type) {
    case AttributeType::kFloat:
      return {spec.name, dice.real()};
    case AttributeType::kFloats:
      return {spec.name, std::vector(length, static_cast<float>(dice.real()))};
    case AttributeType::kInts:
      return {spec.name, Ints(length, dice.integer())};
    case AttributeType::kString:
      return {spec.name, some_word(dice)};
    case AttributeType::kStrings:
      return {spec.name, std::vector(length, some_word(dice))};
    case AttributeType::kTensor:
      return {spec.name, some_tensor(some_dtype(dice), dice)};
    default:
      return {spec.name, dice.integer()};
  }
}

Tensor refilled(const Tensor& tensor, const Ints& shape) {
  const int64_t count = element_count(shape);
  require(count <= kMaxElements, "the tensor would be too large");
  if (tensor.size() == 0) return Tensor::zeros(tensor.dtype(), shape);
  if (tensor.dtype() == DType::kString)
    return Tensor::from_strings(shape, std::vector(count, tensor.strings().front()));
  const size_t size = count * byte_width(tensor.dtype());
  std::string bytes;
  while (bytes.size() < size) bytes += tensor.bytes();
  bytes.resize(size);
  return Tensor::from_bytes(tensor.dtype(), shape, Bytes::adopt(std::move(bytes)));
}

void change(Tensor& tensor, Dice& dice) {
  if (dice.one_in(10)) {
    tensor = tensor.cast(some_dtype(dice));
  } else if (dice.one_in(3) || tensor.dtype() == DType::kString) {
    // An empty tensor may have any other sizes.
    Ints shape = tensor.shape();
    change_list(shape, dice, [&] { return tensor.size() == 0 ? dice.integer() : some_size(dice); });
    tensor = refilled(tensor, shape);
  } else if (is_float(tensor.dtype())) {
    tensor = with_other_elements<double>(tensor, dice, [&] { return dice.real(); });
  } else {
    tensor = with_other_elements<int64_t>(tensor, dice, [&] { return dice.integer(); });
  }
}

void change(Type& type, Dice& dice) {
  if (dice.one_in(10)) {
    type.dtype = some_dtype(dice);
  } else if (dice.one_in(20)) {
    type = {.kind = dice.one_in(2) ? Kind::kSequence : Kind::kOptional,
            .inner = std::make_shared<Type>(type)};
  } else if (dice.one_in(10) || !type.shape) {
    type.shape.reset();
  } else {
    change_list(*type.shape, dice, [&] { return some_dim(dice); });
  }
}

void change(Attribute& attribute, Dice& dice) {
  if (attribute.type == AttributeType::kInts) {
    change_list(attribute.ints, dice, [&] { return dice.integer(); });
  } else if (attribute.type == AttributeType::kFloats) {
    change_list(attribute.floats, dice, [&] { return static_cast<float>(dice.real()); });
  } else if (attribute.type == AttributeType::kStrings) {
    change_list(attribute.strings, dice, [&] { return some_word(dice); });
  } else if (!attribute.tensors.empty()) {
    change(dice.among(attribute.tensors).tensor, dice);
  } else if (!attribute.types.empty()) {
    change(dice.among(attribute.types), dice);
  } else {
    attribute = some_attribute({attribute.name, attribute.type}, dice);
  }
}

}  // namespace nnferry::fuzzing
