// Operators that an exporter wrote out as arithmetic become one node again.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "rewrite/recognize/recognize.h"
#include "simplify/pass.h"
#include "simplify/passes/affine.h"
#include "simplify/simplify.h"

namespace nnferry::simplify {
namespace {

// Other types would be computed at another precision, or lack kernels.
bool fits(const Match& match) {
  if (match.input->fact.dtype != DType::kFloat) return false;
  return match.least_rank == 0 || match.input->fact.rank().value_or(0) >= match.least_rank;
}

Value* form_gelu(Edit& e) {
  const auto match = e.opset_has("Gelu") ? match_gelu(e.node(), stored_constant) : std::nullopt;
  if (!match || !fits(*match)) return nullptr;
  if (!match->approximates) return e.op("Gelu", {match->input});
  return e.op("Gelu", {match->input}, {{"approximate", std::string("tanh")}});
}

Value* form_hard_swish(Edit& e) {
  const std::optional<Match> match = match_hard_swish(e.node(), stored_constant);
  if (!match || !fits(*match)) return nullptr;
  Value* x = match->input;
  if (e.opset_has("HardSwish")) return e.op("HardSwish", {x});
  if (match->nodes.size() <= 2) return nullptr;
  return e.op("Mul", {x, e.op("HardSigmoid", {x}, {{"alpha", 1.0 / 6}, {"beta", 0.5}})});
}

// A scale or bias with exactly the normalized shape, which all runtimes accept. A missing scale is all ones.
Value* parameter(Edit& e, Value* stated, const Ints& sizes) {
  const Tensor tensor = stated != nullptr ? *stored_constant(stated) : Tensor::scalar(1.0F);
  if (stated != nullptr && tensor.shape() == sizes) return stated;
  const int64_t count = element_count(sizes);
  require(raw_size(DType::kFloat, count) <= e.max_growth(), "the parameter would be too large");
  if (tensor.size() == 1)
    return e.constant(Tensor::of(sizes, std::vector<float>(count, tensor.item<float>())));
  const bool ends_alike =
      std::mismatch(sizes.rbegin(), sizes.rend(), tensor.shape().rbegin(), tensor.shape().rend()).first ==
      sizes.rend();
  require(ends_alike && tensor.size() == count, "the parameter is broadcast");
  return e.constant(tensor.reshaped(sizes));
}

Value* form_normalization(Edit& e) {
  if (!e.opset_has("LayerNormalization")) return nullptr;
  const std::optional<NormalizationMatch> match = match_normalization(e.node(), stored_constant);
  if (!match || !fits(*match)) return nullptr;
  if (!match->centers && (match->bias != nullptr || !e.opset_has("RMSNormalization"))) return nullptr;
  Value* x = match->input;
  const int64_t rank = Edit::rank(x);
  const std::optional<int64_t> axis = match->first_axis(rank);
  if (!axis) return nullptr;
  const auto sizes = Fact::tensor(DType::kFloat, part_of(Edit::shape(x), *axis, rank)).sizes();
  if (!sizes || element_count(*sizes) == 0) return nullptr;
  Values inputs = {x, parameter(e, match->scale, *sizes)};
  if (match->bias != nullptr) inputs.push_back(parameter(e, match->bias, *sizes));
  return e.op(match->centers ? "LayerNormalization" : "RMSNormalization", inputs,
              {{"axis", *axis - rank}, {"epsilon", match->epsilon}});
}

bool form_operator(const Model& model, Node& node, const Options& options) {
  Edit e(model, node, options);
  try {
    for (const auto form : {form_normalization, form_gelu, form_hard_swish}) {
      if (Value* result = form(e)) {
        e.replace_with({result});
        return true;
      }
    }
  } catch (const Error&) {
    return false;
  }
  return false;
}

// From last to first, so that a normalization is found together with its scale and bias.
bool form_operators(const Model& model, Graph& graph, const Options& options) {
  std::vector<Node*> candidates;
  for (Node& node : graph.nodes()) {
    if (node.is("Add") || node.is("Mul") || node.is("Div")) candidates.push_back(&node);
  }
  bool changed = false;
  for (auto node = candidates.rbegin(); node != candidates.rend(); ++node) {
    if (!(*node)->erased()) changed |= form_operator(model, **node, options);
  }
  return changed;
}

}  // namespace

Pass formulas_pass() {
  return {.name = "formulas",
          .summary =
              "Fuses decomposed LayerNormalization, RMSNormalization, Gelu and HardSwish into one node each",
          .whole_graph = form_operators};
}

}  // namespace nnferry::simplify
