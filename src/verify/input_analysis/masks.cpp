#include "verify/input_analysis/masks.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "ir/op_types.h"
#include "verify/input_analysis/thresholds.h"

namespace nnferry {
namespace {

// A score that is lowered by this much has no weight after a Softmax.
constexpr double kMaskingOffset = -1000;

bool mentions_mask(std::string_view name) { return lowercase(name).find("mask") != std::string::npos; }

bool is_mask_operand(const Use& use) {
  const Parameter* operand = use.node->schema != nullptr ? use.node->schema->input(use.position) : nullptr;
  return operand != nullptr && mentions_mask(operand->name);
}

bool is_added_to_scores(const InputUse& reading) {
  if (!reading.map.is_identity()) return false;
  if (is_mask_operand(reading.use)) return true;
  const Node& node = *reading.use.node;
  if (!is_any_of(node, {"Add", "Sum"}) || node.output() == nullptr) return false;
  return std::ranges::any_of(trace_input(*node.output()), [](const InputUse& later) {
    return is_any_of(*later.use.node, {"LogSoftmax", "Softmax"});
  });
}

bool is_additive(std::span<const InputUse> readings) {
  bool is_read = false;
  for (const InputUse& reading : readings) {
    if (reading.is_last && !is_added_to_scores(reading)) return false;
    is_read = is_read || reading.is_last;
  }
  return is_read;
}

// Whether the map leaves the scores alone at one of 0 and 1, and masks them at the other.
MaskKind kind_by_map(const AffineMap& map) {
  const auto [scale, offset] = map.channels.front();
  if (offset <= kMaskingOffset && scale + offset == 0) return MaskKind::kKeeps;
  return offset == 0 && scale <= kMaskingOffset ? MaskKind::kDrops : MaskKind::kNone;
}

bool is_read_as_flag(const Value& input, const InputUse& reading) {
  const Node& node = *reading.use.node;
  if (node.is("Cast")) return node.output() != nullptr && node.output()->fact.dtype == DType::kBool;
  if (is_mask_operand(reading.use)) return true;
  if (!is_integer(input.fact.dtype) || bit_width(input.fact.dtype) <= 8) return false;
  const std::vector<double> compared =
      node.is("Equal") ? thresholds_at(node, reading.use.position) : std::vector<double>{};
  if (compared.size() == 1) return compared.front() == 0 || compared.front() == 1;
  // Integers that multiply floats are probably a mask, as in mean pooling over the tokens that are not
  // padding.
  return node.is("Mul") && reading.is_last && is_float(reading.value->fact.dtype);
}

}  // namespace

Mask mask_of(const Value& input, std::span<const InputUse> readings) {
  const bool is_named = mentions_mask(input.name());
  if (is_float(input.fact.dtype) && is_additive(readings)) return {MaskKind::kAdded, is_named};
  for (const InputUse& reading : readings) {
    if (const MaskKind kind = kind_by_map(reading.map); kind != MaskKind::kNone) return {kind, true};
  }
  if (is_named) return {MaskKind::kKeeps, true};
  const auto is_flag = [&](const InputUse& reading) { return is_read_as_flag(input, reading); };
  const bool has_rows = input.fact.rank().value_or(0) > 1;
  return {has_rows && std::ranges::any_of(readings, is_flag) ? MaskKind::kKeeps : MaskKind::kNone};
}

}  // namespace nnferry
