#include "formats/onnx_text/text_tensors.h"

#include "base/error.h"
#include "formats/onnx_proto/listed_type.h"
#include "formats/onnx_text/text_tokens.h"

namespace nnferry {
namespace {

Ints fixed_shape(const Type& type) {
  const bool is_tensor = type.kind == Kind::kTensor && type.dtype != DType::kUnknown;
  require(is_tensor && type.shape, "values need a tensor type of fixed shape, found {}", to_string(type));
  Ints shape;
  for (const DeclaredDim& dim : *type.shape) {
    if (!dim.size) fail("values need a tensor type of fixed shape, found {}", to_string(type));
    shape.push_back(*dim.size);
  }
  return shape;
}

// For types of at most 32 bits, or int64.
int64_t read_integer_entry(TextScanner& in, DType dtype) {
  if (is_float(dtype) && !is_integer_token(in.peek_number())) {
    fail("{} values are written as their bit patterns; give those as integers, or Cast from float",
         name_of(dtype));
  }
  const auto value = in.number<int64_t>();
  if (dtype == DType::kInt64) return value;
  const DType entry = listed_type(dtype);
  const int bits = dtype == DType::kBool ? 1 : bit_width(lists_packed_bytes(dtype) ? entry : dtype);
  const int64_t count = int64_t{1} << bits;
  const int64_t lowest = category_of(entry) == Category::kSigned ? -count / 2 : 0;
  require(value >= lowest && value < lowest + count, "{} is outside [{}, {}], the range for {}", value,
          lowest, lowest + count - 1, name_of(dtype));
  return value;
}

void read_entry(TextScanner& in, DType dtype, std::vector<char>& bytes) {
  const DType entry = listed_type(dtype);
  const auto append = [&](auto value) {
    const char* low_bytes = reinterpret_cast<const char*>(&value);
    bytes.insert(bytes.end(), low_bytes, low_bytes + byte_width(entry));
  };
  if (entry == DType::kFloat) return append(in.number<float>());
  if (entry == DType::kDouble) return append(in.number<double>());
  if (entry == DType::kUint64) return append(in.number<uint64_t>());
  append(read_integer_entry(in, dtype));
}

Tensor read_numbers(TextScanner& in, DType dtype, Ints shape) {
  std::vector<char> bytes;
  if (in.accept("{")) in.items_until("}", [&] { read_entry(in, dtype, bytes); });
  if (!lists_packed_bytes(dtype))
    return Tensor::from_bytes(dtype, std::move(shape), Bytes::adopt(std::move(bytes)));
  const int64_t expected = raw_size(dtype, element_count(shape));
  require(std::ssize(bytes) == expected, "{}{} is written as {} packed bytes, but {} are given",
          name_of(dtype), to_string(shape), expected, bytes.size());
  return Tensor::from_raw(dtype, std::move(shape), Bytes::adopt(std::move(bytes)));
}

Tensor parse_strings(TextScanner& in, Ints shape) {
  std::vector<std::string> strings;
  if (in.accept("{")) in.items_until("}", [&] { strings.push_back(in.string()); });
  return Tensor::from_strings(std::move(shape), std::move(strings));
}

template <class Entries, class Token>
std::string list_of(const Entries& entries, const Token& token_of) {
  std::string text = "{";
  for (const auto& entry : entries) {
    if (text.size() > 1) text += ", ";
    text += token_of(entry);
  }
  return text += '}';
}

}  // namespace

StoredTensor read_text_elements(TextScanner& in, const Type& type) {
  const Ints shape = fixed_shape(type);
  require(!in.accept("..."), "onnx.printer left these elements out; give the .onnx file that it printed");
  if (in.peek() == '[') {
    unsupported(
        "external data is not read from ONNX text; give the .onnx file that the text was printed from");
  }
  return {
      .tensor = type.dtype == DType::kString ? parse_strings(in, shape) : read_numbers(in, type.dtype, shape),
      .encoding = StoredTensor::Encoding::kTypedList};
}

StoredTensor read_text_tensor(TextScanner& in, const Type& type) {
  std::string name = in.at_name() ? in.name() : "";
  in.accept("=");
  StoredTensor stored = read_text_elements(in, type);
  stored.name = std::move(name);
  return stored;
}

std::string elements_as_text(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) return list_of(tensor.strings(), string_token);
  const Tensor entries = listed_entries(tensor);
  const auto real = [](auto value) { return real_token(value); };
  const auto integer = [](auto value) { return std::to_string(value); };
  if (entries.dtype() == DType::kFloat) return list_of(entries.as<float>(), real);
  if (entries.dtype() == DType::kDouble) return list_of(entries.as<double>(), real);
  if (entries.dtype() == DType::kUint64) return list_of(entries.as<uint64_t>(), integer);
  return list_of(entries.as<int64_t>(), integer);
}

std::string tensor_type_as_text(const Tensor& tensor) {
  return tensor.rank() == 0 ? std::string(name_of(tensor.dtype())) : tensor.type_text();
}

}  // namespace nnferry
