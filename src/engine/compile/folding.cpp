#include "engine/compile/folding.h"

#include <algorithm>
#include <cstring>
#include <unordered_set>

#include "base/budget.h"
#include "base/files/mapped_file.h"
#include "engine/lowering/quant/quant_params.h"
#include "ir/traversal.h"
#include "kernels/elementwise/float16.h"
#include "ops/core/apply.h"
#include "ops/core/registry.h"

namespace nnferry::engine {
namespace {

// Subgraphs and functions may hold random operators, so they run every time.
template <class Known>
bool follows_from(const Node& node, const Known& is_known) {
  const Operator* op = find_operator(node.schema);
  if (!op || op->traits.random || !node.subgraphs().empty()) return false;
  return std::ranges::all_of(node.inputs(), [&](const Value* input) { return !input || is_known(input); });
}

bool is_constant(const Node& node, const Constants& constants) {
  return follows_from(node, [&](const Value* input) { return constants.contains(input); });
}

bool follows_from_shapes(const Node& node, const Constants& constants) {
  return reads_only_the_shape(node) ||
         follows_from(node, [&](const Value* input) { return constants.known_when_binding(input); });
}

// Every weight of a float16 model needs this Cast, and the reference kernel is too slow for that.
std::optional<Tensor> widen_quickly(const Node& node, const Constants& constants) {
  const Attribute* to = node.is("Cast") && node.output() ? node.attribute("to") : nullptr;
  if (!to || to->ints != Ints{static_cast<int64_t>(DType::kFloat)}) return std::nullopt;
  const Datum* input = constants.find(node.input(0));
  if (!input || input->kind() != Kind::kTensor || !is_half_width(input->dtype())) return std::nullopt;
  const Tensor& narrow = input->tensor();
  std::vector<float> wide(affordable<float>(narrow.size()));
  const auto widen = narrow.dtype() == DType::kFloat16 ? kernels::widen_float16 : kernels::widen_bfloat16;
  widen(reinterpret_cast<const uint16_t*>(narrow.bytes().data()), narrow.size(), wide.data());
  return Tensor::of(narrow.shape(), std::move(wide));
}

// Likewise the QuantizeLinear behind which PyTorch leaves weights in float. It has one scale, or one for each
// filter.
std::optional<Tensor> quantize_quickly(const Node& node, const Constants& constants) {
  const Tensor* weights =
      node.is("QuantizeLinear") && node.output() ? constants.find_floats(node.input(0)) : nullptr;
  const Tensor* scales = weights ? constants.find_floats(node.input(1)) : nullptr;
  if (!scales || !node.input(2)) return std::nullopt;
  const NodeOperands op = constants.operands_of(node);
  const DType type = infer_node(node, op.input_facts()).front().dtype;
  if (check_byte_type(type) || op.integer("precision", 0) != 0 || op.integer("block_size", 0) != 0)
    return std::nullopt;
  if (scales->size() > 1 && normalize_axis(op.integer("axis", 1), weights->rank()) != 0) return std::nullopt;
  const Elements<float> steps = scales->as<float>();
  const Elements<float> zero_points = constants.find(node.input(2))->tensor().as<float>();
  std::vector<float> aligned(affordable<float>(weights->size() / scales->size()));
  std::vector<uint8_t> bytes(affordable<uint8_t>(weights->size()));
  kernels::QuantParams params = unit_params(type);
  for (size_t filter = 0; filter < steps.size(); ++filter) {
    const size_t first = filter * aligned.size();
    std::memcpy(aligned.data(), weights->raw().data() + first * sizeof(float),
                aligned.size() * sizeof(float));
    params.scale = steps[filter];
    params.zero_point = zero_points[filter];
    kernels::quantize(aligned.data(), std::ssize(aligned), params, bytes.data() + first);
  }
  return Tensor::from_bytes(type, weights->shape(), Bytes::adopt(std::move(bytes)));
}

std::vector<Datum> evaluate_constant(const Node& node, const Interpreter& interpreter,
                                     const Constants& constants) {
  if (const std::optional<Tensor> wide = widen_quickly(node, constants)) return {*wide};
  if (const std::optional<Tensor> bytes = quantize_quickly(node, constants)) return {*bytes};
  return interpreter.run_node(node, [&](const Value* input) { return *constants.find(input); });
}

// Whether the node turns stored weights into the form in which a product or a Gather reads them.
bool unpacks_weights(const Node& node) {
  const auto unpacks = [](const Node& step) {
    return step.is("DequantizeLinear") || step.is("Cast") || step.is("Transpose");
  };
  const auto reads_weights = [&](const Use& use) {
    const Node& user = *use.node;
    const bool is_product = user.is("MatMul") || user.is("Gemm") || user.is("Conv");
    return is_product ? use.position == 1 : use.position == 0 && (user.is("Gather") || unpacks(user));
  };
  const Value* result = node.output();
  if (!unpacks(node) || !result || result->is_output()) return false;
  return std::ranges::any_of(result->uses(), reads_weights);
}

// A deferred constant is computed by recursion.
constexpr int kMostDeferredInARow = 4;

int deferred_depth(const Value* value, const Constants& constants) {
  return constants.find_deferred(value) ? 1 + deferred_depth(value->producer()->input(0), constants) : 0;
}

bool try_defer(const Node& node, const Interpreter& interpreter, Constants& constants) {
  if (!unpacks_weights(node) || deferred_depth(node.input(0), constants) >= kMostDeferredInARow) return false;
  Fact fact = infer_node(node, constants.operands_of(node).input_facts()).front();
  const std::optional<Ints> sizes = fact.sizes();
  if (!sizes || sizes->size() < 2 || element_count(*sizes) == 0 || !is_float(fact.dtype)) return false;
  constants.defer(node.output(), {fact.dtype, *sizes}, [&node, &interpreter](const Constants& known) {
    return evaluate_constant(node, interpreter, known).front();
  });
  return true;
}

// False if the node fails. It then stays in the program, so that the run raises its error in the usual order.
bool evaluate_once(const Node& node, const Interpreter& interpreter, Program& program) {
  Constants& constants = program.constants;
  try {
    if (try_defer(node, interpreter, constants)) return true;
    std::vector<Datum> results = evaluate_constant(node, interpreter, constants);
    for (size_t position = 0; position < results.size(); ++position) {
      if (const Value* output = node.output(position)) constants.set(output, std::move(results[position]));
    }
    if (node.is("QuantizeLinear")) release_pages(constants.find(node.input(0))->tensor().raw());
    return true;
  } catch (const Error& error) {
    program.notes.push_back(fmt::format("a constant was not evaluated before the run: {}", error.what()));
    return false;
  }
}

}  // namespace

Folded fold_constants(const Graph& graph, const Interpreter& interpreter, Program& program) {
  Constants& constants = program.constants;
  Folded folded;
  std::unordered_set<const Value*> kept;
  for (const Node* node : sorted_nodes(graph)) {
    if (is_constant(*node, constants) && evaluate_once(*node, interpreter, program)) {
      folded.droppable.insert(folded.droppable.end(), node->outputs().begin(), node->outputs().end());
      if (constants.find_deferred(node->output())) kept.insert(node->inputs().begin(), node->inputs().end());
      continue;
    }
    folded.remaining.push_back(node);
    if (!follows_from_shapes(*node, constants)) continue;
    for (const Value* output : node->outputs()) {
      if (output) constants.set_follows_from_shapes(output);
    }
  }
  std::erase_if(folded.droppable, [&](const Value* value) { return kept.contains(value); });
  return folded;
}

}  // namespace nnferry::engine
