#include "ops/core/infer.h"

namespace nnferry {
namespace {

Fact implied_by_signature(const Operands& op, const Parameter& output) {
  if (!output.types.only_tensors()) return {};
  DType dtype = output.types.only_element();
  if (output.type_variable.empty() || output.mixed_types) return Fact::tensor(dtype);
  for (size_t position = 0; position < op.input_count() && dtype == DType::kUnknown; ++position) {
    const Parameter* input = op.node().schema->input(position);
    if (op.has_input(position) && input->type_variable == output.type_variable) dtype = op.dtype(position);
  }
  return Fact::tensor(dtype);
}

}  // namespace

Infer::Infer(const Node& node, std::span<const Fact* const> inputs, SubgraphInference* subgraphs)
    : Operands(node, inputs), subgraphs_(subgraphs) {
  outputs_.reserve(output_count());
  for (size_t position = 0; position < output_count(); ++position) {
    outputs_.push_back(implied_by_signature(*this, *node.schema->output(position)));
  }
}

void Infer::set(size_t output, Fact fact) {
  if (output < outputs_.size()) outputs_[output] = std::move(fact);
}

void Infer::set_dtype(size_t output, DType dtype) {
  if (output >= outputs_.size()) return;
  outputs_[output].kind = Kind::kTensor;
  outputs_[output].dtype = dtype;
}

void Infer::set_shape(size_t output, Shape shape) {
  if (output >= outputs_.size()) return;
  require(std::ssize(shape) <= kMaxRank, "rank {} is above the limit of {}", shape.size(), kMaxRank);
  for (const Dim& dim : shape) {
    if (dim.constant().value_or(0) < 0) fail("the output would have shape {}", to_string(shape));
  }
  outputs_[output].kind = Kind::kTensor;
  outputs_[output].shape = std::move(shape);
}

void Infer::set_elements(size_t output, std::vector<Dim> elements) {
  Fact& fact = outputs_.at(output);
  const std::optional<Ints> sizes = fact.sizes();
  if (sizes && (is_integer(fact.dtype) || fact.dtype == DType::kBool)) {
    fact = Fact::tracked(fact.dtype, *sizes, std::move(elements));
  }
}

std::optional<std::vector<Fact>> Infer::infer_subgraph(const Graph& graph, const std::vector<Fact>& inputs) {
  if (subgraphs_ == nullptr) throw NotKnown{};
  return subgraphs_->infer(graph, inputs);
}

}  // namespace nnferry
