#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "formats/onnx/external_data.h"
#include "formats/protobuf/wire_writer.h"
#include "ir/stored_tensor.h"

// TensorProto and SparseTensorProto.
namespace nnferry {

// The file that a message lies in, and the data files beside it. Tensors share their bytes.
struct SourceFile {
  SourceFile(Bytes contents, std::string path) : contents(std::move(contents)), external(std::move(path)) {}

  Bytes contents;
  ExternalDataReader external;
};

StoredTensor read_tensor(std::string_view message, SourceFile& source);
SparseTensor read_sparse_tensor(std::string_view message, SourceFile& source);

// Without `external`, all elements go inside the message.
void write_tensor(WireWriter& out, std::string_view name, const StoredTensor& stored,
                  ExternalDataWriter* external = nullptr);
void write_sparse_tensor(WireWriter& out, std::string_view name, const SparseTensor& sparse,
                         ExternalDataWriter* external);

}  // namespace nnferry
