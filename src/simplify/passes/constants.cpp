#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "analysis/data_rules.h"
#include "ir/traversal.h"
#include "ops/traits/query.h"
#include "simplify/constant_folding.h"
#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

bool is_constant(const Value* value) { return value == nullptr || value->fact.constant.has_value(); }

// A constant fact is not enough: inference also evaluates nodes that must stay, such as a small
// DequantizeLinear.
bool is_stored(const Value* value) {
  if (const Node* copy = producer_of(value, "Identity")) value = copy->input(0);
  return is_constant(value) && (value->has_initializer() || producer_of(value, "Constant") != nullptr);
}

// The elements are not touched, unless they are strings.
int64_t stored_bytes(const Fact& fact) {
  if (fact.kind != Kind::kTensor || !fact.sizes()) throw NotKnown{};
  if (fact.dtype != DType::kString) return raw_size(fact.dtype, element_count(*fact.sizes()));
  if (!fact.constant) throw NotKnown{};
  int64_t bytes = 0;
  for (const std::string& text : fact.constant->strings()) bytes += std::ssize(text) + 2;
  return bytes;
}

int64_t freed_bytes(const Node& node) {
  if (node.is("Constant") && node.attribute("sparse_value") == nullptr)
    return stored_bytes(node.output()->fact);
  int64_t bytes = 0;
  for (const Value* input : std::set<const Value*>(node.inputs().begin(), node.inputs().end())) {
    if (input == nullptr || !input->initializer || input->is_input() || input->is_output()) continue;
    if (std::ranges::all_of(input->uses(), [&](const Use& use) { return use.node == &node; }))
      bytes += stored_bytes(input->fact);
  }
  return bytes;
}

bool fits_in_file(const Edit& edit) {
  Dim growth = -freed_bytes(edit.node());
  for (const Value* output : edit.node().outputs()) {
    if (output == nullptr) continue;
    if (!version_violation(output->fact.dtype, edit.model().ir_version).empty()) return false;
    growth += stored_bytes(output->fact);
  }
  return growth.constant().value_or(INT64_MAX) <= edit.max_growth();
}

bool has_known_outputs(const Node& node) { return std::ranges::all_of(node.outputs(), is_constant); }

bool is_foldable(const Node& node) {
  if (!is_foldable_operator(node) || node.outputs().empty()) return false;
  // A graph output must be produced by a node.
  const bool only_holds = node.is("Constant") || node.is("Identity");
  if (only_holds && (node.output() == nullptr || node.output()->is_output())) return false;
  const Values dependencies = dependencies_of(node);
  // A copy would double the weight.
  if (std::ranges::all_of(dependencies, is_stored)) return !node.is("Identity");
  const bool follows_from_shapes =
      has_class(node, OpClass::kReadsOnlyShape) || !std::ranges::all_of(dependencies, is_constant);
  return follows_from_shapes && node.subgraphs().empty() && has_known_outputs(node);
}

void fold(Edit& edit) {
  const Node& node = edit.node();
  if (may_refer_by_name(edit.model())) return;  // a gradient may be taken with respect to a weight
  if (!is_foldable(node) || !fits_in_file(edit)) return;

  const std::vector<Datum> results =
      has_known_outputs(node) ? std::vector<Datum>{} : evaluate_constant_node(node);
  Values weights(node.outputs().size());
  std::vector<std::string> names(weights.size());
  for (size_t position = 0; position < weights.size(); ++position) {
    const Value* output = node.output(position);
    if (output == nullptr || !output->is_used()) continue;
    const Tensor& contents = results.empty() ? *output->fact.constant : results[position].tensor();
    weights[position] = edit.constant(contents, output->name() + "_folded");
    if (!output->is_output()) names[position] = output->name();
  }
  edit.replace_with(weights);
  for (size_t position = 0; position < weights.size(); ++position) {
    if (!names[position].empty()) weights[position]->rename(names[position]);
  }
}

}  // namespace

Pass constants_pass() {
  return {.name = "constants",
          .summary = "Folds everything that depends only on weights and fixed dimensions",
          .rule = fold};
}

}  // namespace nnferry::simplify
