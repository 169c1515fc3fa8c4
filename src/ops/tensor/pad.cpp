#include <algorithm>

#include "ops/core/operator.h"
#include "ops/core/symbolic_elements.h"
#include "ops/tensor/index_map.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

enum class PadMode { kConstant, kReflect, kEdge, kWrap };

// What is added at the two ends of an axis. A negative amount crops, and does so before any padding.
struct Margins {
  Dim before = 0;
  Dim after = 0;

  Dim kept_of(const Dim& size) const { return max(size + min(before, 0) + min(after, 0), 0); }
};

// The index in [0, size) whose element appears at `index`, which may lie outside.
int64_t source_index(PadMode mode, int64_t index, int64_t size) {
  if (mode == PadMode::kEdge || size == 1) return std::clamp<int64_t>(index, 0, size - 1);
  const int64_t period = mode == PadMode::kWrap ? size : 2 * (size - 1);
  const int64_t phase = index - floor_div(index, period) * period;
  return phase < size ? phase : period - phase;
}

std::vector<Margins> margins_of(const Operands& op) {
  const std::vector<Dim> pads = op.dims(op.version() == 1 ? "paddings" : "pads");
  const Ints axes = op.has("axes") ? normalize_axes(op.integers("axes"), op.rank(0)) : iota(op.rank(0));
  require(pads.size() == 2 * axes.size(), "there are {} pads, but {} axes need {}", pads.size(), axes.size(),
          2 * axes.size());
  std::vector<Margins> margins(op.rank(0));
  for (size_t i = 0; i < axes.size(); ++i) margins[axes[i]] = {pads[i], pads[axes.size() + i]};
  return margins;
}

struct Pad {
  PadMode mode;
  std::optional<std::vector<Margins>> margins;  // absent if the axes are only known at run time
  std::optional<Tensor> value;

  static Pad read(const Operands& op) {
    Pad pad = {op.choice<PadMode>("mode", {"constant", "reflect", "edge", "wrap"})};
    require(pad.mode != PadMode::kWrap || op.version() >= 19, "mode 'wrap' needs version 19");
    if (!op.run_time("axes") && (!op.has_input(1) || op.input(1).sizes())) pad.margins = margins_of(op);
    const std::string_view value_name = op.version() < 11 ? "value" : "constant_value";
    if (pad.mode == PadMode::kConstant && !op.run_time(value_name)) pad.value = op.tensor(value_name);
    return pad;
  }

  void infer(Infer& c) const {
    if (value && value->size() != 1) fail("the constant must be a single value, not {}", value->type_text());
    if (!margins) return c.set_shape(0, unknown_shape(c.rank(0)));
    Shape shape = c.shape(0);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const Margins& margin = (*margins)[axis];
      const Dim padded = as_size(shape[axis] + margin.before + margin.after);
      if (mode != PadMode::kConstant && margin.kept_of(shape[axis]) == 0 && less(0, padded) == Truth::kYes) {
        fail("axis {} has no element to repeat; only mode 'constant' can pad it", axis);
      }
      shape[axis] = padded;
    }
    c.set_shape(0, std::move(shape));
  }

  void eval(Eval& c) const {
    const Ints shape = c.output_shape(0);
    Tensor result = c.input(0);
    if (element_count(shape) == 0) return c.set(0, Tensor::zeros(result.dtype(), shape));
    for (int64_t axis = 0; axis < result.rank(); ++axis) {
      const int64_t before = (*margins)[axis].before.constant().value();
      if (before == 0 && shape[axis] == result.dim(axis)) continue;
      const int64_t kept = (*margins)[axis].kept_of(result.dim(axis)).constant().value();
      const Tensor cropped = narrow(result, axis, kept > 0 && before < 0 ? -before : 0, kept);
      result = extend(cropped, axis, std::clamp<int64_t>(before, 0, shape[axis]), shape[axis]);
    }
    c.set(0, result);
  }

  Tensor extend(const Tensor& input, int64_t axis, int64_t before, int64_t length) const {
    if (mode == PadMode::kConstant) {
      const Tensor parts[] = {filler(input, axis, before), input,
                              filler(input, axis, length - before - input.dim(axis))};
      return concatenate(parts, axis);
    }
    Ints indices = iota(length, -before);
    for (int64_t& index : indices) index = source_index(mode, index, input.dim(axis));
    return take_along(input, axis, indices);
  }

  Tensor filler(const Tensor& input, int64_t axis, int64_t length) const {
    Ints shape = input.shape();
    shape[axis] = length;
    if (!value) return Tensor::zeros(input.dtype(), shape);
    return broadcast_to(value->cast(input.dtype()).reshaped({}), shape);
  }
};

AxisMap pad_axes(const AxisQuery& query) {
  if (query.position != 0) return {};
  const std::optional<int64_t> entry = entry_of_axis(query);
  const std::vector<Dim> pads = query.op.dims(query.op.version() < 2 ? "paddings" : "pads");
  if (!entry) return same_axis(query);
  const int64_t count = std::ssize(pads) / 2;
  if (*entry >= count || pads[*entry] != 0 || pads[count + *entry] != 0) combines_elements();
  return same_axis(query);
}

constexpr Operator kPadOperators[] = {
    define<Pad::read>("Pad", {.moved_inputs = 0b101}, pad_axes),
};

}  // namespace

IndexMap pad_index_map(const Operands& op, const Ints& shape) {
  const Pad pad = Pad::read(op);
  IndexMap map = {std::vector<Ints>(shape.size()), pad.value};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Margins& margin = pad.margins.value()[axis];
    if (margin.before == 0 && margin.after == 0) continue;
    const int64_t before = margin.before.constant().value();
    const int64_t kept = margin.kept_of(op.shape(0)[axis]).constant().value();
    map.indices[axis] = iota(shape[axis], -std::clamp<int64_t>(before, 0, shape[axis]));
    for (int64_t& index : map.indices[axis]) {
      if (pad.mode != PadMode::kConstant) index = source_index(pad.mode, index, kept);
      index = index >= 0 && index < kept ? index - std::min<int64_t>(before, 0) : IndexMap::kFiller;
    }
  }
  return map;
}

Operators pad_operators() { return kPadOperators; }

}  // namespace nnferry
