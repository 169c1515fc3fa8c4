#include <algorithm>
#include <unordered_set>

#include "analysis/inference.h"
#include "base/text.h"
#include "ir/traversal.h"
#include "ops/movement.h"
#include "ops/registry.h"
#include "simplify/edit.h"
#include "simplify/size_walk.h"

namespace nnferry::simplify {
namespace {

bool is_any(const Node& node, std::initializer_list<std::string_view> op_types) {
  return std::ranges::any_of(op_types, [&](std::string_view op_type) { return node.is(op_type); });
}

[[noreturn]] void mixes(const std::string& how) {
  throw Error(ErrorKind::kUnsupported, "it mixes the samples of a batch: " + how, kKeepTheBatch);
}

// Whether an operator that keeps its input's shape combines elements along `axis`.
bool works_along(const Node& node, int64_t axis) {
  const NodeOperands operands(node);
  const int64_t rank = operands.rank(0);
  const auto own_axis = [&] { return normalize_axis(operands.integer("axis"), rank); };
  if (is_any(node, {"Softmax", "LogSoftmax", "Hardmax"}))
    return operands.version() < 13 ? axis >= own_axis() : axis == own_axis();
  if (is_any(node, {"LayerNormalization", "RMSNormalization"})) return axis >= own_axis();
  if (is_any(node, {"CumSum", "CumProd", "LpNormalization", "TopK", "Split", "GatherElements"}))
    return axis == own_axis();
  if (node.is("MeanVarianceNormalization")) {
    return std::ranges::any_of(operands.integers("axes"),
                               [&](int64_t other) { return normalize_axis(other, rank) == axis; });
  }
  if (node.is("BatchNormalization")) return node.output(1) != nullptr || operands.flag("training_mode");
  if (is_any(node, {"RNN", "GRU", "LSTM"})) return axis != (operands.flag("layout") ? 0 : 1);
  if (node.is("DynamicQuantizeLinear")) return true;
  if (node.is("Trilu")) return axis >= rank - 2;
  return axis != 0 &&
         is_any(node, {"Conv", "ConvTranspose", "InstanceNormalization", "GroupNormalization", "LRN"});
}

class BatchWalk {
 public:
  BatchWalk(Model& model, const OldShapes& old, const FreedSize& batch)
      : model_(model), old_(old), name_(batch.name), old_batch_(batch.change.before) {}

  std::map<std::string, BatchPlace> run() {
    for (const Port& port : model_.graph->inputs()) {
      const std::vector<int64_t> axes = batch_axes(port.value);
      if (axes.empty()) continue;
      require(axes.size() == 1, "--shape gives the batch twice for {}", quote(port.value->name()));
      places_[port.value] = {axes.front()};
      sampled_.insert(port.value);
      source_ = port.value;
    }
    for (Node* node : sorted_nodes(*model_.graph)) {
      try {
        visit(*node);
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kUnsupported) throw error.at(node->place());
        const std::string what = "it mixes the samples of a batch, or needs the old batch size: ";
        throw Error(
            ErrorKind::kUnsupported,
            std::vector<Problem>{{node->place(), what + error.problems().front().what, kKeepTheBatch}});
      }
    }
    std::map<std::string, BatchPlace> named;
    for (const auto& [value, place] : places_) {
      if (value->fact.shape && sampled_.contains(value)) named[value->name()] = place;
    }
    return named;
  }

 private:
  std::vector<int64_t> batch_axes(const Value* value) const {
    const Shape shape = value->fact.shape.value_or(Shape{});
    std::vector<int64_t> axes;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (mentions(shape[axis], name_)) axes.push_back(axis);
    }
    return axes;
  }

  Dim at_batch(const Dim& size, const Dim& batch) const {
    return size.substitute(
        [&](const std::string& name) { return name == name_ ? std::optional<Dim>(batch) : std::nullopt; });
  }

  // The size of the axis that holds the samples.
  Dim span_of(const Value* value) const { return Builder::dim(value, places_.at(value).axis); }
  bool is_placed(const Value* value) const { return places_.contains(value) && value->fact.shape; }
  // Whether the original had squeezed the batch axis away.
  bool has_added_axis(const Value* value) const {
    return is_placed(value) && old_.contains(value) && value->fact.shape->size() > old_.at(value).size();
  }

  void visit(Node& node) {
    Values placed = dependencies_of(node);
    const bool reads_samples = !is_any(node, {"Shape", "Size"}) &&
                               std::ranges::any_of(placed, [&](Value* v) { return sampled_.contains(v); });
    std::erase_if(placed, [&](const Value* value) { return !places_.contains(value); });
    reshaped_.reset();
    if (!placed.empty() && find_operator(node.schema) == nullptr) {
      edit_declared_shapes(node, [&](std::vector<DeclaredDim>& shape) {
        if (!shape.empty() && shape.front().size == old_batch_) shape.front() = {.name = name_};
      });
    } else if (!placed.empty()) {
      try {
        mend(node, placed.front());
      } catch (const NotKnown&) {  // only a run can tell
      }
    }
    infer_facts(model_, node);
    for (const Value* output : node.outputs()) {
      if (output == nullptr || !output->is_used()) continue;
      if (reads_samples) sampled_.insert(output);
      place_output(node, output, placed);
    }
  }

  void mend(Node& node, const Value* first_placed) {
    const Value* data = node.input(0);
    const bool data_is_placed = places_.contains(data);
    if (data_is_placed &&
        (is_any(node, {"Reshape", "Flatten"}) || (node.is("Unsqueeze") && has_added_axis(data))))
      return mend_reshape(node);
    if (!is_placed(first_placed)) return;
    if (const Attribute* axis = node.attribute("axis"); axis != nullptr && has_added_axis(data)) {
      const int64_t stated = NodeOperands(node).integer("axis");
      if (stated >= places_.at(data).axis) node.set_attribute({"axis", stated + 1});
    }
    if (node.is("Concat")) return mend_concat(node, first_placed);
    if (is_any(node, {"Add", "Sub", "Mul", "Div", "Pow", "Where", "Sum", "Min", "Max", "Mean", "And", "Or",
                      "Equal", "Less", "Greater", "MatMul"}))
      return mend_broadcast(node, first_placed);
    if (!is_placed(data)) return;

    const int64_t axis = places_.at(data).axis;
    if (works_along(node, axis)) mixes(fmt::format("it works along axis {}, which holds them", axis));
    if (node.is("Slice") && !open_slice(model_, node, axis, at_batch(span_of(data), old_batch_)))
      mixes("it takes only some of them");
    if (node.is("Squeeze")) mend_squeeze(node);
    if (node.is("Expand")) mend_expand(node);
    if (node.is("Resize")) mend_resize(node);
    if (is_any(node, {"RNN", "GRU", "LSTM"})) mend_states(node);
  }

  void place_output(const Node& node, const Value* output, const Values& placed) {
    const std::vector<int64_t> axes = batch_axes(output);
    if (reshaped_) {
      places_[output] = *reshaped_;
    } else if (axes.size() == 1) {
      places_[output] = {axes.front(), outer_of(node, Builder::dim(output, axes.front()), placed)};
    } else if (!sampled_.contains(output)) {
      return;
    } else if (axes.size() > 1) {
      mixes(fmt::format("it pairs each with every other in {}", output->fact.text()));
    } else if (!output->fact.shape) {
      const auto leads = [&](const Value* input) { return places_.at(input).axis == 0; };
      if (!placed.empty() && std::ranges::all_of(placed, leads)) places_[output] = {};
    } else if (std::ranges::any_of(placed, [&](const Value* input) { return !batch_axes(input).empty(); }) &&
               node.subgraphs().empty() &&
               (output->fact.sizes() || is_any(node, {"NonZero", "NonMaxSuppression", "Unique"}))) {
      mixes(fmt::format("its output {} is {}, one for all of them", quote(output->name()),
                        output->fact.text()));
    }
  }

  Dim outer_of(const Node& node, const Dim& span, const Values& placed) const {
    std::optional<Dim> outer;
    Dim joined = 0;
    bool has_span = false;
    for (const Value* input : placed) {
      if (batch_axes(input).empty() || !sampled_.contains(input)) continue;
      has_span = true;
      joined += places_.at(input).outer;
      if (span_of(input) != span) continue;
      if (outer && *outer != places_.at(input).outer) mixes("its inputs hold them in different orders");
      outer = places_.at(input).outer;
    }
    if (outer || !has_span || span.has_unknown()) return outer.value_or(1);
    if (node.is("Concat")) return joined;
    mixes(fmt::format("the axis that holds them gets the size {}", span.text()));
  }

  Value* batch_at_run_time(Builder& builder) const {
    return size_at_run_time(builder, source_, places_.at(source_).axis);
  }

  // A vector of ones with `middle` at one position.
  static Value* ones_around(Builder& builder, Value* middle, int64_t position, int64_t length) {
    Values parts = {middle};
    if (position > 0) parts.insert(parts.begin(), builder.ints(Ints(position, 1)));
    if (position + 1 < length) parts.push_back(builder.ints(Ints(length - position - 1, 1)));
    return parts.size() == 1 ? middle : builder.op("Concat", parts, {{"axis", 0}});
  }

  // The sizes, with the one at `position` growing with the batch.
  Value* scaled(Builder& builder, Value* sizes, int64_t position, int64_t length) const {
    if (old_batch_ != 1) {
      Ints divisors(length, 1);
      divisors[position] = old_batch_;
      sizes = builder.op("Div", {sizes, builder.ints(divisors)});
    }
    return builder.op("Mul", {sizes, ones_around(builder, batch_at_run_time(builder), position, length)});
  }

  // The axis of `shape` for a batch that has `ahead` elements in front of it. A batch of one fits into any
  // gap between two axes, so an axis of its own is preferred: the one that the target leaves open, or else
  // the one with as many axes of size 1 before it as in the input.
  std::optional<int64_t> axis_for_batch(const Shape& shape, int64_t ahead, int64_t ones_before,
                                        const std::vector<Dim>& target) const {
    std::vector<int64_t> own;
    std::optional<int64_t> shared;
    int64_t front = 1;
    for (int64_t axis = 0; axis < std::ssize(shape) && front > 0 && front <= ahead; ++axis) {
      const std::optional<int64_t> size = probe(shape[axis]);
      if (!size) return own.empty() && !shared && front == ahead ? axis : own.empty() ? shared : own.front();
      if (front == ahead && *size == old_batch_) {
        if (axis < std::ssize(target) && target[axis] == -1) return axis;
        own.push_back(axis);
      }
      if (!shared && ahead % front == 0 && front * *size % (ahead * old_batch_) == 0) shared = axis;
      front *= *size;
    }
    return own.empty() ? shared : own[std::min(ones_before, std::ssize(own) - 1)];
  }

  void mend_reshape(Node& node) {
    const Value* data = node.input(0);
    const BatchPlace from = places_.at(data);
    const Shape before = data->fact.shape ? part_of(*data->fact.shape, 0, from.axis) : Shape{};
    const Dim ahead = product(before) * from.outer;
    const Value* stated = node.is("Reshape") ? node.input(1) : nullptr;
    const std::vector<Dim> target = stated != nullptr ? stated->fact.elements().value_or(Shape{}) : Shape{};
    if (!old_.contains(node.output()) || !probe(ahead)) return;
    const Shape& old = old_.at(node.output());
    const auto follows = std::ranges::find_if(target, [&](const Dim& size) { return mentions(size, name_); });
    const auto is_one = [](const Dim& size) { return size == 1; };
    const int64_t ones = std::find_if_not(before.rbegin(), before.rend(), is_one) - before.rbegin();
    const std::optional<int64_t> axis =
        follows != target.end() ? follows - target.begin() : axis_for_batch(old, *probe(ahead), ones, target);
    if (!axis && !old.empty()) mixes(fmt::format("it spreads them over several axes of {}", to_string(old)));
    if (!axis) {
      reshaped_ = BatchPlace{};
      return become(node, "Reshape", builder_before(model_, node).ints({-1}));
    }
    const Dim front = product(part_of(old, 0, *axis));
    if (probe(front).value_or(1) == 0 || *probe(ahead) % probe(front).value_or(1) != 0)
      mixes(fmt::format("its target {} cuts across them", to_string(target)));
    reshaped_ = BatchPlace{*axis, floor_div(ahead, front)};
    const bool is_open = *axis < std::ssize(target) && target[*axis] == -1;
    if (follows != target.end() || is_open) return;
    if (infers(model_, node) && batch_axes(node.output()) == Ints{*axis}) return;
    if (!data->fact.shape && stated == nullptr) return;
    write_target(node, old, target, *axis);
  }

  void write_target(Node& node, const Shape& old, const std::vector<Dim>& target, int64_t axis) {
    Builder builder = builder_before(model_, node);
    const Value* data = node.input(0);
    std::optional<Ints> sizes = constant_sizes(old);
    if (sizes) {
      const bool copies = is_placed(data) && places_.at(data).axis == axis &&
                          at_batch(span_of(data), old_batch_) == old[axis];
      (*sizes)[axis] = copies ? 0 : -1;
      return become(node, "Reshape", builder.ints(*sizes));
    }
    if (!node.is("Reshape") || node.input(1) == nullptr) mixes("it joins them with free sizes");
    if (axis < std::ssize(target) && target[axis] == 0) return;
    node.set_input(1, scaled(builder, node.input(1), axis, std::ssize(old)));
  }

  void become(Node& node, const std::string& op_type, Value* operand) const {
    node.op_type = op_type;
    node.schema = find_schema("", op_type, builder_before(model_, node).opset());
    for (const char* name : {"axis", "axes", "allowzero"}) node.remove_attribute(name);
    node.set_inputs(operand != nullptr ? Values{node.input(0), operand} : Values{node.input(0)});
  }

  // The batch axis stays, also where the original squeezed it away.
  void mend_squeeze(Node& node) {
    const Value* data = node.input(0);
    if (!old_.contains(data)) return;
    const Shape& old = old_.at(data);
    const int64_t batch_axis = places_.at(data).axis;
    const Ints stated = NodeOperands(node).integers("axes");
    Ints axes = stated;
    for (int64_t axis = 0; stated.empty() && axis < std::ssize(old); ++axis) {
      if (old[axis] == 1) axes.push_back(axis);
    }
    for (int64_t& axis : axes) {
      axis = normalize_axis(axis, std::ssize(old));
      if (has_added_axis(data) && axis >= batch_axis) ++axis;
    }
    std::erase(axes, batch_axis);
    if (axes.empty()) return become(node, "Identity", nullptr);
    if (axes != stated) set_operand(model_, node, "axes", axes);
  }

  void mend_expand(Node& node) {
    const Value* data = node.input(0);
    Ints sizes = NodeOperands(node).integers("shape");
    const int64_t position = places_.at(data).axis + std::ssize(sizes) - Builder::rank(data);
    if (position < 0 || sizes[position] == 1) return;
    if (at_batch(span_of(data), old_batch_) != sizes[position]) mixes("it repeats them along their own axis");
    sizes[position] = 1;
    set_operand(model_, node, "shape", sizes);
  }

  void mend_resize(Node& node) {
    Value* stated = named_input(node, "sizes");
    if (stated == nullptr) return;
    const Value* data = node.input(0);
    const NodeOperands operands(node);
    const std::vector<Dim> sizes = operands.dims("sizes");
    Ints axes = node.attribute("axes") != nullptr ? operands.integers("axes") : Ints{};
    for (int64_t& axis : axes) axis = normalize_axis(axis, Builder::rank(data));
    const int64_t axis = places_.at(data).axis;
    const int64_t position = axes.empty() ? axis : std::ranges::find(axes, axis) - axes.begin();
    if (position >= std::ssize(sizes) || sizes[position] != at_batch(span_of(data), old_batch_)) return;
    Builder builder = builder_before(model_, node);
    node.set_input(*node.schema->input_position("sizes"),
                   scaled(builder, stated, position, std::ssize(sizes)));
  }

  void mend_concat(Node& node, const Value* guide) {
    const int64_t axis = places_.at(guide).axis;
    const bool joins_samples =
        normalize_axis(NodeOperands(node).integer("axis"), Builder::rank(guide)) == axis;
    for (size_t position = 0; position < node.inputs().size(); ++position) {
      const Value* input = node.input(position);
      if (joins_samples) {
        const bool is_alike =
            is_placed(input) && places_.at(input).axis == axis &&
            span_of(input) * places_.at(guide).outer == span_of(guide) * places_.at(input).outer;
        if (!is_alike) mixes(fmt::format("it adds other rows to axis {}, which holds them", axis));
      } else if (!places_.contains(input)) {
        repeat_for_each_sample(node, position, axis, guide);
      }
    }
  }

  void mend_broadcast(Node& node, const Value* guide) {
    const int64_t from_end = Builder::rank(guide) - places_.at(guide).axis;
    const Dim old_span = at_batch(span_of(guide), old_batch_);
    if (old_span == 1 || (node.is("MatMul") && from_end <= 2)) return;
    for (size_t position = 0; position < node.inputs().size(); ++position) {
      const Value* input = node.input(position);
      const int64_t axis = input->fact.rank().value_or(0) - from_end;
      if (!places_.contains(input) && axis >= 0 && Builder::dim(input, axis) == old_span)
        repeat_for_each_sample(node, position, axis, guide);
    }
  }

  void mend_states(Node& node) {
    const Value* data = node.input(0);
    const int64_t axis = places_.at(data).axis;
    for (const std::string_view name : {"sequence_lens", "initial_h", "initial_c"}) {
      Value* state = named_input(node, name);
      if (state == nullptr) continue;
      const int position = *node.schema->input_position(name);
      if (!places_.contains(state)) {
        repeat_for_each_sample(node, position, name == "sequence_lens" ? 0 : axis, data);
      } else if (state->fact.rank() == 3 && places_.at(state).axis == 1 - axis &&
                 Builder::dim(state, axis) == 1) {
        // With one sample and one direction, the two axes could not be told apart.
        node.set_input(position,
                       builder_before(model_, node).op("Transpose", {state}, {{"perm", Ints{1, 0, 2}}}));
      }
    }
  }

  // The part of an operand that belongs to one sample of the old batch, which must be that of every other.
  Value* part_of_one_sample(Builder& builder, Value* operand, int64_t axis) const {
    if (old_batch_ == 1) return operand;
    const int64_t rows = Builder::dim(operand, axis).constant().value_or(0) / old_batch_;
    if (const std::optional<Tensor>& constant = operand->fact.constant) {
      const Tensor first = narrow(*constant, axis, 0, rows);
      const std::vector<Tensor> copies(rows > 0 ? old_batch_ : 1, first);
      if (identical(concatenate(copies, axis), *constant)) return builder.constant(first);
    }
    const Node* expand = producer_of(operand, "Expand");
    const int64_t own_axis = expand ? axis + Builder::rank(expand->input(0)) - Builder::rank(operand) : 0;
    const bool is_uniform = producer_of(operand, "ConstantOfShape") != nullptr ||
                            (expand && (own_axis < 0 || Builder::dim(expand->input(0), own_axis) == 1));
    if (!is_uniform || rows == 0) {
      unsupported(
          "{} may differ among the {} samples of the old batch; give it the batch too if it is an input",
          quote(operand->name()), old_batch_);
    }
    return builder.op("Gather", {operand, builder.ints(Ints(rows, 0))}, {{"axis", axis}});
  }

  void repeat_for_each_sample(Node& node, size_t position, int64_t axis, const Value* guide) {
    Value* operand = node.input(position);
    if (sampled_.contains(operand) || operand->fact.rank().value_or(0) <= axis) return;
    Builder builder = builder_before(model_, node);
    const int64_t rank = Builder::rank(operand);
    if (places_.at(guide).outer != 1)
      unsupported("{} cannot be repeated for samples that lie between other rows", quote(operand->name()));
    Value* part = part_of_one_sample(builder, operand, axis);
    node.set_input(position,
                   builder.op("Tile", {part, ones_around(builder, batch_at_run_time(builder), axis, rank)}));
  }

  Model& model_;
  const OldShapes& old_;
  std::string name_;
  int64_t old_batch_;
  Value* source_ = nullptr;  // an input that has the batch
  std::unordered_map<const Value*, BatchPlace> places_;
  std::unordered_set<const Value*> sampled_;  // computed from the samples, and not only from their shapes
  std::optional<BatchPlace> reshaped_;        // of the current node's output, if it only reshapes
};

}  // namespace

std::map<std::string, BatchPlace> follow_batch(Model& model, const OldShapes& old, const FreedSize& batch) {
  return BatchWalk(model, old, batch).run();
}

}  // namespace nnferry::simplify
