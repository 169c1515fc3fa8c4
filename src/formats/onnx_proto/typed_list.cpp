#include "formats/onnx_proto/typed_list.h"

#include "base/error.h"
#include "formats/onnx_proto/listed_type.h"
#include "formats/onnx_proto/onnx_fields.h"

namespace nnferry {
namespace {

FieldNumber list_field_of(DType dtype) {
  switch (dtype) {
    case DType::kFloat:
    case DType::kComplex64:
      return proto::tensor::kFloatData;
    case DType::kDouble:
    case DType::kComplex128:
      return proto::tensor::kDoubleData;
    case DType::kInt64:
      return proto::tensor::kInt64Data;
    case DType::kUint32:
    case DType::kUint64:
      return proto::tensor::kUint64Data;
    case DType::kString:
      return proto::tensor::kStringData;
    default:
      return proto::tensor::kInt32Data;
  }
}

bool lists_floats(DType dtype) {
  return list_field_of(dtype) == proto::tensor::kFloatData ||
         list_field_of(dtype) == proto::tensor::kDoubleData;
}

Tensor from_integers(DType dtype, Ints shape, Ints integers) {
  const auto listed =
      std::make_shared<const Tensor>(Tensor::vector(std::move(integers)).cast(listed_type(dtype)));
  const Bytes bytes = {listed, listed->bytes()};
  return lists_packed_bytes(dtype) ? Tensor::from_raw(dtype, std::move(shape), bytes)
                                   : Tensor::from_bytes(dtype, std::move(shape), bytes);
}

}  // namespace

bool TypedListReader::take(const WireReader& in) {
  switch (in.number()) {
    case proto::tensor::kFloatData:
    case proto::tensor::kDoubleData: {
      const auto numbers =
          in.fixed_width_numbers(in.number() == proto::tensor::kFloatData ? sizeof(float) : sizeof(double));
      if (first_floats_.empty()) {
        first_floats_ = numbers;
      } else {
        later_floats_ += numbers;
      }
      break;
    }
    case proto::tensor::kInt32Data:
    case proto::tensor::kInt64Data:
    case proto::tensor::kUint64Data:
      in.append_integers(integers_);
      break;
    case proto::tensor::kStringData:
      strings_.emplace_back(in.bytes());
      break;
    default:
      return false;
  }
  const bool lists_nothing =
      in.number() != proto::tensor::kStringData && in.holds_bytes() && in.bytes().empty();
  if (lists_nothing) return true;
  require(empty() || number_ == in.number(), "its elements are in the lists for two different types");
  number_ = in.number();
  return true;
}

Bytes TypedListReader::joined_floats(const Bytes& file) {
  if (later_floats_.empty()) return file.sharing(first_floats_);
  later_floats_.insert(0, first_floats_);
  return Bytes::adopt(std::move(later_floats_));
}

Tensor TypedListReader::to_tensor(DType dtype, Ints shape, const Bytes& file) {
  require(empty() || number_ == list_field_of(dtype), "its elements are not in the list for type {}",
          name_of(dtype));
  if (dtype == DType::kString) return Tensor::from_strings(std::move(shape), std::move(strings_));
  if (lists_floats(dtype)) return Tensor::from_raw(dtype, std::move(shape), joined_floats(file));
  return from_integers(dtype, std::move(shape), std::move(integers_));
}

void write_typed_list(WireWriter& out, const Tensor& tensor) {
  if (tensor.size() == 0) return;
  const FieldNumber number = list_field_of(tensor.dtype());
  if (tensor.dtype() == DType::kString) {
    for (const std::string& text : tensor.strings()) out.bytes(number, text);
  } else if (lists_floats(tensor.dtype())) {
    out.bytes(number, tensor.raw());
  } else {
    out.packed_integers(number, listed_entries(tensor).ints());
  }
}

}  // namespace nnferry
