#include "session_weights.h"

#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/files/mapped_file.h"
#include "base/files/private_file.h"
#include "base/interrupt.h"
#include "ir/clone.h"

namespace nnferry::python {
namespace {

// Smaller tensors share their pages with others, and smaller models are not worth a file.
constexpr size_t kLeastTensorBytesForFile = 1 << 12;
constexpr size_t kLeastModelBytesForFile = 1 << 20;
// With more, `load` has left the external data mapped.
constexpr size_t kMostModelBytesForFile = size_t{1} << 31;

using TensorVisitor = std::function<void(StoredTensor&)>;

void visit_tensors(StoredTensor& stored, const TensorVisitor& visit) {
  if (bit_width(stored.tensor.dtype()) != 0) visit(stored);
}

void visit_tensors(SparseTensor& sparse, const TensorVisitor& visit) {
  visit_tensors(sparse.values, visit);
  visit_tensors(sparse.indices, visit);
}

void visit_tensors(Attribute& attribute, const TensorVisitor& visit) {
  for (StoredTensor& stored : attribute.tensors) visit_tensors(stored, visit);
  for (SparseTensor& sparse : attribute.sparse_tensors) visit_tensors(sparse, visit);
}

template <class Stored>
void visit_tensors(std::shared_ptr<const Stored>& shared, const TensorVisitor& visit) {
  if (!shared) return;
  auto copy = std::make_shared<Stored>(*shared);
  visit_tensors(*copy, visit);
  shared = std::move(copy);
}

void visit_tensors(Graph& graph, const TensorVisitor& visit) {
  for (Value* weight : graph.initializers()) {
    visit_tensors(weight->initializer, visit);
    visit_tensors(weight->sparse_initializer, visit);
  }
  for (Node& node : graph.nodes()) {
    for (Graph* subgraph : node.subgraphs()) visit_tensors(*subgraph, visit);
    for (Attribute attribute : Attributes(node.attributes())) {
      if (attribute.tensors.empty() && attribute.sparse_tensors.empty()) continue;
      visit_tensors(attribute, visit);
      node.set_attribute(std::move(attribute));
    }
  }
}

void visit_tensors(Model& model, const TensorVisitor& visit) {
  visit_tensors(*model.graph, visit);
  for (Function& function : model.functions) {
    visit_tensors(*function.body, visit);
    for (Attribute& attribute : function.attribute_defaults) visit_tensors(attribute, visit);
  }
}

}  // namespace

std::shared_ptr<const Model> with_own_weights(const Model& model) {
  auto copy = std::make_shared<Model>(clone(model));
  std::vector<std::string_view> large;
  size_t total = 0;
  visit_tensors(*copy, [&](const StoredTensor& stored) {
    if (stored.tensor.raw().size() >= kLeastTensorBytesForFile)
      total += large.emplace_back(stored.tensor.raw()).size();
  });
  const bool suits_a_file = total >= kLeastModelBytesForFile && total <= kMostModelBytesForFile;
  const std::vector<Bytes> in_file = suits_a_file ? copy_to_private_file(large) : std::vector<Bytes>();

  size_t next = 0;
  visit_tensors(*copy, [&](StoredTensor& stored) {
    const Tensor& tensor = stored.tensor;
    const std::string_view raw = tensor.raw();
    const bool is_in_file = !in_file.empty() && raw.size() >= kLeastTensorBytesForFile;
    if (stored.encoding == StoredTensor::Encoding::kExternal && in_file.empty()) return;
    poll_interrupt();
    Bytes own = is_in_file ? in_file[next++] : Bytes::adopt(std::vector(raw.begin(), raw.end()));
    release_pages(raw);
    stored.tensor = Tensor::from_raw(tensor.dtype(), tensor.shape(), std::move(own));
  });
  return copy;
}

}  // namespace nnferry::python
