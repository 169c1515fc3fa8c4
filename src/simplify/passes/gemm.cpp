// Fuses a matrix product with the Add after it and the Transposes before it into one Gemm.

#include <utility>

#include "simplify/pass.h"
#include "simplify/passes/affine.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

bool can_be_gemm(const Edit& e, const Node& node) {
  if (!is_any_of(node, {"MatMul", "Gemm"})) return false;
  const DType dtype = Edit::dtype(node.input(0));
  // Gemm scales by floats, so it need not be exact on integers.
  return is_float(dtype) && e.runtime_has("Gemm", dtype) && Edit::rank(node.input(0)) == 2 &&
         Edit::rank(node.input(1)) == 2 && !reads_dequantized(node);
}

bool broadcasts_to(const Value* addend, const Value* product) {
  if (Edit::rank(addend) > 2) return false;
  for (int64_t axis = -Edit::rank(addend); axis < 0; ++axis) {
    const Dim size = Edit::dim(addend, axis);
    if (size != Dim(1) && size != Edit::dim(product, axis)) return false;
  }
  return true;
}

void absorb_addend(Edit& e) {
  for (const size_t side : {0, 1}) {
    const Value* product = e.node().input(side);
    Value* addend = e.node().input(1 - side);
    const Node* node = sole_producer_of(product, "MatMul");
    if (node == nullptr) node = sole_producer_of(product, "Gemm");
    if (node == nullptr || node->input(2) != nullptr || !can_be_gemm(e, *node)) continue;
    if (!broadcasts_to(addend, product)) continue;
    e.replace_with(
        {e.op("Gemm", {node->input(0), node->input(1), addend}, attributes_without(*node, {"beta"}))});
    return;
  }
}

void absorb_transpose(Edit& e) {
  const Node& node = e.node();
  if (node.is("MatMul") && e.opset() < 11) return;  // Gemm would need an addend
  for (const size_t side : {0, 1}) {
    const Node* transpose = producer_of(node.input(side), "Transpose");
    if (transpose == nullptr || reads_dequantized(*transpose)) continue;
    if (NodeOperands(*transpose).integers("perm") == Ints{0, 1}) continue;
    const char* flag = side == 0 ? "transA" : "transB";
    Attributes attributes = attributes_without(node, {flag});
    if (!NodeOperands(node).flag(flag)) attributes.emplace_back(flag, 1);
    Values inputs(node.inputs().begin(), node.inputs().end());
    inputs[side] = transpose->input(0);
    e.replace_with({e.op("Gemm", inputs, std::move(attributes))});
    return;
  }
}

void form_gemm(Edit& e) {
  if (e.opset() < 7) return;
  if (e.node().is("Add")) return absorb_addend(e);
  if (can_be_gemm(e, e.node())) absorb_transpose(e);
}

}  // namespace

Pass gemm_pass() {
  return {.name = "gemm",
          .summary = "Fuses a MatMul of matrices with its Add and Transposes into a Gemm",
          .rule = form_gemm};
}

}  // namespace nnferry::simplify
