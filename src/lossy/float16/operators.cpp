#include "lossy/float16/operators.h"

#include <algorithm>

#include "ops/traits/query.h"
#include "target/legality.h"

namespace nnferry::lossy {
namespace {

bool allows_half(const Parameter* parameter) {
  return parameter != nullptr && parameter->types.allows("tensor", DType::kFloat16);
}

bool is_typed_tensor(const Value* value) {
  return value == nullptr || (value->fact.kind == Kind::kTensor && value->fact.dtype != DType::kUnknown);
}

// The schema allows these, but they depend on the bits, or lose too many of them in long sums and products.
bool is_unusable_in_float16(const Node& node) {
  return is_any_of(node, {"BitCast", "DFT", "STFT", "Det", "CumSum", "CumProd"});
}

bool follows_an_input(const Node& node, size_t output) {
  for (size_t position = 0; position < node.inputs().size(); ++position) {
    if (takes_half(node, position) &&
        node.schema->input(position)->type_variable == node.schema->output(output)->type_variable)
      return true;
  }
  return false;
}

}  // namespace

bool is_float32(const Value* value) {
  return value != nullptr && value->fact.kind == Kind::kTensor && value->fact.dtype == DType::kFloat;
}

Values floats_among(std::span<Value* const> values) {
  Values floats(values.begin(), values.end());
  std::erase_if(floats, [](const Value* value) { return !is_float32(value); });
  return floats;
}

Values floats_around(const Node& node) {
  Values floats = floats_among(node.inputs());
  for (Value* output : floats_among(node.outputs())) floats.push_back(output);
  return floats;
}

bool takes_half(const Node& node, size_t position) {
  if (position > 0 && is_any_of(node, {"Resize", "Upsample", "Dropout"})) return false;
  if (position < 2 && node.is("OneHot")) return false;
  return is_float32(node.input(position)) && allows_half(node.schema->input(position));
}

bool gives_half(const Node& node, size_t position) {
  return is_float32(node.output(position)) && allows_half(node.schema->output(position));
}

bool takes_both_precisions(const Node& node) {
  return has_class(node, OpClass::kReadsOnlyShape) || node.is("Cast");
}

bool can_run_in_float16(const Node& node) {
  if (node.schema == nullptr || !node.schema->domain.empty() || node.schema->status == Status::kForeign)
    return false;
  if (!std::ranges::all_of(node.inputs(), is_typed_tensor) ||
      !std::ranges::all_of(node.outputs(), is_typed_tensor) || is_unusable_in_float16(node))
    return false;
  if (is_any_of(node, {"Cast", "ConstantOfShape"})) return true;
  if (is_float32(node.output()) && !gives_half(node, 0)) return false;
  for (size_t position = 0; position < node.outputs().size(); ++position) {
    if (gives_half(node, position) && !follows_an_input(node, position)) return false;
  }
  return is_float32(node.output()) || takes_half(node, 0);
}

bool is_legal_in_float16(const target::Profile& profile, const Node& node) {
  target::Retyping halved = {.dtype = DType::kFloat16};
  for (size_t position = 0; position < node.inputs().size(); ++position) {
    if (takes_half(node, position)) halved.values.push_back(node.input(position));
  }
  for (size_t position = 0; position < node.outputs().size(); ++position) {
    if (gives_half(node, position)) halved.values.push_back(node.output(position));
  }
  return !target::why_illegal(profile, node, halved);
}

std::vector<const Node*> transposes_that_crash_ort(const Node& node) {
  if (!node.is("MatMul") || !is_float32(node.input(0)) || !is_float32(node.input(1))) return {};
  const std::optional<int64_t> rank = node.input(0)->fact.rank();
  if (rank && rank == node.input(1)->fact.rank()) return {};
  std::vector<const Node*> found;
  for (const Value* input : node.inputs()) {
    if (input == nullptr || input->fact.rank() == 2) continue;
    std::vector<const Node*> chain;
    bool moves_first_axis = false;
    while (input != nullptr && input->producer() &&
           is_any_of(*input->producer(), {"Transpose", "Identity"})) {
      const Node& link = *chain.emplace_back(input->producer());
      const Attribute* perm = link.attribute("perm");
      if (link.is("Transpose") && (perm == nullptr || perm->ints.empty() || perm->ints.front() != 0))
        moves_first_axis = true;
      input = link.input(0);
    }
    if (moves_first_axis) found.insert(found.end(), chain.begin(), chain.end());
  }
  return found;
}

bool is_layer(const Node& node) {
  if (node.is("MatMul") && node.input(0) != nullptr) {
    // An outer product, as of positions and frequencies, sums nothing.
    const std::optional<Shape>& shape = node.input(0)->fact.shape;
    return !shape || shape->empty() || shape->back().constant() != 1;
  }
  return is_standard(node) && traits_of(node).multiply_adds != nullptr &&
         !has_class(node, OpClass::kQuantized);
}

bool benefits_from_float16(const Node& node) {
  return is_layer(node) || std::ranges::any_of(floats_among(node.inputs()), [](const Value* input) {
           const Tensor* stored = stored_tensor(input);
           return stored && stored->size() > kSmallConstant;
         });
}

}  // namespace nnferry::lossy
