#include "compiler/plan/selections.h"

#include <algorithm>

#include "base/text.h"
#include "engine/lowering/number_type.h"
#include "runtime/steps/control/counted.h"

namespace nnferry::compiler {
namespace {

Located padded_buffer(PlanWriter& writer, const Ints& shape, int64_t axis) {
  Located result = writer.buffer(DType::kInt64, shape);
  result.count = {writer.buffer(DType::kInt64, {}).slot, shape[axis], axis, shape[axis]};
  return result;
}

Located flatten_non_zero(const Node& node, GraphFlattener& graph) {
  const Located x = graph.operand(node, node.input(0));
  const auto type = engine::number_type(x.like.dtype());
  if (!type) throw Obstacle{&node, engine::unsupported_type(x.like.dtype()).reason()};
  Located result = padded_buffer(graph.writer(), {x.like.rank(), x.like.size()}, 1);
  graph.writer().add({runtime::FindNonZero{*type, x.like.shape(), x.like.size()},
                      {x.slot},
                      {result.slot, result.count->slot}});
  return result;
}

// The boxes may be the survivors of a threshold, and so be padded themselves.
runtime::Slot count_of_boxes(const Node& node, const Located& boxes, const Located& scores) {
  if (!boxes.count && !scores.count) return {};
  const bool are_alike = boxes.count && scores.count && boxes.count->slot == scores.count->slot;
  if (!are_alike || boxes.count->axis != 1 || scores.count->axis != 2)
    refuse_padding(node, node.input(boxes.count ? 0 : 1));
  return boxes.count->slot;
}

Located flatten_suppression(const Node& node, GraphFlattener& graph) {
  const Located boxes = graph.operand(node, node.input(0), /*may_be_padded=*/true);
  const Located scores = graph.operand(node, node.input(1), /*may_be_padded=*/true);
  const auto setting = [&](size_t position) {
    if (node.input(position) == nullptr) return Located{.like = Tensor::scalar(int64_t{0}), .is_known = true};
    Located given = graph.operand(node, node.input(position));
    require(given.like.size() == 1, "{} must be one number", quote(node.input(position)->name()));
    return given;
  };
  const Located most = setting(2);
  if (!most.is_known) throw Obstacle{&node, "only a run can tell how many boxes it may select"};
  const Ints& sizes = scores.like.shape();
  const runtime::SuppressBoxes kernel = {sizes[0], sizes[1], sizes[2],
                                         std::clamp<int64_t>(most.like.item<int64_t>(), 0, sizes[2]),
                                         NodeOperands(node).flag("center_point_box")};
  PlanWriter& writer = graph.writer();
  Located result = padded_buffer(writer, {kernel.bound(), 3}, 0);
  if (kernel.images * kernel.classes == 1) result.count->indexes = count_of_boxes(node, boxes, scores);
  writer.add(
      {kernel,
       {boxes.slot, scores.slot, setting(3).slot, setting(4).slot, count_of_boxes(node, boxes, scores)},
       {result.slot, result.count->slot, writer.buffer(DType::kInt64, {kernel.boxes}).slot}});
  return result;
}

// TensorFlow pads its selections to a fixed size itself, with zeros.
bool pads_by_a_computed_amount(const Node& node) {
  return node.is("Pad") && node.input(1) != nullptr && !node.input(1)->fact.constant;
}

void repeat_first_row(Located& selected, PlanWriter& writer) {
  Count& count = selected.count.value();
  const Ints& shape = selected.like.shape();
  writer.add({runtime::RepeatFirstRow{element_count(shape, 0, count.axis), count.most,
                                      element_count(shape, count.axis + 1, 2)},
              {count.slot, selected.slot},
              {selected.slot}});
  count.is_padded_with_zeros = false;
  count.repeats_first_row = true;
}

}  // namespace

bool is_selection(const Node& node) { return node.is("NonZero") || node.is("NonMaxSuppression"); }

Located flatten_selection(const Node& node, GraphFlattener& graph) {
  Located selected = node.is("NonZero") ? flatten_non_zero(node, graph) : flatten_suppression(node, graph);
  bool needs_zeros = false;
  for (const Node& other : node.graph().nodes())
    needs_zeros = needs_zeros || pads_by_a_computed_amount(other);
  if (!needs_zeros) repeat_first_row(selected, graph.writer());
  return selected;
}

}  // namespace nnferry::compiler
