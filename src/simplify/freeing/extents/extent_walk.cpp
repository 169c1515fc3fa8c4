// Sizes other than the batch: heights, widths and lengths.

#include <algorithm>

#include "analysis/inference.h"
#include "base/codes.h"
#include "base/options.h"
#include "base/text.h"
#include "ir/traversal.h"
#include "ops/core/registry.h"
#include "simplify/edit.h"
#include "simplify/freeing/extents/reshape_targets.h"
#include "simplify/freeing/extents/traced_operands.h"
#include "simplify/freeing/walk.h"

namespace nnferry::simplify {
namespace {

class ExtentWalk {
 public:
  ExtentWalk(Model& model, const OldShapes& old, const std::vector<FreedSize>& extents)
      : model_(model),
        old_(old),
        extents_(extents),
        operands_(model, old, extents),
        reshapes_(model, old, extents) {
    for (const Port& port : model.graph->inputs()) visited_.push_back(port.value);
  }

  void visit(Node& node) {
    const Value* data = node.input(0);
    if (find_operator(node.schema) == nullptr) {
      edit_declared_shapes(node, [](std::vector<DeclaredDim>& shape) {
        for (DeclaredDim& dim : shape) dim.size.reset();
      });
    } else if (old_.contains(data) && old_.contains(node.output()) &&
               data->fact.rank() == std::ssize(old_.at(data))) {
      try {
        adapt_node(node);
      } catch (const NotKnown&) {  // only a run can tell
      }
    }
    operands_.fit_inputs(node, notes);
    infer_facts(model_, node);
    if (node.output() != nullptr) visited_.push_back(node.output());
  }

  std::vector<std::string> notes;

 private:
  bool follows(const Dim& size) const { return follows_extents(size, extents_); }

  void adapt_node(Node& node) {
    const Shape now = Builder::shape(node.input(0));
    const Shape& old = old_.at(node.input(0));
    if (node.is("Reshape") && node.input(1) != nullptr) reshapes_.adapt(node, visited_);
    if (node.is("Resize") && named_input(node, "sizes") != nullptr && node.attribute("axes") == nullptr)
      adapt_resize(node, old, now);
    if (node.is("Expand")) adapt_expand(node, old, now);
    for (int64_t axis = 0; node.is("Slice") && axis < std::ssize(now); ++axis) {
      if (!follows(now[axis]) || !old[axis].is_constant()) continue;
      if (open_slice(model_, node, axis, old[axis], /*keeps_limits=*/true)) {
        notes.push_back(
            fmt::format("{}: it ended at {}, the old size of axis {}. It now runs to the end, and cuts off "
                        "nothing that is longer",
                        node.label(), old[axis].text(), axis));
      }
    }
    if (node.is("Squeeze") && !NodeOperands(node).has("axes")) {
      Ints axes;
      for (int64_t axis = 0; axis < std::ssize(now); ++axis) {
        if (old[axis] == 1) axes.push_back(axis);
      }
      if (!axes.empty()) set_operand(model_, node, "axes", axes);
    }
  }

  // An axis that already has its size needs none in the target.
  void adapt_expand(Node& node, const Shape& old, const Shape& now) {
    std::vector<Dim> target = NodeOperands(node).dims("shape");
    const std::vector<Dim> stated = target;
    for (size_t from_end = 1; from_end <= std::min(target.size(), now.size()); ++from_end) {
      Dim& size = target[target.size() - from_end];
      if (size.is_constant() && size == old[old.size() - from_end] && follows(now[now.size() - from_end]))
        size = 1;
    }
    Builder builder = builder_before(model_, node);
    if (target != stated) write_sizes(builder, node, 1, target, {});
  }

  // An input, or else the latest value, whose free sizes were the Resize's fixed ones along these axes.
  Value* value_of_size(const std::vector<Dim>& sizes, const Ints& axes) const {
    const auto has_sizes = [&](const Value* value) {
      if (!old_.contains(value) || old_.at(value).size() != sizes.size() ||
          value->fact.rank() != std::ssize(sizes))
        return false;
      const auto was_equal = [&](int64_t axis) { return old_.at(value)[axis] == sizes[axis]; };
      const auto is_free = [&](int64_t axis) { return follows(Builder::dim(value, axis)); };
      return std::ranges::all_of(axes, was_equal) && std::ranges::any_of(axes, is_free);
    };
    const auto first = std::ranges::find_if(visited_, has_sizes);
    if (first == visited_.end()) return nullptr;
    return (*first)->is_input() ? *first : *std::find_if(visited_.rbegin(), visited_.rend(), has_sizes);
  }

  // A Resize to the size of another value follows that value.
  bool resize_like_another(Node& node, const Shape& old, const Shape& now) {
    const std::vector<Dim> sizes = NodeOperands(node).dims("sizes");
    Ints axes;
    for (int64_t axis = 0; sizes.size() == now.size() && axis < std::ssize(now); ++axis) {
      if (sizes[axis].is_constant() && (follows(now[axis]) || sizes[axis] != old[axis])) axes.push_back(axis);
    }
    Value* other = value_of_size(sizes, axes);
    if (other == nullptr) return false;
    Builder builder = builder_before(model_, node);
    std::map<int64_t, Value*> computed;
    for (const int64_t axis : axes) computed[axis] = size_at_run_time(builder, other, axis);
    write_sizes(builder, node, *node.schema->input_position("sizes"), sizes, computed);
    notes.push_back(fmt::format("{}: it resized {} to {}. It now gives the size of {}, which was the same",
                                node.label(), to_string(old), to_string(old_.at(node.output())),
                                quote(other->name())));
    return true;
  }

  // Other upsampling by an integer factor keeps the factor. Any other Resize keeps its output size.
  void adapt_resize(Node& node, const Shape& old, const Shape& now) {
    if (resize_like_another(node, old, now)) return;
    const std::vector<Dim> sizes = NodeOperands(node).dims("sizes");
    Builder builder = builder_before(model_, node);
    std::map<int64_t, Value*> computed;
    for (int64_t axis = 0; sizes.size() == now.size() && axis < std::ssize(now); ++axis) {
      const int64_t from = old[axis].constant().value_or(0);
      const std::optional<int64_t> to = sizes[axis].constant();
      if (!follows(now[axis]) || from == 0 || !to || *to % from != 0) continue;
      computed[axis] =
          builder.op("Mul", {size_at_run_time(builder, node.input(0), axis), builder.ints({*to / from})});
    }
    if (computed.empty()) return;
    write_sizes(builder, node, *node.schema->input_position("sizes"), sizes, computed);
    notes.push_back(
        fmt::format("{}: it resized {} to {}. It now keeps the factor, and no longer gives that size",
                    node.label(), to_string(old), to_string(old_.at(node.output()))));
  }

  Model& model_;
  const OldShapes& old_;
  const std::vector<FreedSize>& extents_;
  TracedOperands operands_;
  ReshapeTargets reshapes_;
  Values visited_;  // the inputs, and then the first output of each node so far
};

}  // namespace

std::vector<std::string> follow_extents(Model& model, const OldShapes& old,
                                        const std::vector<FreedSize>& extents) {
  ExtentWalk walk(model, old, extents);
  for (Node* node : sorted_nodes(*model.graph)) {
    try {
      walk.visit(*node);
    } catch (const Error& error) {
      const std::string what = "it needs the old sizes: " + error.problems().front().what;
      throw Error(ErrorKind::kUnsupported,
                  std::vector<Problem>{{node->place(), what, advise("keep them in {}", Option::kShape),
                                        Code::kCannotFreeSize}});
    }
  }
  return std::move(walk.notes);
}

}  // namespace nnferry::simplify
