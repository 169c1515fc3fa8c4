#include "formats/onnx/model_walk.h"

#include <vector>

#include "formats/onnx_proto/onnx_fields.h"
#include "formats/protobuf/wire_reader.h"

namespace nnferry {
namespace {

struct Nesting {
  MessageKind outer;
  FieldNumber number;
  MessageKind inner;
};

// Every way from a model to a tensor.
constexpr Nesting kNestings[] = {
    {MessageKind::kModel, proto::model::kGraph, MessageKind::kGraph},
    {MessageKind::kModel, proto::model::kFunction, MessageKind::kFunction},
    {MessageKind::kModel, 20, MessageKind::kTraining},  // training_info
    {MessageKind::kTraining, 1, MessageKind::kGraph},   // initialization
    {MessageKind::kTraining, 2, MessageKind::kGraph},   // algorithm
    {MessageKind::kFunction, proto::function::kNode, MessageKind::kNode},
    {MessageKind::kFunction, proto::function::kAttributeDefault, MessageKind::kAttribute},
    {MessageKind::kGraph, proto::graph::kNode, MessageKind::kNode},
    {MessageKind::kGraph, proto::graph::kInitializer, MessageKind::kTensor},
    {MessageKind::kGraph, proto::graph::kSparseInitializer, MessageKind::kSparseTensor},
    {MessageKind::kNode, proto::node::kAttribute, MessageKind::kAttribute},
    {MessageKind::kAttribute, 5, MessageKind::kTensor},         // t
    {MessageKind::kAttribute, 6, MessageKind::kGraph},          // g
    {MessageKind::kAttribute, 10, MessageKind::kTensor},        // tensors
    {MessageKind::kAttribute, 11, MessageKind::kGraph},         // graphs
    {MessageKind::kAttribute, 22, MessageKind::kSparseTensor},  // sparse_tensor
    {MessageKind::kAttribute, 23, MessageKind::kSparseTensor},  // sparse_tensors
    {MessageKind::kSparseTensor, proto::sparse_tensor::kValues, MessageKind::kTensor},
    {MessageKind::kSparseTensor, proto::sparse_tensor::kIndices, MessageKind::kTensor},
};

struct OpenMessage {
  MessageKind kind;
  std::string_view unread;
};

}  // namespace

// Without recursion, since no limit on depth has been checked yet.
void for_each_message(std::string_view model_fields, MessageKind kind,
                      const std::function<void(std::string_view)>& visit) {
  std::vector<OpenMessage> open = {{MessageKind::kModel, model_fields}};
  while (!open.empty()) {
    const MessageKind outer = open.back().kind;
    WireReader in(open.back().unread);
    if (in.next()) open.back().unread.remove_prefix(in.encoded().size());
    if (open.back().unread.empty()) open.pop_back();
    if (!in.holds_bytes()) continue;
    for (const Nesting& nesting : kNestings) {
      if (nesting.outer != outer || nesting.number != in.number()) continue;
      if (nesting.inner == kind) visit(in.bytes());
      if (nesting.inner != MessageKind::kTensor && !in.bytes().empty())
        open.push_back({nesting.inner, in.bytes()});
    }
  }
}

}  // namespace nnferry
