// A node that the profile lacks for its element type gets a Cast on each side. If those are illegal too, each
// Cast moves up through its producer, until no tensor of that type is left.

#include <algorithm>

#include "ir/op_types.h"
#include "ops/traits/query.h"
#include "opset/forms/bounds.h"
#include "opset/forms/forms.h"
#include "opset/forms/numbers.h"
#include "opset/rules.h"
#include "opset/type_widening.h"
#include "target/legality.h"

namespace nnferry::opset {
namespace {

// Whether the operator gives the same integers in any type that holds its operands and results.
bool is_exact_arithmetic(const Node& node, DType carrier) {
  if (is_any_of(node, {"Div", "Mod"})) return is_integer(carrier);
  return is_any_of(node,
                   {"Abs", "Add", "CumSum", "MatMul", "Mul", "Neg", "Range", "ReduceSum", "Sign", "Sub"});
}

bool is_index(const Parameter& parameter) {
  const TypeSet& types = parameter.types;
  return types.allows("tensor", DType::kInt64) && !types.allows("tensor", DType::kFloat) &&
         !types.allows("tensor", DType::kUint8);
}

// A Slice states "to the end" with the largest integer.
Term as_index(Rewrite& r, Term index, DType carrier) {
  if (!index.fact().constant || carrier != DType::kInt32) return converted(index, carrier);
  Ints values = index.fact().constant->ints();
  for (int64_t& value : values) value = std::clamp<int64_t>(value, INT32_MIN, INT32_MAX);
  return r.term(r.constant(Tensor::of(index.fact().constant->shape(), values).cast(carrier)));
}

bool shares_type(const Parameter* parameter, const Parameter& with) {
  return parameter != nullptr && !with.type_variable.empty() &&
         parameter->type_variable == with.type_variable;
}

void require_same_results(Rewrite& r, const Node& node, const Value* operand, DType carrier) {
  const DType type = operand->fact.dtype;
  only_if(type != carrier && !depends_on_element_type(*node.schema));
  if (is_float(type)) return only_if(carrier == DType::kFloat && bit_width(type) < 32);
  only_if(is_integer(type) || type == DType::kBool);
  require_fit_in(r, operand, carrier);
  if (only_selects(*node.schema)) return;
  only_if(is_exact_arithmetic(node, carrier) && !is_unsigned(type) && bit_width(type) >= 32);
  require_fit_in(r, node.output(), carrier);
}

// Repeats the node with the carrier in place of the parameter's type. The outputs are not cast back.
Values repeated_in(Rewrite& r, const Node& node, const Parameter& parameter, DType carrier) {
  only_if(parameter.types.allows("tensor", carrier));
  Values inputs = inputs_of(node);
  for (size_t position = 0; position < inputs.size(); ++position) {
    Value*& input = inputs[position];
    if (input == nullptr || !shares_type(node.schema->input(position), parameter)) continue;
    if (is_index(parameter) && position > 0 && !has_class(node, OpClass::kElementwise)) {
      if (node.is("Slice") && !input->fact.constant) require_fit_in(r, input, carrier);
      input = as_index(r, r.term(input), carrier);
    } else {
      require_same_results(r, node, input, carrier);
      input = converted(r.term(input), carrier);
    }
  }
  only_if(!std::ranges::equal(inputs, node.inputs()));
  return r.repeat(node, inputs);
}

// The input that the profile objects to, or else the one that gives the node its type.
const Parameter& parameter_to_carry(Rewrite& r) {
  const Schema& schema = *r.node().schema;
  const std::optional<target::Violation> violation = target::why_illegal(*r.target().profile, r.node());
  if (violation && violation->reason == target::Violation::Reason::kType) {
    if (const std::optional<int> position = schema.input_position(violation->subject))
      return *schema.input(*position);
  }
  return target::main_parameter(schema);
}

Values cast_back(Rewrite& r, Values outputs) {
  for (size_t position = 0; position < outputs.size(); ++position) {
    outputs[position] =
        r.wants(position)
            ? static_cast<Value*>(r.term(outputs[position]).cast(Builder::dtype(r.node().output(position))))
            : nullptr;
  }
  return outputs;
}

// The node that computes the input of a Cast from bools or integers.
Node& producer_of_integers(Rewrite& r) {
  const Value* input = r.node().input(0);
  only_if(is_integer(input->fact.dtype) || input->fact.dtype == DType::kBool);
  only_if(input->producer() != nullptr && input->producer()->schema != nullptr &&
          input->producer()->subgraphs().empty());
  return *input->producer();
}

}  // namespace

Values carried_in(Rewrite& r, DType carrier) {
  only_if(is_standard(r.node()) && !has_class(r.node(), OpClass::kQuantized));
  const Parameter& parameter = parameter_to_carry(r);
  only_if(target::takes_type(*r.target().profile, *r.node().schema, parameter, carrier));
  if (r.node().is("Div") && carrier == DType::kFloat && is_integer(r.input(0).dtype()))
    return through_floats(r);
  return cast_back(r, repeated_in(r, r.node(), parameter, carrier));
}

Values through_floats(Rewrite& r) {
  const std::optional<Values> outputs = outputs_as_floats(r, r.node());
  only_if(outputs.has_value());
  return cast_back(r, *outputs);
}

Values cast_of_carried(Rewrite& r) {
  Node& producer = producer_of_integers(r);
  only_if(is_standard(producer));
  const size_t position = position_in_producer(r.input(0));
  const DType to = Builder::dtype(r.node().output());
  only_if(to == DType::kFloat || to == DType::kInt32 || to == DType::kInt64);
  if (producer.is("Cast") && is_integer(to) && !is_float(producer.input(0)->fact.dtype) &&
      bounds_of(producer.input(0)).lies_in(integers_of(r.input(0).dtype())))
    return {r.term(producer.input(0)).cast(to)};
  if (to == DType::kFloat || r.input(0).dtype() == DType::kBool) {
    if (const std::optional<Values> floats = outputs_as_floats(r, producer))
      return {r.term((*floats)[position]).cast(to)};
  }
  return {repeated_in(r, producer, *producer.schema->output(position), to)[position]};
}

// The decomposition ends in nodes that the Cast can move through. Those of IsNaN and IsInf would then assume
// that there is nothing to find.
Values cast_of_decomposed(Rewrite& r) {
  const Node& producer = producer_of_integers(r);
  only_if(find_decomposition(*producer.schema) != nullptr && !is_any_of(producer, {"IsInf", "IsNaN"}));
  only_if(!only_selects(*producer.schema) && !traits_of(producer).random);
  return r.repeat(r.node(), {r.repeat_decomposed(producer)[position_in_producer(r.input(0))]});
}

}  // namespace nnferry::opset
