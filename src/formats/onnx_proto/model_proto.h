#pragma once

#include "formats/onnx_proto/tensor_proto.h"
#include "ir/model.h"

// ModelProto, with its graphs, functions, nodes and attributes.
namespace nnferry {

Model read_model_proto(SourceFile& source);
void write_model_proto(WireWriter& out, const Model& model, ExternalDataWriter& external);

}  // namespace nnferry
