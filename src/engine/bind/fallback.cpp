// Reference kernels as steps. Running them inside a plan lets the other values keep their layout and their
// arena memory.

#include <algorithm>

#include "engine/bind/stage_builder.h"
#include "ops/core/apply.h"
#include "runtime/steps/reference.h"

namespace nnferry::engine {
namespace {

struct Operand {
  DType dtype = DType::kUnknown;  // unknown: it is omitted
  Ints shape;
  std::optional<Tensor> known;

  // The tensor does not own its elements, and so must not outlive the step.
  Datum over(const char* elements) const {
    if (known) return *known;
    if (dtype == DType::kUnknown) return {};
    const std::string_view bytes(elements, element_count(shape) * byte_width(dtype));
    return Tensor::from_bytes(dtype, shape, {nullptr, bytes});
  }
};

struct Fallback {
  const Node* node;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;

  void operator()(const runtime::Call& call) const {
    std::vector<Datum> data;
    data.reserve(inputs.size());
    for (const Operand& input : inputs) data.push_back(input.over(call.read<char>(data.size())));
    const std::vector<Datum> results = evaluate_node(*node, data);
    for (size_t position = 0; position < outputs.size(); ++position) {
      const Operand& expected = outputs[position];
      if (expected.dtype == DType::kUnknown) continue;
      const Tensor& result = results[position].tensor();
      if (result.dtype() != expected.dtype || result.shape() != expected.shape) {
        unsupported("output {} is {}, which inference did not foresee; run it with --reference", position,
                    result.type_text());
      }
      std::ranges::copy(result.bytes(), call.write<char>(position));
    }
  }
};

}  // namespace

bool StageBuilder::try_fall_back(const Node& node) {
  const auto lacks_width = [&](const Value* value) { return value && dtype(value) == DType::kString; };
  if (std::ranges::any_of(node.inputs(), lacks_width) || std::ranges::any_of(node.outputs(), lacks_width)) {
    return false;
  }
  if (is_worth_preparing(node) || has_growing_tensor()) return false;
  Fallback fallback{&node};
  runtime::Step step{runtime::Reference{std::ssize(stage_.fallbacks)}};
  for (const Value* input : node.inputs()) {
    Operand& operand = fallback.inputs.emplace_back();
    if (input) operand = {dtype(input), shape(input)};
    if (input && known(input)) operand.known = *known(input);
    step.reads.push_back(input && !known(input) ? read(input) : runtime::Slot{});
  }
  for (const Value* output : node.outputs()) {
    fallback.outputs.push_back(output ? Operand{dtype(output), shape(output)} : Operand{});
    step.writes.push_back(output ? new_result(output, Layout::kPlain) : runtime::Slot{});
  }
  stage_.fallbacks.emplace_back(std::move(fallback));
  add(std::move(step));
  stage_.labels.back().declines = std::move(declines_);
  return true;
}

}  // namespace nnferry::engine
