#include "session_weights.h"

#include <string_view>
#include <utility>
#include <vector>

#include "base/files/mapped_file.h"
#include "base/interrupt.h"
#include "ir/clone.h"

namespace nnferry::python {
namespace {

void copy_out_of_file(StoredTensor& stored) {
  const Tensor& tensor = stored.tensor;
  if (stored.encoding == StoredTensor::Encoding::kExternal || bit_width(tensor.dtype()) == 0) return;
  poll_interrupt();
  const std::string_view raw = tensor.raw();
  Bytes copy = Bytes::adopt(std::vector(raw.begin(), raw.end()));
  release_pages(raw);
  stored.tensor = Tensor::from_raw(tensor.dtype(), tensor.shape(), std::move(copy));
}

void copy_out_of_file(SparseTensor& sparse) {
  copy_out_of_file(sparse.values);
  copy_out_of_file(sparse.indices);
}

void copy_out_of_file(Attribute& attribute) {
  for (StoredTensor& stored : attribute.tensors) copy_out_of_file(stored);
  for (SparseTensor& sparse : attribute.sparse_tensors) copy_out_of_file(sparse);
}

template <class Stored>
void copy_out_of_file(std::shared_ptr<const Stored>& shared) {
  if (!shared) return;
  auto copy = std::make_shared<Stored>(*shared);
  copy_out_of_file(*copy);
  shared = std::move(copy);
}

void copy_out_of_file(Graph& graph) {
  for (Value* weight : graph.initializers()) {
    copy_out_of_file(weight->initializer);
    copy_out_of_file(weight->sparse_initializer);
  }
  for (Node& node : graph.nodes()) {
    for (Graph* subgraph : node.subgraphs()) copy_out_of_file(*subgraph);
    for (Attribute attribute : Attributes(node.attributes())) {
      if (attribute.tensors.empty() && attribute.sparse_tensors.empty()) continue;
      copy_out_of_file(attribute);
      node.set_attribute(std::move(attribute));
    }
  }
}

}  // namespace

std::shared_ptr<const Model> with_own_weights(const Model& model) {
  auto copy = std::make_shared<Model>(clone(model));
  copy_out_of_file(*copy->graph);
  for (Function& function : copy->functions) {
    copy_out_of_file(*function.body);
    for (Attribute& attribute : function.attribute_defaults) copy_out_of_file(attribute);
  }
  return copy;
}

}  // namespace nnferry::python
