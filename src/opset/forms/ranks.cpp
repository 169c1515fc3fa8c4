// The same operator on reshaped tensors. A node of too many axes gets a Reshape on each side. If those are
// illegal too, each Reshape moves up through its producer, until no tensor of that rank is left.

#include <algorithm>
#include <vector>

#include "ir/op_types.h"
#include "ops/traits/query.h"
#include "opset/forms/forms.h"
#include "opset/forms/reshaping.h"
#include "opset/shared/axes.h"

namespace nnferry::opset {
namespace {

Dim size_of_axes(const Shape& shape, int64_t first, int64_t last) {
  return product(part_of(shape, first, last));
}

// Repeats a node on tensors whose neighbouring axes are merged. The outputs have the right elements in the
// right order, but not yet their shapes.
class Regrouper {
 public:
  Regrouper(Rewrite& r, Node& node, Grouping grouping)
      : r_(r),
        node_(node),
        of_(r.model(), node, nullptr, r.target()),
        batch_axes_(grouping == Grouping::kBehindBatch || grouping == Grouping::kStepsBehindBatch ? 1 : 0),
        in_steps_(grouping == Grouping::kSteps || grouping == Grouping::kStepsBehindBatch) {}

  Values outputs() {
    only_if(is_standard(node_) && node_.input(0) != nullptr);
    if (node_.is("Transpose")) return {transposed()};
    only_if(!in_steps_);
    if (node_.is("Expand") || has_class(node_, OpClass::kBroadcasting)) return broadcast_node();
    if (is_any_of(node_, {"Concat", "Gather", "LogSoftmax", "Softmax", "Split"})) return along_axis();
    if (node_.is("Slice")) return {sliced()};
    if (node_.is("MatMul")) return {multiplied_matrices()};
    if (has_class(node_, OpClass::kReduction)) return {reduced_axes()};
    only_if(has_class(node_, OpClass::kElementwise));
    Values inputs = inputs_of(node_);
    for (const Value* parameter : node_.inputs().subspan(1))
      only_if(parameter == nullptr || Builder::rank(parameter) == 0);
    inputs[0] = viewed(input(0), {product(input(0).shape())});
    return r_.repeat(node_, inputs);
  }

 private:
  Term input(size_t position) const { return r_.term(node_.input(position)); }

  Term viewed(Term x, const Shape& sizes) const {
    return reshaped_to(x, concatenate(Shape(batch_axes_, 1), sizes));
  }

  // `x` with the axes from `first` up to `last` as one, and at most one axis on each side. Also gives that
  // axis.
  std::pair<Term, int64_t> around(Term x, int64_t first, int64_t last) const {
    const Dim outer = size_of_axes(x.shape(), 0, first), inner = size_of_axes(x.shape(), last, x.rank());
    Shape sizes = {size_of_axes(x.shape(), first, last)};
    if (outer != 1) sizes.insert(sizes.begin(), outer);
    if (inner != 1) sizes.push_back(inner);
    return {viewed(x, sizes), batch_axes_ + (outer != 1 ? 1 : 0)};
  }

  Values along_axis() {
    const int64_t axis = normalize_axis(of_.integer("axis"), input(0).rank());
    Values inputs = inputs_of(node_);
    int64_t new_axis = 0;
    for (size_t position = 0; position < (node_.is("Concat") ? inputs.size() : 1); ++position) {
      const std::pair<Term, int64_t> view = around(input(position), axis, axis + 1);
      inputs[position] = view.first;
      new_axis = view.second;
    }
    if (node_.is("Gather")) inputs[1] = reshaped_to(input(1), {product(input(1).shape())});
    return r_.repeat(node_, inputs, with_attribute(node_.attributes(), {"axis", new_axis}));
  }

  Term sliced() {
    const Ints starts = of_.integers("starts"), ends = of_.integers("ends"), steps = of_.integers("steps");
    const Ints axes =
        of_.has("axes") ? normalize_axes(of_.integers("axes"), input(0).rank()) : iota(std::ssize(starts));
    Term x = input(0);
    Shape shape = x.shape();
    for (size_t i = 0; i < axes.size(); ++i) {
      const auto [view, axis] = around(reshaped_to(x, shape), axes[i], axes[i] + 1);
      x = view.slice(axis, starts[i], ends[i], steps.empty() ? 1 : steps[i]);
      shape[axes[i]] = x.dim(axis);
    }
    return x;
  }

  Term reduced_axes() {
    const Ints axes = axes_of_reduction(of_);
    only_if(axes == iota(std::ssize(axes), axes.front()));
    const auto [view, axis] = around(input(0), axes.front(), axes.back() + 1);
    return view.reduce(node_.op_type, {axis});
  }

  Term multiplied_matrices() {
    const Term a = input(0), b = input(1);
    only_if(a.rank() >= 2 && b.rank() >= 2);
    if (b.rank() == 2)
      return viewed(a, {size_of_axes(a.shape(), 0, a.rank() - 1), a.dim(-1)}).apply("MatMul", {b});
    only_if(part_of(a.shape(), 0, a.rank() - 2) == part_of(b.shape(), 0, b.rank() - 2));
    const Dim count = size_of_axes(a.shape(), 0, a.rank() - 2);
    const auto stacked = [&](Term x) {
      return viewed(x, count == 1 ? Shape{x.dim(-2), x.dim(-1)} : Shape{count, x.dim(-2), x.dim(-1)});
    };
    const Term left = stacked(a);
    return left.apply("MatMul", {stacked(b)});
  }

  // Neighbouring axes merge if the same inputs are broadcast along them.
  Values broadcast_node() {
    const Shape& whole = Builder::shape(node_.output());
    const size_t count = node_.is("Expand") ? 1 : node_.inputs().size();
    std::vector<Shape> shapes(count);
    Shape merged;
    std::vector<bool> last_repeated;
    for (int64_t back = std::ssize(whole); back > 0; --back) {
      const Dim& size = whole[whole.size() - back];
      if (size == 1) continue;
      std::vector<bool> repeated;
      for (size_t i = 0; i < count; ++i) {
        repeated.push_back(input(i).rank() < back || input(i).dim(-back) == 1);
        only_if(repeated.back() || input(i).dim(-back) == size);
      }
      if (repeated != last_repeated) {
        merged.emplace_back(1);
        for (Shape& shape : shapes) shape.emplace_back(1);
      }
      merged.back() = merged.back() * size;
      for (size_t i = 0; i < count; ++i) shapes[i].back() = repeated[i] ? Dim(1) : merged.back();
      last_repeated = repeated;
    }
    Values inputs;
    for (size_t i = 0; i < count; ++i)
      inputs.push_back(input(i).rank() == 0 ? input(i) : viewed(input(i), shapes[i]));
    if (node_.is("Expand")) {
      const std::optional<Ints> sizes = constant_sizes(concatenate(Shape(batch_axes_, 1), merged));
      only_if(sizes.has_value());
      inputs.push_back(r_.ints(*sizes));
    }
    return r_.repeat(node_, inputs);
  }

  // Axes of size 1 are left out, and those that stay neighbours merge.
  Term transposed() {
    const Term x = input(0);
    Ints order = of_.integers("perm");
    if (order.empty()) {
      order = iota(x.rank());
      std::ranges::reverse(order);
    }
    std::erase_if(order, [&](int64_t axis) { return x.dim(axis) == 1; });
    Ints ascending = order;
    std::ranges::sort(ascending);
    Shape sizes;
    Ints group_of(x.rank());
    for (size_t i = 0; i < ascending.size(); ++i) {
      const auto place = std::ranges::find(order, ascending[i]);
      if (i == 0 || place == order.begin() || *(place - 1) != ascending[i - 1]) sizes.emplace_back(1);
      sizes.back() = sizes.back() * x.dim(ascending[i]);
      group_of[ascending[i]] = std::ssize(sizes) - 1;
    }
    Ints groups;
    for (const int64_t axis : order) {
      if (groups.empty() || groups.back() != group_of[axis]) groups.push_back(group_of[axis]);
    }
    if (groups.size() < 2) return x;
    return in_steps_ ? transposed_in_steps(x, sizes, groups) : permuted(x, sizes, groups);
  }

  Term permuted(Term x, const Shape& sizes, const Ints& order) const {
    Ints whole = iota(batch_axes_);
    for (const int64_t axis : order) whole.push_back(axis + batch_axes_);
    return viewed(x, sizes).transpose(whole);
  }

  // Moves one axis after the other to the end, except for the first ones that are already in order.
  Term transposed_in_steps(Term x, Shape sizes, const Ints& order) const {
    Ints current = iota(std::ssize(order));
    for (auto axis = std::ranges::is_sorted_until(order); axis != order.end(); ++axis) {
      const int64_t place = std::ranges::find(current, *axis) - current.begin();
      const Dim outer = size_of_axes(sizes, 0, place),
                inner = size_of_axes(sizes, place + 1, std::ssize(sizes));
      x = place == 0 ? permuted(x, {sizes[0], inner}, {1, 0})
                     : permuted(x, {outer, sizes[place], inner}, {0, 2, 1});
      std::rotate(current.begin() + place, current.begin() + place + 1, current.end());
      std::rotate(sizes.begin() + place, sizes.begin() + place + 1, sizes.end());
    }
    return x;
  }

  Rewrite& r_;
  Node& node_;
  const Rewrite of_;
  int64_t batch_axes_;
  bool in_steps_;
};

}  // namespace

Values regrouped(Rewrite& r, Grouping grouping) {
  Values outputs = Regrouper(r, r.node(), grouping).outputs();
  for (size_t position = 0; position < outputs.size(); ++position) {
    if (r.wants(position))
      outputs[position] = reshaped_to(r.term(outputs[position]), Builder::shape(r.node().output(position)));
  }
  return outputs;
}

Values reshape_of_regrouped(Rewrite& r, Grouping grouping) {
  const Shape& wanted = Builder::shape(r.node().output());
  Value* source = before_reshapes(r.input(0));
  if (source != r.node().input(0)) return {reshaped_to(r.term(source), wanted)};
  only_if(source->producer() != nullptr && Builder::rank(source) > std::ssize(wanted));
  Value* lowered = Regrouper(r, *source->producer(), grouping).outputs()[position_in_producer(source)];
  only_if(Builder::rank(lowered) < Builder::rank(source) || source->producer()->is("Transpose"));
  return {reshaped_to(r.term(lowered), wanted)};
}

// The new axis has size 1 and comes before the given one.
Values with_two_spatial_axes(Rewrite& r) {
  const Node& node = r.node();
  const bool has_weights = is_any_of(node, {"Conv", "ConvTranspose"});
  only_if(
      has_weights || is_standard(node, OpClass::kWindowPooling) ||
      is_any_of(node, {"BatchNormalization", "GlobalAveragePool", "GlobalMaxPool", "InstanceNormalization"}));
  only_if(r.input(0).rank() == 3 && node.outputs().size() == 1);
  Values inputs = inputs_of(node);
  inputs[0] = r.input(0).unsqueeze({2});
  if (has_weights) inputs[1] = r.input(1).unsqueeze({2});
  Attributes attributes = node.attributes();
  for (Attribute& attribute : attributes) {
    Ints& values = attribute.ints;
    if (attribute.type != AttributeType::kInts || values.empty()) continue;
    if (attribute.name == "pads") {
      values = {0, values.front(), 0, values.back()};
    } else {
      values = {attribute.name == "output_padding" ? 0 : 1, values.back()};
    }
  }
  return {r.term(r.repeat(node, inputs, std::move(attributes)).front()).squeeze({2})};
}

Values along_last_axis(Rewrite& r) {
  constexpr int kFirstSoftmaxAlongOneAxis = 13;
  const Node& node = r.node();
  const int64_t last = r.input(0).rank() - 1, axis = normalize_axis(r.integer("axis"), last + 1);
  only_if(axis != last);
  only_if(!is_any_of(node, {"LogSoftmax", "Softmax"}) || node.schema->version >= kFirstSoftmaxAlongOneAxis);
  Values inputs = inputs_of(node);
  inputs[0] = move_axis(r.input(0), axis, last);
  Values outputs = r.repeat(node, inputs, with_attribute(node.attributes(), {"axis", last}));
  for (Value*& output : outputs) {
    if (output != nullptr && Builder::rank(output) > last) output = move_axis(r.term(output), last, axis);
  }
  return outputs;
}

}  // namespace nnferry::opset
