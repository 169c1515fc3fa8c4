#include "engine/prepare/prepare.h"

#include <algorithm>

#include "analysis/inference.h"
#include "engine/lowering/lowering.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "opset/move_nodes.h"
#include "opset/rules.h"
#include "rewrite/inline_functions.h"

namespace nnferry::engine {
namespace {

// The standard operators whose decompositions run faster than their reference kernels, and are as accurate.
constexpr std::string_view kComposite[] = {
    "Attention", "CausalConvWithState", "ConcatFromSequence", "Einsum",
    "GeGLU",     "GroupNormalization",  "RotaryEmbedding",    "SwiGLU",
    "Swish",
};

bool is_composite(const Node& node) {
  if (!node.schema || !opset::find_decomposition(*node.schema)) return false;
  return node.schema->status == Status::kForeign || !node.schema->domain.empty() ||
         std::ranges::count(kComposite, node.op_type) > 0;
}

bool has_lowering(const Node& node) {
  Constants constants;
  for (const Value* input : node.inputs()) {
    if (input && input->fact.constant) constants.set(input, *input->fact.constant);
  }
  const Context context(constants, {&node});
  const auto takes_it = [&](const Rule& entry) { return try_rule(entry, node, context).has_value(); };
  return std::ranges::any_of(all_rules(), takes_it) || std::ranges::any_of(all_patterns(), takes_it);
}

// Only float results are decomposed: a quantized one might round to the next integer.
bool should_decompose(const Node& node) {
  return is_composite(node) && node.output() && node.output()->fact.dtype == DType::kFloat &&
         !has_lowering(node);
}

void decompose_composites(const Model& model) {
  constexpr int kRounds = 3;  // a decomposition may hold composite operators again
  for (int round = 0; round < kRounds; ++round) {
    std::vector<Node*> chosen;
    for_each_node(*model.graph, [&](Node& node) {
      if (should_decompose(node)) chosen.push_back(&node);
    });
    for (Node* node : chosen) opset::try_decompose(model, *node);
  }
}

bool mentions_float16(const Graph& graph) {
  const auto is_narrow = [](const Value* value) {
    return value->initializer && value->initial_tensor().dtype() == DType::kFloat16;
  };
  const auto declares_narrow = [](const Port& port) { return port.declared.type.dtype == DType::kFloat16; };
  return std::ranges::any_of(graph.initializers(), is_narrow) ||
         std::ranges::any_of(graph.inputs(), declares_narrow);
}

bool casts_to_float16(const Node& node) {
  const Attribute* to = node.is("Cast") ? node.attribute("to") : nullptr;
  return to && to->ints == Ints{static_cast<int64_t>(DType::kFloat16)};
}

bool needs_preparing(const Model& model) {
  bool found = !model.functions.empty() || mentions_float16(*model.graph);
  for_each_node(*model.graph, [&](const Node& node) {
    found = found || node.is("If") || node.is("CastLike") || is_composite(node) || casts_to_float16(node);
  });
  return found;
}

// A run may give different sizes to dimensions of one name, so no rewrite may take them for equal.
void forget_names_of_sizes(Graph& graph) {
  for (size_t position = 0; position < graph.inputs().size(); ++position) {
    auto& shape = graph.input_declaration(position).type.shape;
    if (!shape) continue;
    for (DeclaredDim& dim : *shape) {
      if (!dim.size) dim = {};
    }
  }
}

}  // namespace

std::optional<Model> prepare(const Model& model) {
  if (!needs_preparing(model)) return std::nullopt;
  try {
    Model copy = clone(model);
    forget_names_of_sizes(*copy.graph);
    inline_functions(copy);
    sort_nodes(*copy.graph);
    if (!infer_facts(copy).empty()) return std::nullopt;
    make_static_choices(copy, *copy.graph);
    widen_float16(copy, *copy.graph);
    decompose_composites(copy);
    return copy;
  } catch (const Error&) {
    return std::nullopt;  // it runs as it is
  }
}

}  // namespace nnferry::engine
