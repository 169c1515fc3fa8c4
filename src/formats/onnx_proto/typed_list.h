#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/tensors/tensor.h"
#include "formats/protobuf/wire_reader.h"
#include "formats/protobuf/wire_writer.h"

// The fields of a TensorProto that list its elements by type: `float_data`, `int32_data` and their like.
namespace nnferry {

class TypedListReader {
 public:
  // Takes the current field if it is such a list, or a part of one.
  bool take(const WireReader& in);
  bool empty() const { return number_ == 0; }
  // Packed floating-point numbers stay in `file`.
  Tensor to_tensor(DType dtype, Ints shape, const Bytes& file);

 private:
  Bytes joined_floats(const Bytes& file);

  FieldNumber number_ = 0;
  Ints integers_;
  std::vector<std::string> strings_;
  std::string_view first_floats_;
  std::string later_floats_;
};

void write_typed_list(WireWriter& out, const Tensor& tensor);

}  // namespace nnferry
