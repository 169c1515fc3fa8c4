#include "simplify/freeing/walk.h"

#include <algorithm>
#include <cstdint>

#include "analysis/inference.h"
#include "simplify/edit.h"
#include "simplify/queries.h"

namespace nnferry::simplify {

Builder builder_before(const Model& model, Node& node) {
  Builder builder(model, node.graph(), opset_of(model), &node);
  builder.set_scope(node.name.empty() && node.output() != nullptr ? node.output()->name() : node.name);
  return builder;
}

Builder builder_at_end(const Model& model, Graph& graph, std::string scope) {
  Builder builder(model, graph, opset_of(model));
  builder.set_scope(std::move(scope));
  return builder;
}

Value* size_at_run_time(Builder& builder, Value* tensor, int64_t axis) {
  return builder.op("Gather", {builder.op("Shape", {tensor}), builder.ints({axis})});
}

Value* scalar_size(Builder& builder, Value* tensor, int64_t axis) {
  return builder.op("Gather", {builder.op("Shape", {tensor}), builder.integer(axis)});
}

Value* cast_to(Builder& builder, Value* value, DType dtype) {
  if (Builder::dtype(value) == dtype) return value;
  return builder.op("Cast", {value}, {{"to", static_cast<int64_t>(dtype)}});
}

void set_operand(const Model& model, Node& node, const std::string& name, const Ints& values) {
  const std::optional<int> position = node.schema->input_position(name);
  if (!position) return node.set_attribute({name, values});
  const Value* before = node.input(*position);
  const DType dtype = before != nullptr ? Builder::dtype(before) : DType::kInt64;
  node.set_input(*position, builder_before(model, node).constant(Tensor::vector(values).cast(dtype)));
}

void write_sizes(Builder& builder, Node& node, int position, const std::vector<Dim>& sizes,
                 const std::map<int64_t, Value*>& computed) {
  if (const std::optional<Ints> fixed = constant_sizes(sizes); fixed && computed.empty())
    return node.set_input(position, builder.ints(*fixed));
  Values parts;
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    if (computed.contains(axis)) {
      parts.push_back(computed.at(axis));
    } else if (const std::optional<int64_t> size = sizes[axis].constant()) {
      parts.push_back(builder.ints({*size}));
    } else {
      parts.push_back(builder.op("Gather", {node.input(position), builder.ints({axis})}));
    }
  }
  node.set_input(position, builder.op("Concat", parts, {{"axis", 0}}));
}

void become(const Model& model, Node& node, const std::string& op_type, Value* operand) {
  node.op_type = op_type;
  node.schema = find_schema("", op_type, opset_of(model));
  for (const char* name : {"axis", "axes", "allowzero", "batch_dims"}) node.remove_attribute(name);
  node.set_inputs(operand != nullptr ? Values{node.input(0), operand} : Values{node.input(0)});
}

Value* named_input(const Node& node, std::string_view name) {
  const std::optional<int> position = node.schema->input_position(name);
  return position ? node.input(*position) : nullptr;
}

bool infers(const Model& model, Node& node) {
  try {
    infer_facts(model, node);
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool open_slice(const Model& model, Node& node, int64_t axis, const Dim& old_size, bool keeps_limits) {
  const NodeOperands operands(node);
  const std::vector<Dim> starts = operands.dims("starts");
  const std::vector<Dim> ends = operands.dims("ends");
  const Ints axes = operands.integers("axes");
  const Ints steps = named_input(node, "steps") != nullptr ? operands.integers("steps") : Ints{};
  for (size_t i = 0; i < std::min(starts.size(), ends.size()); ++i) {
    const int64_t sliced = i < axes.size() ? axes[i] : static_cast<int64_t>(i);
    if (normalize_axis(sliced, operands.rank(0)) != axis) continue;
    const int64_t step = i < steps.size() ? steps[i] : 1;
    if (!ends[i].is_constant() || step < 0 || less_equal(old_size, ends[i]) != Truth::kYes) return false;
    bool changed = false;
    const Value* stated = named_input(node, "ends");
    const int64_t far = stated != nullptr && stated->fact.dtype == DType::kInt32 ? INT32_MAX : INT64_MAX;
    const bool is_limit = keeps_limits && ends[i] != old_size;
    if (std::optional<Ints> fixed = constant_sizes(ends); fixed && (*fixed)[i] < INT32_MAX && !is_limit) {
      (*fixed)[i] = far;
      set_operand(model, node, "ends", *fixed);
      changed = true;
    }
    // A negative start selects a window, as in x[-128:]. It was not derived from the old size.
    const bool starts_in_front = !keeps_limits && less_equal(starts[i], -old_size) == Truth::kYes;
    if (std::optional<Ints> fixed = constant_sizes(starts); fixed && starts_in_front) {
      (*fixed)[i] = 0;
      set_operand(model, node, "starts", *fixed);
      changed = true;
    }
    return changed;
  }
  return false;
}

bool mentions(const Dim& size, const std::string& name) {
  return std::ranges::count(size.symbols(), name) > 0;
}

bool follows_extents(const Dim& size, const std::vector<FreedSize>& extents) {
  return size.has_unknown() ||
         std::ranges::any_of(extents, [&](const FreedSize& extent) { return mentions(size, extent.name); });
}

std::optional<int64_t> at_large_prime(const Dim& size) {
  return size.substitute([](const std::string&) { return std::optional<Dim>(1009); }).constant();
}

void edit_declared_shapes(Node& node, const std::function<void(std::vector<DeclaredDim>&)>& edit) {
  Graph& graph = node.graph();
  for (Value* output : node.outputs()) {
    if (output == nullptr) continue;
    if (output->declared && output->declared->type.shape) {
      Declaration declared = *output->declared;
      edit(*declared.type.shape);
      output->declared = std::make_shared<const Declaration>(std::move(declared));
    }
    for (size_t position = 0; output->is_output() && position < graph.outputs().size(); ++position) {
      Type& type = graph.output_declaration(position).type;
      if (graph.output(position) == output && type.shape) edit(*type.shape);
    }
  }
}

}  // namespace nnferry::simplify
