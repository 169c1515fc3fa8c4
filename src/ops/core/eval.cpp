#include "ops/core/eval.h"

#include "base/budget.h"

namespace nnferry {

const Datum& Eval::datum(size_t position) const {
  require(has_input(position), "input {} is missing", position);
  return inputs_[position];
}

Ints Eval::output_shape(size_t output) const {
  std::optional<Ints> sizes = inferred_[output].sizes();
  if (!sizes) fail("the shape of output {} is out of range: {}", output, inferred_[output].text());
  const auto count = static_cast<double>(element_count(*sizes));
  require_memory(count * byte_width(output_dtype(output)));
  require_work(count);
  return std::move(*sizes);
}

void Eval::set(size_t output, Datum value) {
  if (output >= outputs_.size()) return;
  const bool converts = value.kind() == Kind::kTensor && output_dtype(output) != DType::kUnknown;
  outputs_[output] = converts ? value.tensor().cast(output_dtype(output)) : std::move(value);
}

std::vector<Datum> Eval::run(const Graph& graph, std::vector<Datum> inputs) {
  require(subgraphs_ != nullptr, "a subgraph cannot run here");
  return subgraphs_->run(graph, std::move(inputs));
}

}  // namespace nnferry
