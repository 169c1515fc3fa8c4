#include "verify/input_analysis/input_flow.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_set>

#include "ir/graph.h"
#include "ir/op_types.h"
#include "ops/traits/query.h"
#include "verify/input_analysis/node_constants.h"

namespace nnferry {
namespace {

constexpr int64_t kMostChannels = 4096;

// The map that `numbers` give, one channel from each. Absent if there are none.
template <class MakeChannel>
std::optional<AffineMap> map_from(const std::vector<double>& numbers, int64_t axis,
                                  MakeChannel make_channel) {
  if (numbers.empty()) return std::nullopt;
  AffineMap map = {{}, axis};
  for (const double number : numbers) map.channels.push_back(make_channel(number));
  return map;
}

AffineMap::Channel adding(double number) { return {1, number}; }
AffineMap::Channel subtracting(double number) { return {1, -number}; }
AffineMap::Channel subtracting_from(double number) { return {-1, number}; }
AffineMap::Channel multiplying(double number) { return {number, 0}; }
AffineMap::Channel dividing(double number) { return {1 / number, 0}; }

// Absent where the channels do not fit each other, or the result cannot be inverted.
std::optional<AffineMap> chain(const std::optional<AffineMap>& first,
                               const std::optional<AffineMap>& second) {
  if (!first || !second) return std::nullopt;
  const size_t before = first->channels.size();
  const size_t after = second->channels.size();
  if (before > 1 && after > 1 && before != after) return std::nullopt;
  AffineMap both = {{}, before > 1 ? first->axis : second->axis};
  for (size_t i = 0; i < std::max(before, after); ++i) {
    const AffineMap::Channel& inner = first->channels[i % before];
    const AffineMap::Channel& outer = second->channels[i % after];
    const double scale = outer.scale * inner.scale;
    const double offset = outer.scale * inner.offset + outer.offset;
    if (!std::isnormal(scale) || !std::isfinite(offset)) return std::nullopt;
    both.channels.push_back({scale, offset});
  }
  return both;
}

std::optional<AffineMap> arithmetic_step(const Use& use) {
  const Node& node = *use.node;
  const Value* other = node.input(1 - use.position);
  const std::vector<double> numbers = constant_numbers(other, kMostChannels);
  if (numbers.empty()) return std::nullopt;
  const Ints& shape = other->fact.constant->shape();
  const auto last_long = std::find_if(shape.rbegin(), shape.rend(), [](int64_t size) { return size > 1; });
  const int64_t axis = -1 - (last_long - shape.rbegin());
  if (node.is("Add")) return map_from(numbers, axis, adding);
  if (node.is("Mul")) return map_from(numbers, axis, multiplying);
  if (node.is("Sub")) return map_from(numbers, axis, use.position == 0 ? subtracting : subtracting_from);
  if (use.position == 0 && is_float(other->fact.dtype)) return map_from(numbers, axis, dividing);
  return std::nullopt;
}

// BatchNormalization's mean and variance reveal the range of its input. Its scale and bias do not, so they
// are ignored.
std::optional<AffineMap> normalization_step(const Node& node) {
  const int64_t axis = 1 - node.input(0)->fact.rank().value_or(2);
  const auto by_deviation = [](double variance) { return dividing(std::sqrt(variance)); };
  return chain(map_from(constant_numbers(node.input(3), kMostChannels), axis, subtracting),
               map_from(constant_numbers(node.input(4), kMostChannels), axis, by_deviation));
}

std::optional<AffineMap> affine_step(const Use& use) {
  const Node& node = *use.node;
  if (is_any_of(node, {"Add", "Div", "Mul", "Sub"})) return arithmetic_step(use);
  if (node.is("Neg")) return AffineMap{{{-1, 0}}};
  if (node.op_type != "Scaler") return std::nullopt;
  return chain(map_from(attribute_numbers(node, "offset"), -1, subtracting),
               map_from(attribute_numbers(node, "scale"), -1, multiplying));
}

bool only_moves(const Use& use) {
  if (use.node->is("Concat")) return true;
  return use.position == 0 &&
         (has_class(*use.node, OpClass::kRearranges) || has_class(*use.node, OpClass::kGather) ||
          has_class(*use.node, OpClass::kCast) || is_any_of(*use.node, {"Pad", "Resize"}));
}

bool replaces_some(const Use& use) {
  return is_any_of(*use.node, {"Abs", "Clip", "Max", "Min", "Relu"}) ||
         (use.node->is("Where") && use.position > 0);
}

// Where a Loop or a Scan hands the operand to its body.
const Value* body_input(const Use& use) {
  const Node& node = *use.node;
  if (!is_any_of(node, {"Loop", "Scan"}) || (node.is("Loop") && use.position < 2)) return nullptr;
  const std::vector<Graph*> bodies = node.subgraphs();
  const bool fits = bodies.size() == 1 && bodies.front()->inputs().size() == node.inputs().size();
  return fits ? bodies.front()->input(use.position) : nullptr;
}

bool is_result(const Value* value) {
  return value != nullptr && value->is_output() && value->graph().owner() == nullptr;
}

class InputTracer {
 public:
  std::vector<InputUse> run(const Value& input) {
    follow(&input, {});
    while (!pending_.empty()) {
      const InputUse arrived = std::move(pending_.back());
      pending_.pop_back();
      for (const Use& use : arrived.value->uses()) read(arrived, use);
      leave_branch(arrived);
    }
    return std::move(readings_);
  }

 private:
  void follow(const Value* value, InputUse reading) {
    if (value == nullptr || !seen_.insert(value).second) return;
    reading.value = value;
    pending_.push_back(std::move(reading));
  }

  void read(InputUse reading, const Use& use) {
    const Node& node = *use.node;
    if (has_class(node, OpClass::kReadsOnlyShape)) return;
    reading.use = use;
    InputUse next = reading;
    if (std::optional<AffineMap> map = chain(reading.map, affine_step(use))) {
      if (!reading.is_mirrored) next.map = *std::move(map);
      reading.is_last = reading.is_mirrored;
    } else if (replaces_some(use)) {
      next.is_clipped = true;
      next.is_mirrored = reading.is_mirrored || node.is("Abs");
    } else if (const Value* inner = body_input(use)) {
      return follow(inner, next);
    } else {
      reading.is_last = !only_moves(use);
    }
    if (node.is("BatchNormalization") && use.position == 0)
      reading.map = chain(reading.map, normalization_step(node)).value_or(reading.map);
    if (!reading.is_last) {
      for (const Value* output : node.outputs()) follow(output, next);
    }
    if (!reading.is_last && !replaces_some(use) && is_result(node.output())) {
      next.is_last = true;
      readings_.push_back(std::move(next));
    }
    readings_.push_back(std::move(reading));
  }

  void leave_branch(const InputUse& reading) {
    const Graph& graph = reading.value->graph();
    if (graph.owner() == nullptr || !graph.owner()->is("If")) return;
    for (size_t position = 0; position < graph.outputs().size(); ++position) {
      if (graph.output(position) == reading.value) follow(graph.owner()->output(position), reading);
    }
  }

  std::vector<InputUse> pending_;
  std::vector<InputUse> readings_;
  std::unordered_set<const Value*> seen_;
};

}  // namespace

bool AffineMap::is_identity() const {
  return std::ranges::all_of(channels,
                             [](const Channel& each) { return each.scale == 1 && each.offset == 0; });
}

std::vector<InputUse> trace_input(const Value& input) { return InputTracer().run(input); }

}  // namespace nnferry
