#include "compiler/plan/loops.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/text.h"
#include "runtime/steps/control/control.h"
#include "runtime/steps/control/counted.h"

namespace nnferry::compiler {
namespace {

// Exporters write a huge limit for a loop that only its condition ends.
constexpr int64_t kMostBytesOfBoundedRows = int64_t{1} << 30;

// The steps around a body: a counter, the carried values, and the outputs that collect a slice each time.
class Iterations {
 public:
  // `initial` are the carried values. With `has_condition`, the loop ends once the first of them is false.
  Iterations(const Node& node, PlanWriter& writer, const std::vector<Located>& initial, runtime::Slot limit,
             bool has_condition)
      : node_(node), writer_(writer), counter_(writer.buffer(DType::kInt64, {})) {
    writer.clear(counter_);
    for (const Located& value : initial) {
      carried_.push_back(writer.buffer(value.like.dtype(), value.like.shape()));
      writer.copy(value, carried_.back().slot);
    }
    first_inner_buffer_ = std::ssize(writer.plan.buffers);
    entry_ = writer.add({runtime::EnterIteration{},
                         {counter_.slot, limit, has_condition ? carried_.front().slot : runtime::Slot{}}});
  }

  const Located& counter() const { return counter_; }
  const std::vector<Located>& carried() const { return carried_; }

  Located read_slice(const Located& whole, int64_t axis, bool runs_backwards) {
    Ints shape = whole.like.shape();
    shape.erase(shape.begin() + axis);
    Located slice = writer_.buffer(whole.like.dtype(), shape);
    writer_.add({slice_step(whole, axis, runs_backwards, false), {whole.slot, counter_.slot}, {slice.slot}});
    return slice;
  }

  Located write_slice(const Located& slice, int64_t length, int64_t axis, bool runs_backwards) {
    Ints shape = slice.like.shape();
    shape.insert(shape.begin() + axis, length);
    Located whole = writer_.buffer(slice.like.dtype(), shape);
    writer_.add({slice_step(whole, axis, runs_backwards, true), {slice.slot, counter_.slot}, {whole.slot}});
    collected_.push_back(whole.slot);
    return whole;
  }

  void finish(std::span<const Located> next) {
    carry(next);
    std::vector<runtime::Slot> kept = outer_buffers();
    kept.insert(kept.end(), collected_.begin(), collected_.end());
    writer_.add({runtime::NextIteration{entry_}, kept, {counter_.slot}});
    runtime::Step& entry = writer_.plan.steps[entry_];
    entry.kernel = runtime::EnterIteration{writer_.next_step()};
    entry.reads.insert(entry.reads.end(), kept.begin(), kept.end());
  }

 private:
  static runtime::MoveSlice slice_step(const Located& whole, int64_t axis, bool runs_backwards, bool writes) {
    const Ints& shape = whole.like.shape();
    return {element_count(shape, 0, axis), shape[axis],
            element_count(shape, axis + 1, whole.like.rank()) * byte_width(whole.like.dtype()),
            runs_backwards, writes};
  }

  // One carried value may become another, so such values are put aside first.
  void carry(std::span<const Located> next) {
    std::vector<Located> sources(next.begin(), next.end());
    for (size_t position = 0; position < sources.size(); ++position) {
      Located& source = sources[position];
      if (!source.has_form_of(carried_[position]))
        throw Obstacle{&node_, fmt::format("a value that it carries changes from {} to {}",
                                           carried_[position].like.type_text(), source.like.type_text())};
      const auto holds_source = [&](const Located& value) {
        return source.slot.space == value.slot.space && source.slot.index == value.slot.index;
      };
      if (source.slot == carried_[position].slot || std::ranges::none_of(carried_, holds_source)) continue;
      const Located aside = writer_.buffer(source.like.dtype(), source.like.shape());
      writer_.copy(source, aside.slot);
      source = aside;
    }
    for (size_t position = 0; position < sources.size(); ++position)
      writer_.copy(sources[position], carried_[position].slot);
  }

  // The arena frees a buffer after its last step, but the next iteration reads these again.
  std::vector<runtime::Slot> outer_buffers() {
    std::set<int64_t> indices;
    for (runtime::Step& step : std::span(writer_.plan.steps).subspan(entry_)) {
      step.for_each_slot([&](const runtime::Slot& slot) {
        if (slot.space == runtime::Slot::Space::kArena && slot.index < first_inner_buffer_)
          indices.insert(slot.index);
      });
    }
    std::vector<runtime::Slot> slots;
    for (const int64_t index : indices) slots.push_back({runtime::Slot::Space::kArena, index});
    return slots;
  }

  const Node& node_;
  PlanWriter& writer_;
  Located counter_;
  std::vector<Located> carried_;
  std::vector<runtime::Slot> collected_;
  int64_t first_inner_buffer_ = 0;
  int64_t entry_ = 0;
};

std::vector<Located> operands_from(const Node& node, size_t first, GraphFlattener& graph) {
  std::vector<Located> operands;
  for (size_t position = first; position < node.inputs().size(); ++position)
    operands.push_back(graph.operand(node, node.input(position)));
  return operands;
}

// The counter and the condition are scalars, unless the body declares them as vectors.
Ints shape_of_body_input(const Node& node, size_t position) {
  const auto& declared = node.attribute("body")->graphs.front()->inputs().at(position).declared.type.shape;
  return declared && declared->size() == 1 ? Ints{1} : Ints{};
}

Located as_scalar(Located value) {
  value.like = value.like.reshaped({});
  return value;
}

}  // namespace

std::vector<Located> flatten_loop(const Node& node, GraphFlattener& graph) {
  PlanWriter& writer = graph.writer();
  const auto truth = [&](const Ints& shape) {
    return writer.constant(Tensor::scalar(1).cast(DType::kBool).reshaped(shape));
  };
  const Located limit = node.input(0) ? as_scalar(graph.operand(node, node.input(0))) : Located();
  const Located starts = node.input(1) ? as_scalar(graph.operand(node, node.input(1))) : truth({});
  std::vector<Located> initial = operands_from(node, 2, graph);
  initial.insert(initial.begin(), starts);
  Iterations loop(node, writer, initial, limit.slot, /*has_condition=*/true);

  std::vector<Located> inputs = loop.carried();
  inputs.front() = truth(shape_of_body_input(node, 1));
  inputs.insert(inputs.begin(),
                {loop.counter().slot, loop.counter().like.reshaped(shape_of_body_input(node, 0))});
  std::vector<Located> outputs = graph.flatten_body(node, "body", inputs);
  require(outputs.size() >= initial.size(), "the body of {} has too few outputs", node.label());
  outputs.front() = as_scalar(outputs.front());

  std::vector<Located> results(loop.carried().begin() + 1, loop.carried().end());
  const bool may_end_early = !starts.is_known_true() || !outputs.front().is_known_true();
  for (const Located& slice : std::span(outputs).subspan(initial.size())) {
    const int64_t rows = limit.is_known ? std::max<int64_t>(limit.like.item<int64_t>(), 0) : INT64_MAX;
    if (rows > kMostBytesOfBoundedRows / std::max<int64_t>(slice.bytes(), 1))
      throw Obstacle{&node, "it collects rows, and no constant limits their number"};
    results.push_back(loop.write_slice(slice, rows, 0, false));
    if (may_end_early) results.back().count = {loop.counter().slot, rows, 0, rows};
  }
  loop.finish(std::span(outputs).first(initial.size()));
  for (const Located& result : results) {
    if (result.count)
      writer.add({runtime::ClearPadding{result.count->most,
                                        result.bytes() / std::max<int64_t>(result.count->most, 1)},
                  {loop.counter().slot},
                  {result.slot}});
  }
  return results;
}

std::vector<Located> flatten_scan(const Node& node, GraphFlattener& graph) {
  const NodeOperands op(node);
  if (op.version() < 9) throw Obstacle{&node, "its first version, with a batch axis, is not supported"};
  const auto entry = [&](std::string_view list, size_t index) {
    return op.has(list) ? op.integers(list).at(index) : 0;
  };
  const std::vector<Located> operands = operands_from(node, 0, graph);
  const size_t states = operands.size() - op.integer("num_scan_inputs");
  const int64_t length = operands.at(states).like.dim(entry("scan_input_axes", 0));
  Iterations loop(node, graph.writer(), {operands.begin(), operands.begin() + states},
                  graph.writer().constant(Tensor::scalar(length)).slot, /*has_condition=*/false);

  std::vector<Located> inputs = loop.carried();
  for (size_t index = 0; states + index < operands.size(); ++index) {
    const Located& whole = operands[states + index];
    const int64_t axis = normalize_axis(entry("scan_input_axes", index), whole.like.rank());
    require(whole.like.dim(axis) == length, "the scan inputs of {} differ in length", node.label());
    inputs.push_back(loop.read_slice(whole, axis, entry("scan_input_directions", index) == 1));
  }
  const std::vector<Located> outputs = graph.flatten_body(node, "body", inputs);
  require(outputs.size() >= states, "the body of {} has too few outputs", node.label());
  std::vector<Located> results = loop.carried();
  for (size_t index = 0; states + index < outputs.size(); ++index) {
    const Located& slice = outputs[states + index];
    const int64_t axis = normalize_axis(entry("scan_output_axes", index), slice.like.rank() + 1);
    results.push_back(loop.write_slice(slice, length, axis, entry("scan_output_directions", index) == 1));
  }
  loop.finish(std::span(outputs).first(states));
  return results;
}

}  // namespace nnferry::compiler
