#include "opset/rewrite.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "ops/core/signature.h"
#include "opset/type_widening.h"

namespace nnferry::opset {
namespace {

// For error messages: the graph input that keeps a value from being constant, or null if a short search finds
// none.
const Value* input_behind(const Value* value) {
  constexpr int kMaxSteps = 64;
  for (int step = 0; step < kMaxSteps && value->producer() != nullptr; ++step) {
    const auto inputs = value->producer()->inputs();
    const auto unknown =
        std::ranges::find_if(inputs, [](const Value* input) { return input && !input->fact.constant; });
    if (unknown == inputs.end()) break;
    value = *unknown;
  }
  return value->is_input() ? value : nullptr;
}

std::string origin_of(const Value& operand) {
  if (operand.fact.symbolic) return "it is computed from free sizes, as " + to_string(*operand.fact.symbolic);
  const Value* input = input_behind(&operand);
  if (input == nullptr) return "it is computed at run time";
  if (input->has_initializer())
    return fmt::format("it comes from {}, a weight that is also an input and so may be replaced",
                       quote(input->name()));
  return "it comes from input " + quote(input->name());
}

Attribute attribute_from(const AttributeSpec& spec, const Tensor& value) {
  switch (spec.type) {
    case AttributeType::kInt:
      return {spec.name, value.item<int64_t>()};
    case AttributeType::kInts:
      return {spec.name, value.ints()};
    case AttributeType::kFloat:
      return {spec.name, value.item<double>()};
    case AttributeType::kFloats:
      return {spec.name, value.as<float>().copy()};
    case AttributeType::kString:
      return {spec.name, value.strings().front()};
    default:
      return {spec.name, value};
  }
}

bool have_one_default(const AttributeSpec& a, const AttributeSpec& b) {
  return a.default_ints == b.default_ints && a.default_floats == b.default_floats &&
         a.default_strings == b.default_strings;
}

// Whether inference failed on a node inside a subgraph. That happens in a branch that is meant for other
// input shapes, and the node must still be converted.
bool cannot_succeed(const Node& node) {
  const auto is_blank = [](const Value* output) {
    return output == nullptr || output->fact.kind == Kind::kUnknown;
  };
  return node.graph().parent() != nullptr && std::ranges::all_of(node.outputs(), is_blank);
}

}  // namespace

Rewrite::Rewrite(const Model& model, Node& node, const Schema* next, const Target& target)
    : Patch(model, node, newest_opset()),
      next_(next),
      target_(target),
      facts_(facts_of(node.inputs())),
      operands_(node, facts_),
      draft_inputs_(node.inputs().begin(), node.inputs().end()),
      draft_attributes_(node.attributes()),
      draft_outputs_(node.outputs().size()) {}

Term Rewrite::input(size_t position) {
  require(node().input(position) != nullptr, "input {} is missing", position);
  return term(node().input(position));
}

Term Rewrite::input(std::string_view name) {
  const std::optional<Term> given = optional_input(name);
  require(given.has_value(), "input '{}' is missing", name);
  return *given;
}

std::optional<Term> Rewrite::optional_input(std::string_view name) {
  const std::optional<int> position = node().schema->input_position(name);
  if (!position || node().input(*position) == nullptr) return std::nullopt;
  return term(node().input(*position));
}

bool Rewrite::wants(size_t output) const {
  return node().output(output) != nullptr && node().output(output)->is_used();
}

bool Rewrite::has(std::string_view name) const {
  return (node().attribute(name) != nullptr ? known(name) : operands_).has(name);
}

bool Rewrite::is_known(std::string_view name) const {
  const Attribute* given = node().attribute(name);
  return !operands_.run_time(name) && (given == nullptr || given->reference.empty());
}

const Operands& Rewrite::known(std::string_view name) const {
  if (is_known(name)) return operands_;
  if (node().attribute(name) != nullptr) unsupported("'{}' is set by the function's caller", name);
  unsupported("'{}' must be a constant, but {}", name,
              origin_of(*node().input(*node().schema->input_position(name))));
}

int64_t Rewrite::integer(std::string_view name, std::optional<int64_t> fallback) const {
  return known(name).integer(name, fallback);
}

double Rewrite::real(std::string_view name, std::optional<double> fallback) const {
  return known(name).real(name, fallback);
}

std::string Rewrite::text(std::string_view name, std::optional<std::string_view> fallback) const {
  return known(name).text(name, fallback);
}

void Rewrite::set(Attribute attribute) {
  const auto same = std::ranges::find(draft_attributes_, attribute.name, &Attribute::name);
  if (same != draft_attributes_.end()) {
    *same = std::move(attribute);
  } else {
    draft_attributes_.push_back(std::move(attribute));
  }
}

void Rewrite::drop(std::string_view name) {
  std::erase_if(draft_attributes_, [&](const Attribute& attribute) { return attribute.name == name; });
  const std::optional<int> position = node().schema->input_position(name);
  if (position && *position < std::ssize(draft_inputs_)) draft_inputs_[*position] = nullptr;
}

void Rewrite::drop_default(std::string_view name) {
  if (!has(name)) return;
  const Attribute* given = node().attribute(name);
  const AttributeSpec* spec = node().schema->attribute(name);
  const bool is_default = given != nullptr && given->tensors.empty() && given->ints == spec->default_ints &&
                          given->floats == spec->default_floats && given->strings == spec->default_strings;
  if (!is_default) unsupported("{} has no '{}' at opset {}", node().op_type, name, target_.opset);
  drop(name);
}

void Rewrite::set_input(std::string_view name, Value* value) {
  const size_t position = next_->input_position(name).value();
  if (position >= draft_inputs_.size()) draft_inputs_.resize(position + 1);
  draft_inputs_[position] = value;
}

void Rewrite::keep_outputs(size_t count) {
  for (size_t position = count; position < draft_outputs_; ++position) {
    if (wants(position)) {
      unsupported("{} has no output '{}' at opset {}", node().op_type, node().schema->output(position)->name,
                  target_.opset);
    }
  }
  draft_outputs_ = std::min(count, draft_outputs_);
}

void Rewrite::attribute_to_input(std::string_view name) {
  const std::optional<Tensor> value = tensor(name);
  drop(name);
  if (value) set_input(name, constant(*value));
}

void Rewrite::input_to_attribute(std::string_view name) {
  const std::optional<Tensor> value = tensor(name);
  drop(name);
  if (value) set(attribute_from(*next_->attribute(name), *value));
}

void Rewrite::make_axes_non_negative(std::string_view attribute, int64_t added_axes) {
  Ints axes = integers(attribute);
  if (std::ranges::none_of(axes, [](int64_t axis) { return axis < 0; })) return;
  for (int64_t& axis : axes) axis += axis < 0 ? input(0).rank() + added_axes : 0;
  set(attribute_from(*next_->attribute(attribute), Tensor::vector(axes)));
}

void Rewrite::keep_changed_defaults() {
  for (const AttributeSpec& spec : next_->attributes) {
    const AttributeSpec* before = node().schema->attribute(spec.name);
    if (before == nullptr || before->type != spec.type || have_one_default(*before, spec)) continue;
    // If the node sets the attribute, the draft either has it too or the step dropped it on purpose.
    if (has(spec.name) || std::ranges::count(draft_attributes_, spec.name, &Attribute::name) > 0) continue;
    if (const std::optional<Tensor> value = tensor(spec.name)) set(attribute_from(spec, *value));
  }
}

void Rewrite::require_fit(const Node& next) const {
  std::vector<std::string> misfits = form_violations(next);
  if (misfits.empty()) misfits = type_violations(*next_, facts_of(next.inputs()), facts_of(next.outputs()));
  if (!misfits.empty()) unsupported("in {}-{}, {}", next_->name, next_->version, misfits.front());
}

Values Rewrite::stepped() {
  keep_changed_defaults();
  std::map<std::string, DType> original_types;  // the original type of each type variable that is widened
  for (size_t position = 0; position < draft_inputs_.size(); ++position) {
    Value*& value = draft_inputs_[position];
    const Parameter* parameter = next_->input(position);
    if (value == nullptr || parameter == nullptr) continue;
    if (const std::optional<DType> wider = exact_wider_type(*next_, *parameter, value->fact)) {
      if (!parameter->type_variable.empty()) original_types[parameter->type_variable] = value->fact.dtype;
      value = term(value).cast(*wider);
    }
  }

  Node& next = place(*next_, draft_inputs_, draft_attributes_);
  for (size_t position = 0; position < draft_outputs_; ++position)
    next.add_output(node().output(position) != nullptr ? graph().fresh_name(next.name) : "");
  next.name = node().name;
  next.domain = node().domain;
  next.annotations = node().annotations;
  require_fit(next);
  if (!cannot_succeed(node())) infer_placed(next);
  require_fit(next);
  stepped_ = &next;

  Values outputs(next.outputs().begin(), next.outputs().end());
  for (size_t position = 0; position < outputs.size(); ++position) {
    const auto entry = original_types.find(next_->output(position)->type_variable);
    if (outputs[position] != nullptr && entry != original_types.end())
      outputs[position] = term(outputs[position]).cast(entry->second);
  }
  return outputs;
}

Values Rewrite::repeat(const Node& other, const Values& inputs, Attributes attributes) {
  const std::vector<std::string> misfits = type_violations(*other.schema, facts_of(inputs));
  if (!misfits.empty()) unsupported("in {}, {}", other.op_type, misfits.front());
  Node& copy = place(*other.schema, inputs, std::move(attributes));
  copy.domain = other.domain;
  for (const Value* output : other.outputs())
    copy.add_output(output != nullptr ? graph().fresh_name(copy.name) : "");
  infer_placed(copy);
  return {copy.outputs().begin(), copy.outputs().end()};
}

Values Rewrite::repeat_decomposed(const Node& other) {
  Values outputs = repeat(other, {other.inputs().begin(), other.inputs().end()});
  to_decompose_ = made_nodes_.back();
  return outputs;
}

void Rewrite::finish() {
  if (!applied()) replace_with(stepped());
}

}  // namespace nnferry::opset
