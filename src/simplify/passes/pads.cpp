#include <optional>
#include <string>

#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

Tensor filling_of(const Operands& pad) {
  const std::optional<Tensor> stated = pad.tensor(pad.version() < 11 ? "value" : "constant_value");
  return stated ? stated->reshaped({}) : Tensor::zeros(pad.dtype(0), {});
}

void merge_pads(Edit& edit) {
  const Node* inner = edit.node().is("Pad") ? sole_producer_of(edit.node().input(0), "Pad") : nullptr;
  if (inner == nullptr || edit.node().input(0)->fact.dtype == DType::kUnknown) return;
  const NodeOperands first(*inner);
  const NodeOperands second(edit.node());
  const std::string mode = second.text("mode");
  if (first.text("mode") != mode || (mode != "constant" && mode != "edge")) return;
  if (!identical(filling_of(first), filling_of(second))) return;

  Ints amounts = pad_amounts(first);
  const Ints added = pad_amounts(second);
  if (amounts.size() != added.size()) return;
  for (size_t i = 0; i < amounts.size(); ++i) {
    if (amounts[i] < 0 || added[i] < 0) return;
    amounts[i] = checked_add(amounts[i], added[i]);
  }
  Edit::Named operands = {{"pads", Tensor::vector(amounts)}};
  if (second.has("constant_value")) operands.emplace_back("constant_value", filling_of(second));
  edit.replace_with({edit.op_with_operands("Pad", inner->input(0), operands, edit.node().attributes())});
}

}  // namespace

Pass pads_pass() { return {.name = "pads", .summary = "Merges consecutive Pads", .rule = merge_pads}; }

}  // namespace nnferry::simplify
