#include "formats/onnx/model_walk.h"

#include <vector>

#include "formats/onnx_proto/onnx_fields.h"
#include "formats/protobuf/wire_reader.h"

namespace nnferry {
namespace {

using enum MessageKind;

struct Nesting {
  MessageKind outer;
  FieldNumber number;
  MessageKind inner;
};

// Every way from a model to a tensor.
constexpr Nesting kNestings[] = {
    {kModel, proto::model::kGraph, kGraph},
    {kModel, proto::model::kFunction, kFunction},
    {kModel, 20, kTraining},  // training_info
    {kTraining, 1, kGraph},   // initialization
    {kTraining, 2, kGraph},   // algorithm
    {kFunction, proto::function::kNode, kNode},
    {kFunction, proto::function::kAttributeDefault, kAttribute},
    {kGraph, proto::graph::kNode, kNode},
    {kGraph, proto::graph::kInitializer, kTensor},
    {kGraph, proto::graph::kSparseInitializer, kSparseTensor},
    {kNode, proto::node::kAttribute, kAttribute},
    {kAttribute, 5, kTensor},         // t
    {kAttribute, 6, kGraph},          // g
    {kAttribute, 10, kTensor},        // tensors
    {kAttribute, 11, kGraph},         // graphs
    {kAttribute, 22, kSparseTensor},  // sparse_tensor
    {kAttribute, 23, kSparseTensor},  // sparse_tensors
    {kSparseTensor, proto::sparse_tensor::kValues, kTensor},
    {kSparseTensor, proto::sparse_tensor::kIndices, kTensor},
};

struct OpenMessage {
  MessageKind kind;
  std::string_view unread;
};

}  // namespace

// Without recursion, since no limit on depth has been checked yet.
void for_each_message(std::string_view model_fields, MessageKind kind,
                      const std::function<void(std::string_view)>& visit) {
  std::vector<OpenMessage> open = {{kModel, model_fields}};
  while (!open.empty()) {
    const MessageKind outer = open.back().kind;
    WireReader in(open.back().unread);
    if (in.next()) open.back().unread.remove_prefix(in.encoded().size());
    if (open.back().unread.empty()) open.pop_back();
    if (!in.holds_bytes()) continue;
    for (const Nesting& nesting : kNestings) {
      if (nesting.outer != outer || nesting.number != in.number()) continue;
      if (nesting.inner == kind) visit(in.bytes());
      if (nesting.inner != kTensor && !in.bytes().empty()) open.push_back({nesting.inner, in.bytes()});
    }
  }
}

}  // namespace nnferry
