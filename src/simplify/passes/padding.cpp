// A Pad with zeros becomes the padding of the window operator after it.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "simplify/pass.h"
#include "simplify/passes/affine.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

// The Pad's amounts in the layout of Conv's `pads`. Nothing unless it only adds zeros, and only along spatial
// axes.
std::optional<Ints> spatial_zeros(const Node& pad) {
  const NodeOperands op(pad);
  if (op.version() < 2 || op.text("mode") != "constant") return std::nullopt;
  if (op.real(op.version() < 11 ? "value" : "constant_value", 0) != 0) return std::nullopt;
  const int64_t rank = op.rank(0);
  const Ints amounts = pad_amounts(op);
  if (rank < 3) return std::nullopt;
  Ints spatial;
  for (int64_t i = 0; i < 2 * rank; ++i) {
    const bool is_spatial = i % rank >= 2;
    if (amounts[i] < 0 || (amounts[i] > 0 && !is_spatial)) return std::nullopt;
    if (is_spatial) spatial.push_back(amounts[i]);
  }
  return spatial;
}

// Whether pooling over `x` padded with zeros equals pooling with `pads` as its own padding.
bool pools_alike(const Node& pool, const Value* x, const Ints& pads) {
  const NodeOperands op(pool);
  if (op.flag("ceil_mode") || !all_equal(op.integers("dilations"), 1) || pool.outputs().size() > 1)
    return false;
  // Runtimes refuse a window that could lie wholly in the padding.
  const Ints kernel = op.integers("kernel_shape");
  if (2 * kernel.size() != pads.size()) return false;
  for (size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] >= kernel[i % kernel.size()]) return false;
  }
  if (pool.is("AveragePool"))
    return op.version() >= 7 && (op.flag("count_include_pad") || all_equal(op.integers("pads"), 0));
  // Zeros do not change a maximum over Relu outputs, provided that each window holds one of those.
  const auto is_filled = [](const Dim& size) { return size.is_constant() && size != Dim(0); };
  return producer_of(x, "Relu") != nullptr &&
         std::ranges::all_of(part_of(Edit::shape(x), 2, Edit::rank(x)), is_filled);
}

void absorb_padding(Edit& e) {
  const Node& node = e.node();
  if (!is_any_of(node, {"Conv", "AveragePool", "MaxPool"})) return;
  const Node* pad = producer_of(node.input(0), "Pad");
  if (pad == nullptr || reads_dequantized(*pad)) return;
  const NodeOperands op(node);
  if (const std::string mode = op.text("auto_pad"); mode != "NOTSET" && (mode != "VALID" || op.has("pads")))
    return;
  std::optional<Ints> pads = spatial_zeros(*pad);
  const Ints own = op.integers("pads");
  if (!pads || own.size() > pads->size()) return;
  for (size_t i = 0; i < own.size(); ++i) (*pads)[i] = checked_add((*pads)[i], own[i]);
  if (!node.is("Conv") && !pools_alike(node, pad->input(0), *pads)) return;

  Attributes attributes = attributes_without(node, {"pads", "auto_pad", "count_include_pad"});
  attributes.emplace_back("pads", *pads);
  if (node.is("AveragePool")) attributes.emplace_back("count_include_pad", 1);
  Values inputs(node.inputs().begin(), node.inputs().end());
  inputs[0] = pad->input(0);
  e.replace_with({e.op(node.op_type, inputs, std::move(attributes))});
}

}  // namespace

Pass padding_pass() {
  return {.name = "padding",
          .summary = "Fuses zero padding into the convolution or pooling after it",
          .rule = absorb_padding};
}

}  // namespace nnferry::simplify
