#include <optional>
#include <string>

#include "simplify/pass.h"

namespace nnferry::simplify {
namespace {

// For every axis: all the beginnings, then all the ends.
Ints amounts_of(const Operands& pad) {
  const int64_t rank = pad.rank(0);
  const Ints stated = pad.integers("pads");
  const Ints axes = pad.has("axes") ? normalize_axes(pad.integers("axes"), rank) : iota(rank);
  require(stated.size() == 2 * axes.size(), "each axis needs two amounts");
  Ints amounts(2 * rank);
  for (size_t i = 0; i < axes.size(); ++i) {
    amounts[axes[i]] = stated[i];
    amounts[rank + axes[i]] = stated[axes.size() + i];
  }
  return amounts;
}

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

  Ints amounts = amounts_of(first);
  const Ints added = amounts_of(second);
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

Pass pads_pass() { return {.name = "pads", .summary = "Merges Pad after Pad", .rule = merge_pads}; }

}  // namespace nnferry::simplify
