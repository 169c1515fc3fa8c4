#include "mxnet/to_onnx/idioms.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

Translate unary(const char* op_type) {
  return [=](Builder& b, MxNode& n) { return b.op(op_type, {n.input(0)}); };
}

Value* square(Builder& b, MxNode& n) { return b.op("Mul", {n.input(0), n.input(0)}); }
Value* rsqrt(Builder& b, MxNode& n) { return b.op("Reciprocal", {b.op("Sqrt", {n.input(0)})}); }

Value* cast(Builder& b, MxNode& n) {
  const std::optional<DType> dtype = n.dtype("dtype");
  require(dtype.has_value(), "attribute 'dtype' is missing; MXNet requires it");
  return cast_to(b, n.input(0), *dtype);
}

Fact expects_its_shape(Backwards& node) { return Fact::tensor(DType::kUnknown, node.output.shape); }

// ONNX would broadcast where MXNet reports an error.
Values of_one_shape(Values values) {
  const Shape& first = Builder::shape(values.front());
  for (const Value* value : values) unify(first, Builder::shape(value), "the shapes of its inputs");
  return values;
}

Translate elementwise(const char* op_type) {
  return [=](Builder& b, MxNode& n) { return b.op(op_type, of_one_shape({n.input(0), n.input(1)})); };
}

Translate broadcasting(const char* op_type) {
  return [=](Builder& b, MxNode& n) { return b.op(op_type, {n.input(0), n.input(1)}); };
}

Value* add_n(Builder& b, MxNode& n) {
  n.ignore({"num_args"});
  return b.op("Sum", of_one_shape(n.inputs()));
}

enum class Side { kLeft, kRight };

Translate with_scalar(const char* op_type, Side side = Side::kRight) {
  return [=](Builder& b, MxNode& n) {
    Value* x = n.input(0);
    if (!n.flag("is_int", true) && !is_float(b.dtype(x))) x = cast_to(b, x, DType::kDouble);
    Value* scalar = b.scalar_like(n.real("scalar"), x);
    // Until April 2016 an attribute chose the side.
    return n.flag("scalar_on_left", side == Side::kLeft) ? b.op(op_type, {scalar, x})
                                                         : b.op(op_type, {x, scalar});
  };
}

}  // namespace

Translations arithmetic_translations() {
  return {
      {"Cast", cast, expects_its_shape},
      {"abs", unary("Abs"), expects_its_output},
      {"ceil", unary("Ceil"), expects_its_output},
      {"cos", unary("Cos"), expects_its_output},
      {"erf", unary("Erf"), expects_its_output},
      {"exp", unary("Exp"), expects_its_output},
      {"floor", unary("Floor"), expects_its_output},
      {"log", unary("Log"), expects_its_output},
      {"negative", unary("Neg"), expects_its_output},
      {"reciprocal", unary("Reciprocal"), expects_its_output},
      {"relu", unary("Relu"), expects_its_output},
      {"rsqrt", rsqrt, expects_its_output},
      {"sigmoid", unary("Sigmoid"), expects_its_output},
      {"sign", unary("Sign"), expects_its_output},
      {"sin", unary("Sin"), expects_its_output},
      {"softsign", unary("Softsign"), expects_its_output},
      {"sqrt", unary("Sqrt"), expects_its_output},
      {"square", square, expects_its_output},
      {"tanh", unary("Tanh"), expects_its_output},

      {"add_n", add_n, expects_its_output},
      {"elemwise_add", elementwise("Add"), expects_its_output},
      {"elemwise_sub", elementwise("Sub"), expects_its_output},
      {"elemwise_mul", elementwise("Mul"), expects_its_output},
      {"elemwise_div", elementwise("Div"), expects_its_output},
      {"_maximum", elementwise("Max"), expects_its_output},
      {"_minimum", elementwise("Min"), expects_its_output},
      {"_power", elementwise("Pow"), expects_its_output},

      {"broadcast_add", broadcasting("Add")},
      {"broadcast_sub", broadcasting("Sub")},
      {"broadcast_mul", broadcasting("Mul")},
      {"broadcast_div", broadcasting("Div")},
      {"broadcast_maximum", broadcasting("Max")},
      {"broadcast_minimum", broadcasting("Min")},
      {"broadcast_power", broadcasting("Pow")},

      {"_plus_scalar", with_scalar("Add"), expects_its_output},
      {"_minus_scalar", with_scalar("Sub"), expects_its_output},
      {"_rminus_scalar", with_scalar("Sub", Side::kLeft), expects_its_output},
      {"_mul_scalar", with_scalar("Mul"), expects_its_output},
      {"_div_scalar", with_scalar("Div"), expects_its_output},
      {"_rdiv_scalar", with_scalar("Div", Side::kLeft), expects_its_output},
      {"_maximum_scalar", with_scalar("Max"), expects_its_output},
      {"_minimum_scalar", with_scalar("Min"), expects_its_output},
      {"_power_scalar", with_scalar("Pow"), expects_its_output},
      {"_rpower_scalar", with_scalar("Pow", Side::kLeft), expects_its_output},
  };
}

}  // namespace nnferry::mxnet
