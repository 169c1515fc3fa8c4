// The same operator, with its operands stated differently.

#include <algorithm>
#include <vector>

#include "ir/op_types.h"
#include "ops/core/apply.h"
#include "ops/traits/query.h"
#include "opset/forms/forms.h"
#include "opset/shared/sliding_window.h"
#include "target/attribute_choices.h"
#include "target/profile.h"

namespace nnferry::opset {
namespace {

// A constant may grow to this size where the runtime cannot compute it.
constexpr int64_t kMaxFoldedBytes = int64_t{1} << 28;

// The bytes of the tensors, if all are known.
std::optional<int64_t> total_bytes(std::span<Value* const> values) {
  int64_t total = 0;
  for (const Value* value : values) {
    if (value == nullptr) continue;
    const std::optional<Ints> sizes = value->fact.sizes();
    if (!sizes || value->fact.kind != Kind::kTensor || value->fact.dtype == DType::kUnknown)
      return std::nullopt;
    total = checked_add(total, checked_multiply(element_count(*sizes), byte_width(value->fact.dtype)));
  }
  return total;
}

bool are_constant(std::span<Value* const> values) {
  return std::ranges::all_of(values,
                             [](const Value* value) { return value == nullptr || value->fact.constant; });
}

bool can_evaluate(const Node& node) {
  return is_standard(node) && !traits_of(node).random && node.subgraphs().empty() &&
         total_bytes(node.outputs()).value_or(INT64_MAX) <= kMaxFoldedBytes;
}

// An Identity gives a constant graph output its name.
bool can_fold(const Node& node) {
  if (!is_standard(node) || is_any_of(node, {"Constant", "Identity"})) return false;
  if (are_constant(node.outputs())) return true;
  return are_constant(node.inputs()) && can_evaluate(node);
}

// The value's contents, if a short chain of nodes computes it from constants.
std::optional<Tensor> computed_constant(const Value* value, int depth = 0) {
  constexpr int kMaxChain = 6;
  if (value->fact.constant) return value->fact.constant;
  const Node* node = value->producer();
  if (node == nullptr || depth == kMaxChain || !can_evaluate(*node)) return std::nullopt;
  std::vector<Datum> inputs;
  for (const Value* input : node->inputs()) {
    const std::optional<Tensor> known = input != nullptr ? computed_constant(input, depth + 1) : std::nullopt;
    if (input != nullptr && !known) return std::nullopt;
    inputs.push_back(known ? Datum(*known) : Datum());
  }
  require_runnable(*node);
  return evaluate_node(*node, inputs)[position_in_producer(value)].tensor();
}

// Lists whose default is one value for each axis.
bool repeats_default(const Attribute& given) {
  const auto is_all = [&](int64_t value) {
    return std::ranges::count(given.ints, value) == std::ssize(given.ints);
  };
  if (given.name == "dilations" || given.name == "strides") return is_all(1);
  return (given.name == "pads" || given.name == "output_padding") && is_all(0);
}

bool is_at_default(const Node& node, const Attribute& given) {
  const AttributeSpec* spec = node.schema->attribute(given.name);
  if (spec == nullptr || spec->required) return false;
  if (has_class(node, OpClass::kConvolution) || has_class(node, OpClass::kWindowPooling)) {
    if (repeats_default(given)) return true;
  }
  const bool has_value = !given.ints.empty() || !given.floats.empty() || !given.strings.empty();
  return has_value && given.ints == spec->default_ints && given.floats == spec->default_floats &&
         given.strings == spec->default_strings;
}

bool state_window(Rewrite& r, Attributes& attributes) {
  if (!is_any_of(r.node(), {"AveragePool", "Conv", "MaxPool"})) return false;
  SlidingWindow window(r);
  if (window.auto_pad == "NOTSET" && r.has("kernel_shape") && r.has("pads") && r.has("strides")) return false;
  only_if(window.auto_pad == "NOTSET" || !r.flag("ceil_mode"));
  window.resolve_same(r.input(0));
  attributes = attributes_without(r.node(), {"auto_pad"});
  attributes = with_attribute(attributes, {"kernel_shape", window.kernel});
  attributes = with_attribute(attributes, {"pads", window.pads});
  attributes = with_attribute(attributes, {"strides", window.strides});
  return true;
}

bool count_axis_from_front(Rewrite& r, Attributes& attributes) {
  const bool counts_axes_of_input =
      has_class(r.node(), OpClass::kAlongAxis) ||
      is_any_of(r.node(), {"Concat", "Gather", "GatherElements", "ScatterElements", "Split"});
  if (!counts_axes_of_input || r.node().schema->attribute("axis") == nullptr) return false;
  if (r.integer("axis", 0) >= 0) return false;
  attributes = with_attribute(attributes, {"axis", normalize_axis(r.integer("axis"), r.input(0).rank())});
  return true;
}

// `allowzero` means nothing to a shape without zeros.
bool drop_needless_allowzero(Rewrite& r, Attributes& attributes) {
  if (!r.node().is("Reshape") || !r.flag("allowzero") || std::ranges::count(r.integers("shape"), 0) > 0)
    return false;
  attributes.clear();
  return true;
}

// Repeats a broadcasting node with each input changed, and refuses if none was.
template <class Edit>
Values with_each_input(Rewrite& r, Edit change) {
  only_if(is_standard(r.node(), OpClass::kBroadcasting));
  Values inputs = inputs_of(r.node());
  for (Value*& input : inputs) input = change(r.term(input));
  only_if(!std::ranges::equal(inputs, r.node().inputs()));
  return r.repeat(r.node(), inputs);
}

}  // namespace

bool folds_without_growth(const Node& node) {
  return can_fold(node) &&
         (are_constant(node.outputs()) || total_bytes(node.outputs()) <= total_bytes(node.inputs()));
}

Values folded(Rewrite& r) {
  Values constants(r.node().outputs().size());
  only_if(can_fold(r.node()));
  for (size_t position = 0; position < constants.size(); ++position) {
    if (r.wants(position)) constants[position] = r.constant(*computed_constant(r.node().output(position)));
  }
  return constants;
}

Values unchanged_input(Rewrite& r) {
  const Term x = r.input(0), y = r.term(r.node().output());
  only_if(x.dtype() == y.dtype() && x.shape() == y.shape());
  return {x};
}

Values with_constant_operands(Rewrite& r) {
  Values inputs = inputs_of(r.node());
  for (Value*& input : inputs) {
    if (input == nullptr || input->fact.constant) continue;
    if (const std::optional<Tensor> known = computed_constant(input)) input = r.constant(*known);
  }
  only_if(!std::ranges::equal(inputs, r.node().inputs()));
  return r.repeat(r.node(), inputs);
}

Values without_defaults(Rewrite& r) {
  Attributes attributes = r.node().attributes();
  only_if(std::erase_if(attributes, [&](const Attribute& given) { return is_at_default(r.node(), given); }) >
          0);
  return r.repeat(r.node(), inputs_of(r.node()), std::move(attributes));
}

Values with_defaults(Rewrite& r) {
  const Node& node = r.node();
  const auto is_unwanted = [&](const std::string& name) {
    return std::ranges::any_of(
        target::forms_of(*r.target().profile, node.domain, node.op_type),
        [&](const target::Form& form) { return std::ranges::count(form.absent, name) > 0; });
  };
  Attributes attributes = node.attributes();
  for (const AttributeSpec& spec : node.schema->attributes) {
    if (node.attribute(spec.name) != nullptr || is_unwanted(spec.name)) continue;
    if (const std::optional<Attribute> stated = target::stated_default(spec)) attributes.push_back(*stated);
  }
  only_if(attributes.size() > node.attributes().size());
  return r.repeat(node, inputs_of(node), std::move(attributes));
}

Values with_plain_attributes(Rewrite& r) {
  Attributes attributes = r.node().attributes();
  only_if(state_window(r, attributes) || count_axis_from_front(r, attributes) ||
          drop_needless_allowzero(r, attributes));
  return r.repeat(r.node(), inputs_of(r.node()), std::move(attributes));
}

Values with_swapped_operands(Rewrite& r) {
  only_if(is_standard(r.node(), OpClass::kCommutative) && r.node().inputs().size() == 2);
  return r.repeat(r.node(), {r.input(1), r.input(0)});
}

// Or else the operand that is broadcast.
Values with_constant_last(Rewrite& r) {
  const Term a = r.input(0), b = r.input(1);
  only_if(!b.fact().constant && (a.fact().constant || b.shape() == r.term(r.node().output()).shape()));
  only_if(a.fact().constant || a.shape() != b.shape());
  return with_swapped_operands(r);
}

Values with_equal_ranks(Rewrite& r) {
  return with_each_input(
      r, [&](Term x) { return x.unsqueeze(iota(Builder::rank(r.node().output()) - x.rank())); });
}

Values with_expanded_operands(Rewrite& r) {
  return with_each_input(r, [&](Term x) {
    const std::optional<Ints> sizes = r.node().output()->fact.sizes();
    only_if(sizes.has_value());
    return x.fact().sizes() == sizes ? x : x.apply("Expand", {r.ints(*sizes)});
  });
}

}  // namespace nnferry::opset
