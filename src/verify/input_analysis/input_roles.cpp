#include "verify/input_analysis/input_roles.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/graph.h"
#include "ir/op_types.h"
#include "ops/ml/map_keys.h"
#include "ops/traits/query.h"
#include "verify/input_analysis/masks.h"
#include "verify/input_analysis/node_constants.h"
#include "verify/input_analysis/thresholds.h"

namespace nnferry {
namespace {

constexpr size_t kMaxChannelsWithBoundaries = 8;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

Ints sizes_of(const Value* value) { return value != nullptr ? value->fact.sizes().value_or(Ints{}) : Ints{}; }

std::optional<int64_t> size_along(const Value* value, int64_t axis) {
  const std::optional<Dim> dim = dim_along(value, axis);
  return dim ? dim->constant() : std::nullopt;
}

// The size of the axis that the operand indexes or measures.
std::optional<int64_t> indexed_size(const Node& node, std::string_view operand) {
  const std::string& op = node.op_type;
  const Value* data = node.input(0);
  if (operand == "indices" && is_any_of(node, {"Gather", "GatherElements", "Scatter", "ScatterElements"}))
    return size_along(data, integer_attribute(node, "axis", 0));
  if (operand == "indices" && is_any_of(node, {"GatherND", "ScatterND"}) && !sizes_of(data).empty())
    return std::ranges::min(sizes_of(data));
  if (op == "GatherBlockQuantized" && operand == "indices")
    return size_along(data, integer_attribute(node, "gather_axis", 0));
  if (op.ends_with("EmbedLayerNormalization") && operand == "input_ids") return size_along(node.input(2), 0);
  if (op.ends_with("EmbedLayerNormalization") && operand == "segment_ids")
    return size_along(node.input(4), 0);
  if (op.ends_with("RotaryEmbedding") && operand == "position_ids") return size_along(node.input(2), 0);
  if (op == "ReverseSequence" && operand == "sequence_lens")
    return size_along(data, integer_attribute(node, "time_axis", 0));
  if (operand == "sequence_lens") return size_along(data, integer_attribute(node, "layout", 0));
  if (operand == "batch_indices") return size_along(data, 0);
  if (operand == "target" || operand == "labels") return size_along(data, 1);
  if (operand == "K") return size_along(data, integer_attribute(node, "axis", -1));
  if (operand == "nonpad_kv_seqlen") return size_along(node.input(1), -2);
  return std::nullopt;
}

// Valid values for an operand of `count` elements that configures the node, such as its axes. Empty for a
// data operand.
std::vector<double> setting_for(const Node& node, std::string_view operand, int64_t count) {
  if (count < 1 || count > 2 * kMaxRank) return {};
  const Ints data = sizes_of(node.input(0));
  const Ints last_axes = iota(count, std::max<int64_t>(std::ssize(data) - count, 0));
  std::vector<double> values(count, 1);
  if (operand == "axes" && node.is("Squeeze")) {
    values.clear();
    for (size_t axis = 0; axis < data.size(); ++axis) {
      if (data[axis] == 1) values.push_back(static_cast<double>(axis));
    }
  } else if (operand == "axes" || operand == "axis") {
    values.assign(last_axes.begin(), last_axes.end());
  } else if (operand == "shape" && node.is("Reshape")) {
    values.back() = -1;
  } else if (operand == "split" && (node.is("Split") || node.is("SplitToSequence"))) {
    const int64_t whole = size_along(node.input(0), integer_attribute(node, "axis", 0)).value_or(count);
    const int64_t part = whole / count;
    values.assign(count, static_cast<double>(part));
    values.back() += static_cast<double>(whole % count);
  } else if (operand == "size" && node.is("AffineGrid") && !data.empty()) {
    const Ints image = iota(count);
    values.assign(image.begin(), image.end());
    values.front() = static_cast<double>(data.front());
  } else if (operand == "scales" || operand == "sizes") {
    for (int64_t i = 0; i < count; ++i) {
      const bool is_size = operand == "sizes" && i < std::ssize(data);
      values[i] = (is_size ? static_cast<double>(data[i]) : 1) * (i >= count - 2 ? 2 : 1);
    }
  } else if (is_among(operand, {"ends", "repeats", "depth", "M", "limit"}) || node.is("ConstantOfShape")) {
    values.assign(count, 3);
  } else if (!is_among(operand, {"starts", "steps", "delta", "shape", "pads"})) {
    values.clear();
  }
  return values;
}

// The number of positions that the operand is compared with, as in `arange(n) < lengths`.
std::optional<int64_t> compared_positions(const InputUse& reading) {
  const Node& node = *reading.use.node;
  if (!has_class(node, OpClass::kComparison) || !is_integer(reading.value->fact.dtype)) return std::nullopt;
  const Ints positions = sizes_of(node.input(1 - reading.use.position));
  const Ints lengths = sizes_of(reading.value);
  const bool is_broadcast =
      !positions.empty() && positions.back() > 1 && (lengths.empty() || lengths.back() == 1);
  return is_broadcast && !node.is("Equal") ? std::optional(positions.back()) : std::nullopt;
}

void limit_range(int64_t first, int64_t count, InputRole& role) {
  role.first = std::max(role.first, first);
  role.end = std::min(role.end.value_or(INT64_MAX), first + count);
}

void add_demands(const InputUse& reading, InputRole& role) {
  const Node& node = *reading.use.node;
  const Parameter* parameter = node.schema != nullptr ? node.schema->input(reading.use.position) : nullptr;
  const auto [scale, offset] = reading.map.channels.front();
  const bool is_shifted_at_most =
      reading.map.channels.size() == 1 && scale == 1 && std::abs(offset) < INT32_MAX;
  if (parameter == nullptr || !is_shifted_at_most) return;
  const std::string& operand = parameter->name;
  if (const std::optional<int64_t> size = indexed_size(node, operand)) {
    role.is_guarded = (role.is_guarded || !role.end) && reading.is_clipped;
    const bool is_count = is_among(operand, {"sequence_lens", "K", "nonpad_kv_seqlen"});
    role.is_length = role.is_length || (is_count && operand != "K");
    role.from_back =
        (role.from_back || !role.end) && operand == "indices" && node.schema->version >= 11 && offset == 0;
    limit_range((is_count ? 1 : 0) - static_cast<int64_t>(offset), *size, role);
  }
  if (offset != 0 || reading.is_clipped) return;
  if (role.exact.empty()) role.exact = setting_for(node, operand, element_count(sizes_of(reading.value)));
  role.positive =
      role.positive || operand.ends_with("_scale") || is_among(operand, {"var", "input_var", "ratio"});
}

Boundary boundary_at(double threshold, const AffineMap::Channel& channel) {
  const double value = channel.invert(threshold);
  if (channel.offset == 0 && std::exp2(std::ilogb(channel.scale)) == std::abs(channel.scale))
    return {value, true};
  // Real inputs do hit a round number, such as 127.5 ahead of a division by 255.
  const double round = std::round(value * 4) / 4;
  const bool is_round = std::abs(value - round) <= 1e-12 * std::abs(value);
  return {is_round ? round : value, is_round};
}

// Adds inputs at which rounding modes differ: some integers and halves.
void add_ties(const InputUse& reading, InputRole& role) {
  const Node& node = *reading.use.node;
  const bool quantizes = node.is("QuantizeLinear") && reading.use.position == 0;
  const std::vector<double> steps = quantizes ? constant_numbers(node.input(1), 1) : std::vector<double>{1};
  if (steps.empty() || !std::isnormal(steps.front()) ||
      !(quantizes || has_class(node, OpClass::kRoundsToInteger)))
    return;
  const auto [scale, offset] = reading.map.channels.front();
  for (const double tie : {-1.5, -1.0, -0.5, 0.5, 1.0, 1.5, 2.5})
    role.boundaries.push_back(boundary_at(tie, {scale / steps.front(), offset / steps.front()}));
}

// Where the node wraps around: at a divisor, or past the range of a narrow integer type.
std::optional<double> period_of(const InputUse& reading) {
  const Node& node = *reading.use.node;
  const DType from = reading.value->fact.dtype;
  if (node.is("Cast") && is_integer(from) && node.output() != nullptr) {
    const DType to = node.output()->fact.dtype;
    if (is_integer(to) && bit_width(to) <= 16 && bit_width(to) < bit_width(from))
      return std::exp2(bit_width(to) - (is_unsigned(to) ? 0 : 1));
  }
  if (!node.is("Mod") && !(node.is("Div") && is_integer(from))) return std::nullopt;
  const std::vector<double> divisors = constant_numbers(node.input(1), 1);
  return !divisors.empty() && std::abs(divisors.front()) < INT32_MAX ? std::optional(divisors.front())
                                                                     : std::nullopt;
}

void add_boundaries(const InputUse& reading, InputRole& role) {
  const Node& node = *reading.use.node;
  const size_t channels = std::min(reading.map.channels.size(), kMaxChannelsWithBoundaries);
  std::vector<double> thresholds = thresholds_at(node, reading.use.position);
  if (const std::optional<double> period = period_of(reading)) thresholds.push_back(*period);
  for (const double threshold : thresholds) {
    for (const AffineMap::Channel& channel : std::span(reading.map.channels).first(channels)) {
      role.boundaries.push_back(boundary_at(threshold, channel));
      if (reading.is_mirrored) role.boundaries.push_back(boundary_at(-threshold, channel));
    }
  }
  for (const auto [feature, threshold] : splits_of(node)) {
    const std::vector<AffineMap::Channel>& maps = reading.map.channels;
    role.boundaries.emplace_back(boundary_at(threshold, maps[feature % maps.size()])).column = feature;
  }
  using Limits = std::numeric_limits<double>;
  if (node.is("IsNaN") || node.op_type == "Imputer") role.non_finite.push_back(Limits::quiet_NaN());
  if (node.is("IsInf"))
    role.non_finite.insert(role.non_finite.end(), {Limits::infinity(), -Limits::infinity()});
  for (const char* name : {"cats_strings", "keys_strings", "pool_strings", "stopwords"}) {
    if (const Attribute* known = node.attribute(name))
      role.words.insert(role.words.end(), known->strings.begin(), known->strings.end());
  }
}

// Whether normally distributed inputs would be far from normally distributed after it.
bool changes_range(const AffineMap& map) {
  return std::ranges::any_of(map.channels, [](const AffineMap::Channel& channel) {
    return std::abs(channel.scale) < 0.25 || std::abs(channel.scale) > 8 || std::abs(channel.offset) > 3;
  });
}

void add_hints(std::span<const InputUse> readings, InputRole& role) {
  for (const InputUse& reading : readings) {
    add_boundaries(reading, role);
    add_ties(reading, role);
    if (!role.scaling && reading.is_last && is_float(reading.value->fact.dtype) && changes_range(reading.map))
      role.scaling = reading.map;
  }
}

}  // namespace

InputRole role_of(const Value& input, const Value* counterpart) {
  InputRole role;
  const std::vector<InputUse> readings = trace_input(input);
  for (const InputUse& reading : readings) add_demands(reading, role);
  for (const InputUse& reading : readings) {
    const std::optional<int64_t> positions = compared_positions(reading);
    if (!positions || role.end) continue;
    limit_range(1, *positions, role);
    role.is_length = true;
  }
  for (const Use& use : input.uses()) {
    if (!role.keys) role.keys = keys_looked_up(*use.node);
  }
  add_hints(readings, role);
  role.mask = mask_of(input, readings);
  if (counterpart != nullptr) {
    const std::vector<InputUse> others = trace_input(*counterpart);
    add_hints(others, role);
    if (role.mask.kind == MaskKind::kNone) role.mask = mask_of(*counterpart, others);
  }
  if (role.end && (!role.mask.is_certain || *role.end > 2)) role.mask = {};
  if (role.end || role.mask.kind != MaskKind::kNone) role.scaling.reset();
  std::sort(role.boundaries.begin(), role.boundaries.end());
  role.boundaries.erase(std::unique(role.boundaries.begin(), role.boundaries.end()), role.boundaries.end());
  return role;
}

}  // namespace nnferry
