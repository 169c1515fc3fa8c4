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

// The decompositions of these do more work than their reference kernels.
constexpr std::string_view kFasterWhole[] = {"CDist", "MoE", "QMoE"};
// These give the same quantized values when they are decomposed.
constexpr std::string_view kExactlyComposite[] = {"NhwcMaxPool", "QLinearConv", "QLinearWhere"};

bool is_composite(const Node& node) {
  if (!node.schema || !opset::find_decomposition(*node.schema)) return false;
  if (node.schema->domain == "ai.onnx.ml") return false;  // a tree is faster walked than gathered
  if (std::ranges::count(kFasterWhole, node.op_type) > 0) return false;
  return node.schema->status == Status::kForeign || !node.schema->domain.empty() ||
         std::ranges::count(kComposite, node.op_type) > 0;
}

bool has_lowering(const Node& node, Notes& notes) {
  Constants constants;
  for (const Value* input : node.inputs()) {
    if (!input) continue;
    // Inference does not evaluate the Cast that widens a large weight.
    const Node* source = input->producer();
    const bool is_widened =
        source && source->is("Cast") && source->input(0)->fact.constant && input->fact.dtype == DType::kFloat;
    if (input->fact.constant) {
      constants.set(input, *input->fact.constant);
    } else if (is_widened) {
      constants.set(input, source->input(0)->fact.constant->cast(DType::kFloat));
    }
  }
  const Context context(constants, {&node});
  const auto takes_it = [&](const Rule& rule) {
    const OrDecline<Lowering> lowering = try_rule(rule, node, context);
    note_if_error(node, lowering.why(), notes);
    return static_cast<bool>(lowering);
  };
  return std::ranges::any_of(all_rules(), takes_it) || std::ranges::any_of(all_patterns(), takes_it);
}

// Of the nodes with quantized results, most stay: they might round differently.
bool should_decompose(const Node& node, Notes& notes) {
  if (!is_composite(node) || !node.output()) return false;
  return (node.output()->fact.dtype == DType::kFloat ||
          std::ranges::count(kExactlyComposite, node.op_type) > 0) &&
         !has_lowering(node, notes);
}

void decompose_composites(const Model& model, Notes& notes) {
  constexpr int kRounds = 3;  // a decomposition may hold composite operators again
  Notes refusals;
  for (int round = 0; round < kRounds; ++round) {
    refusals.clear();  // those nodes are tried again
    std::vector<Node*> chosen;
    for_each_node(*model.graph, [&](Node& node) {
      if (should_decompose(node, notes)) chosen.push_back(&node);
    });
    for (Node* node : chosen) {
      const Place place = node->place();  // the node may not outlive the attempt
      try {
        opset::decompose_node(model, *node);
      } catch (const Error& error) {
        refusals.push_back(fmt::format("an operator was not decomposed: {}", error.at(place).what()));
      }
    }
  }
  notes.insert(notes.end(), refusals.begin(), refusals.end());
}

bool mentions_float16(const Graph& graph) {
  const auto is_narrow = [](const Value* value) {
    return value->initializer && is_half_width(value->initial_tensor().dtype());
  };
  const auto declares_narrow = [](const Port& port) { return is_half_width(port.declared.type.dtype); };
  return std::ranges::any_of(graph.initializers(), is_narrow) ||
         std::ranges::any_of(graph.inputs(), declares_narrow);
}

bool casts_to_float16(const Node& node) {
  const Attribute* to = node.is("Cast") ? node.attribute("to") : nullptr;
  return to && (to->ints == Ints{static_cast<int64_t>(DType::kFloat16)} ||
                to->ints == Ints{static_cast<int64_t>(DType::kBfloat16)});
}

bool needs_preparing(const Model& model) {
  bool found = !model.functions.empty() || mentions_float16(*model.graph);
  for_each_node(*model.graph, [&](const Node& node) {
    found = found || node.is("If") || node.is("CastLike") || is_composite(node) || casts_to_float16(node) ||
            node.op_type == "DequantizeLinear";
  });
  return found;
}

// A run may give different sizes to dimensions of one name, so no rewrite may assume that they are equal.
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

std::optional<Model> prepare(const Model& model, Notes& notes) {
  if (!needs_preparing(model)) return std::nullopt;
  const auto give_up = [&](std::string_view why) {
    notes = {fmt::format("the model runs without inlining, decomposing or widening float16: {}", why)};
    return std::nullopt;
  };
  try {
    Model copy = clone(model);
    forget_names_of_sizes(*copy.graph);
    inline_functions(copy);
    sort_nodes(*copy.graph);
    const std::vector<Problem> problems = infer_facts(copy);
    if (!problems.empty()) return give_up(problems.front().text());
    make_static_choices(copy, *copy.graph);
    widen_float16(copy, *copy.graph, notes);
    decompose_composites(copy, notes);
    keep_values_quantized(copy, *copy.graph);
    return copy;
  } catch (const Error& error) {
    return give_up(error.what());
  }
}

}  // namespace nnferry::engine
