// A Pad with zeros becomes the padding of the window operator after it.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "simplify/affine.h"
#include "simplify/pass.h"

namespace nnferry::simplify {
namespace {

// As a window's `pads`. Nothing unless the node only adds zeros, and only along spatial axes.
std::optional<Ints> spatial_zeros(const Node& pad, int64_t rank) {
  const NodeOperands op(pad);
  if (op.version() < 2 || op.text("mode") != "constant") return std::nullopt;
  if (op.real(op.version() < 11 ? "value" : "constant_value", 0) != 0) return std::nullopt;
  const Ints axes = op.has("axes") ? normalize_axes(op.integers("axes"), rank) : iota(rank);
  const Ints pads = op.integers("pads");
  if (rank < 3 || pads.size() != 2 * axes.size()) return std::nullopt;
  Ints spatial(2 * (rank - 2));
  for (size_t i = 0; i < pads.size(); ++i) {
    const int64_t axis = axes[i % axes.size()];
    if (pads[i] == 0) continue;
    if (pads[i] < 0 || axis < 2) return std::nullopt;
    spatial[axis - 2 + (i < axes.size() ? 0 : rank - 2)] = pads[i];
  }
  return spatial;
}

bool all_equal(const Ints& values, int64_t wanted) {
  return std::ranges::all_of(values, [&](int64_t value) { return value == wanted; });
}

// Whether zeros around `x` count as the pooling's own padding would, if that became `pads`.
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
  // A zero never exceeds the result of a Relu, provided that the window holds one.
  const auto is_filled = [](const Dim& size) { return size.is_constant() && size != Dim(0); };
  return producer_of(x, "Relu") != nullptr &&
         std::ranges::all_of(part_of(Edit::shape(x), 2, Edit::rank(x)), is_filled);
}

void absorb_padding(Edit& e) {
  const Node& node = e.node();
  if (!node.is("Conv") && !node.is("AveragePool") && !node.is("MaxPool")) return;
  const Node* pad = producer_of(node.input(0), "Pad");
  if (pad == nullptr || reads_dequantized(*pad)) return;
  const NodeOperands op(node);
  if (const std::string mode = op.text("auto_pad"); mode != "NOTSET" && (mode != "VALID" || op.has("pads")))
    return;
  std::optional<Ints> pads = spatial_zeros(*pad, Edit::rank(node.input(0)));
  const Ints own = op.integers("pads");
  if (!pads || own.size() > pads->size()) return;
  for (size_t i = 0; i < own.size(); ++i) (*pads)[i] = checked_add((*pads)[i], own[i]);
  if (!node.is("Conv") && !pools_alike(node, pad->input(0), *pads)) return;

  Attributes attributes = node.attributes();
  std::erase_if(attributes, [](const Attribute& attribute) {
    return attribute.name == "pads" || attribute.name == "auto_pad" || attribute.name == "count_include_pad";
  });
  attributes.emplace_back("pads", *pads);
  if (node.is("AveragePool")) attributes.emplace_back("count_include_pad", 1);
  Values inputs(node.inputs().begin(), node.inputs().end());
  inputs[0] = pad->input(0);
  e.replace_with({e.op(node.op_type, inputs, std::move(attributes))});
}

}  // namespace

Pass padding_pass() {
  return {.name = "padding",
          .summary = "Merges a Pad with zeros into the convolution or pooling after it",
          .rule = absorb_padding};
}

}  // namespace nnferry::simplify
