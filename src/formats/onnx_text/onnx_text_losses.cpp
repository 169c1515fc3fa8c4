#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <set>

#include "formats/onnx_proto/listed_type.h"
#include "formats/onnx_text/onnx_text.h"
#include "formats/onnx_text/text_scanner.h"
#include "formats/onnx_text/text_tokens.h"

namespace nnferry {
namespace {

// Text has one NaN of each sign.
template <class Bits, class Real>
bool has_nan_payload(std::span<const Real> values) {
  const auto plain = std::bit_cast<Bits>(std::numeric_limits<Real>::quiet_NaN());
  return std::ranges::any_of(
      values, [&](Real value) { return std::isnan(value) && std::bit_cast<Bits>(std::abs(value)) != plain; });
}

class Losses {
 public:
  std::vector<std::string> kinds() const { return {kinds_.begin(), kinds_.end()}; }

  void scan(const Model& model) {
    scan_other_fields(model.annotations.other_fields);
    for (const OpsetImport& opset : model.opsets) scan(opset.annotations);
    scan(*model.graph);
    for (const Function& function : model.functions) scan(function);
  }

 private:
  void note(bool present, const char* kind) {
    if (present) kinds_.insert(kind);
  }

  void scan_other_fields(const std::string& fields) {
    note(!fields.empty(), "fields that have no syntax, such as denotations and training information");
  }

  void scan_beside_doc(const Annotations& annotations) {
    note(!annotations.metadata.empty(), "metadata other than the model's");
    scan_other_fields(annotations.other_fields);
  }

  void scan(const Annotations& annotations) {
    note(!annotations.doc.empty(), "doc strings inside the graph");
    scan_beside_doc(annotations);
  }

  void scan(const Type& type) {
    scan_other_fields(type.other_fields);
    if (type.inner) scan(*type.inner);
    if (!type.shape) return;
    for (const DeclaredDim& dim : *type.shape) scan_other_fields(dim.other_fields);
  }

  void scan(const Declaration& declared) {
    scan(declared.annotations);
    scan(declared.type);
  }

  void scan(std::span<const float> values) { note(has_nan_payload<uint32_t>(values), kNanPayloads); }
  void scan(std::span<const double> values) { note(has_nan_payload<uint64_t>(values), kNanPayloads); }

  void scan(const StoredTensor& stored) {
    scan(stored.annotations);
    if (stored.tensor.dtype() == DType::kString) return;
    const Tensor entries = listed_entries(stored.tensor);
    if (entries.dtype() == DType::kFloat) scan(entries.as<float>());
    if (entries.dtype() == DType::kDouble) scan(entries.as<double>());
  }

  void scan(const SparseTensor& sparse) {
    kinds_.insert("the sparse form of constants, which are written dense");
    scan(sparse.values);
  }

  void scan(const Attribute& attribute) {
    scan(attribute.annotations);
    scan(attribute.floats);
    for (const Type& type : attribute.types) scan(type);
    for (const SparseTensor& sparse : attribute.sparse_tensors) scan(sparse);
    for (const StoredTensor& stored : attribute.tensors) {
      note(!stored.name.empty() && !is_identifier(stored.name),
           "names of attribute tensors that need quotes");
      scan(stored);
    }
    for (const auto& subgraph : attribute.graphs) {
      note(subgraph_name_token(subgraph->name) != subgraph->name,
           "the spelling of subgraph names that need quotes");
      scan(*subgraph);
    }
  }

  void scan(const Value* value) {
    if (value == nullptr) return;
    if (value->declared) scan(*value->declared);
    if (value->initializer) scan(*value->initializer);
    if (value->sparse_initializer) scan(*value->sparse_initializer);
  }

  void scan(const Graph& graph) {
    scan(graph.annotations);
    for (const Port& input : graph.inputs()) {
      scan(input.declared);
      scan(input.value);
    }
    for (const Port& output : graph.outputs()) scan(output.declared);
    for (const Value* value : graph.initializers()) scan(value);
    for (const StrayDeclaration& stray : graph.stray_declarations) scan(stray.declared);
    for (const Node& node : graph.nodes()) {
      scan(node.annotations);
      for (const Attribute& attribute : node.attributes()) scan(attribute);
      for (const Value* output : node.outputs()) scan(output);
    }
  }

  void scan(const Function& function) {
    scan_beside_doc(function.annotations);
    for (const OpsetImport& opset : function.opsets) scan(opset.annotations);
    for (const Attribute& attribute : function.attribute_defaults) scan(attribute);
    scan(*function.body);
  }

  static constexpr const char* kNanPayloads = "the payload bits of NaNs";
  std::set<std::string_view> kinds_;
};

}  // namespace

std::vector<std::string> lost_in_text(const Model& model) {
  Losses losses;
  losses.scan(model);
  return losses.kinds();
}

}  // namespace nnferry
