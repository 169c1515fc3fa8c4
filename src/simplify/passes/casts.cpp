// Removes a lossless Cast before another Cast.
#include <optional>

#include "simplify/pass.h"

namespace nnferry::simplify {
namespace {

// The binary digits that a type holds exactly. Nothing for types with rules of their own for casting.
std::optional<int> digits_of(DType type) {
  switch (type) {
    case DType::kBool:
      return 1;
    case DType::kFloat16:
      return 11;
    case DType::kFloat:
      return 24;
    case DType::kDouble:
      return 53;
    default:
      if (!is_integer(type) || bit_width(type) < 8) return {};
      return bit_width(type) - (is_unsigned(type) ? 0 : 1);
  }
}

bool holds_all(DType from, DType to) {
  if (is_float(from) && !is_float(to)) return false;
  if (category_of(from) == Category::kSigned && is_unsigned(to)) return false;
  return digits_of(from) <= digits_of(to);
}

void merge_casts(Edit& edit) {
  const Node& node = edit.node();
  if (!node.is("Cast") && !node.is("CastLike")) return;
  const DType to = node.output() != nullptr ? node.output()->fact.dtype : DType::kUnknown;
  if (!digits_of(to)) return;
  if (node.is("CastLike")) {
    edit.replace_with({edit.op("Cast", {node.input(0)}, {{"to", static_cast<int64_t>(to)}})});
    return;
  }
  const Node* inner = producer_of(node.input(0), "Cast");
  if (inner == nullptr) return;
  Value* source = inner->input(0);
  const DType from = source->fact.dtype;
  const DType between = node.input(0)->fact.dtype;
  if (!digits_of(from) || !digits_of(between) || !holds_all(from, between)) return;
  // Out of range, an integer wraps and a float does not.
  if (is_integer(from) && is_float(between) && is_integer(to) && !holds_all(from, to)) return;
  edit.replace_with({from == to ? source : edit.op("Cast", {source}, node.attributes())});
}

}  // namespace

Pass casts_pass() {
  return {.name = "casts", .summary = "Merges a lossless Cast into the next Cast", .rule = merge_casts};
}

}  // namespace nnferry::simplify
