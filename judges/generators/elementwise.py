"""Random nodes of element-wise operators and Cast."""

import numpy as np
from onnx import helper

from judges.generators.cases import (
    Case,
    broadcastable,
    integer,
    pick,
    some_opset,
    some_shape,
    some_type,
    tensor,
)

UNARY = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor Identity IsNaN Log Neg Not
    Reciprocal Relu Round Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh HardSwish Mish BitwiseNot"""
BINARY = (
    """Add Sub Mul And Or Xor Equal Greater GreaterOrEqual Less LessOrEqual BitwiseAnd BitwiseOr BitwiseXor"""
)
ACTIVATIONS = {
    "Celu": ["alpha"],
    "Elu": ["alpha"],
    "HardSigmoid": ["alpha", "beta"],
    "LeakyRelu": ["alpha"],
    "Selu": ["alpha", "gamma"],
    "Shrink": ["bias", "lambd"],
    "Swish": ["alpha"],
    "ThresholdedRelu": ["alpha"],
}
NUMBERS = [np.dtype(name) for name in ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8")]


def operands(rng, dtype, count):
    shape = some_shape(rng)
    return [tensor(rng, pick(rng, shape, broadcastable(rng, shape)), dtype) for _ in range(count)]


def without_zeros(values):
    return np.where(values == 0, np.ones_like(values), values)


def unary(rng):
    operator = pick(rng, *UNARY.split())
    opset = some_opset(rng, operator)
    x = tensor(rng, some_shape(rng), some_type(rng, operator, opset))
    if x.dtype.kind == "f" and rng.random() < 0.3:
        x = np.asarray(np.round(2 * x) / 2)  # ties, zeros and the ends of domains
    return Case(operator, opset, [x])


def activation(rng):
    operator = pick(rng, *ACTIVATIONS)
    attributes = {name: pick(rng, None, rng.uniform(0.1, 2)) for name in ACTIVATIONS[operator]}
    return Case(operator, some_opset(rng, operator), [tensor(rng, some_shape(rng))], attributes)


def gelu(rng):
    attributes = {"approximate": pick(rng, None, "none", "tanh")}
    return Case("Gelu", 20, [tensor(rng, some_shape(rng, min_rank=2), low=-3)], attributes)


def prelu(rng):
    x = tensor(rng, some_shape(rng))
    slope = tensor(rng, broadcastable(rng, x.shape))
    return Case("PRelu", some_opset(rng, "PRelu"), [x, slope], constants=pick(rng, (), (1,)))


def is_inf(rng):
    x = rng.choice(np.float32([np.inf, -np.inf, np.nan, 0, 1]), some_shape(rng, min_rank=1))
    attributes = {name: pick(rng, None, 0, 1) for name in ("detect_negative", "detect_positive")}
    return Case("IsInf", some_opset(rng, "IsInf"), [x], attributes)


def binary(rng):
    operator = pick(rng, *BINARY.split())
    opset = some_opset(rng, operator)
    inputs = operands(rng, some_type(rng, operator, opset), 2)
    return Case(operator, opset, inputs, constants=pick(rng, (), (0,), (1,)))


def division(rng):
    operator = pick(rng, "Div", "Mod")
    opset = some_opset(rng, operator)
    a, b = operands(rng, some_type(rng, operator, opset), 2)
    fmod = 1 if a.dtype.kind == "f" and opset < 28 else pick(rng, None, 0, 1)
    attributes = {"fmod": fmod} if operator == "Mod" else {}
    return Case(operator, opset, [a, without_zeros(b)], attributes, constants=pick(rng, (), (1,)))


def power(rng):
    opset = some_opset(rng, "Pow")
    base = tensor(rng, some_shape(rng), some_type(rng, "Pow", opset))
    dtype = base.dtype if opset < 12 else pick(rng, np.float32, np.float64, np.int32, np.int64)
    exponent = tensor(rng, broadcastable(rng, base.shape), dtype, low=0)
    if base.dtype.kind != "f":
        base = np.asarray(np.abs(base))  # casting NaN to an integer is undefined
    return Case("Pow", opset, [base, exponent], constants=pick(rng, (), (1,)))


def bit_shift(rng):
    opset = some_opset(rng, "BitShift")
    x, amount = operands(rng, some_type(rng, "BitShift", opset), 2)
    return Case("BitShift", opset, [x * 25, np.abs(amount)], {"direction": pick(rng, "LEFT", "RIGHT")})


def variadic(rng):
    operator = pick(rng, "Max", "Min", "Mean", "Sum")
    opset = some_opset(rng, operator)
    dtype, count = some_type(rng, operator, opset), integer(rng, 1, 4)
    if opset >= 8:
        return Case(operator, opset, operands(rng, dtype, count))
    shape = some_shape(rng)
    return Case(operator, opset, [tensor(rng, shape, dtype) for _ in range(count)])


def where(rng):
    opset = some_opset(rng, "Where")
    condition, x, y = operands(rng, some_type(rng, "Where", opset, position=1), 3)
    return Case("Where", opset, [condition > 0, x, y])


def clip(rng):
    opset = some_opset(rng, "Clip")
    x = tensor(rng, some_shape(rng), some_type(rng, "Clip", opset))
    if opset < 11:
        bounds = {"min": pick(rng, None, rng.uniform(-3, 0)), "max": pick(rng, None, rng.uniform(0, 3))}
        return Case("Clip", opset, [x], bounds)
    if x.dtype.kind == "f":
        # Before version 12, ONNX Runtime clips float16 as float32.
        infinities = np.asarray(x * np.inf).astype(pick(rng, x.dtype, np.float16) if opset >= 12 else x.dtype)
        x = pick(rng, x, infinities)
    bounds = [pick(rng, None, tensor(rng, [], x.dtype)) for _ in range(2)]  # in any order
    return Case("Clip", opset, [x, *bounds], constants=pick(rng, (), (1, 2)))


def cast(rng):
    source, target = pick(rng, *NUMBERS), pick(rng, *NUMBERS)
    undefined_below_zero = source.kind == "f" and target.kind == "u"
    x = tensor(rng, some_shape(rng), source, low=0 if undefined_below_zero else -100, high=100)
    if rng.random() < 0.3:
        return Case("CastLike", some_opset(rng, "CastLike"), [x, np.zeros(1, target)])
    return Case("Cast", some_opset(rng, "Cast"), [x], {"to": helper.np_dtype_to_tensor_dtype(target)})


GENERATORS = {
    unary: 400,
    activation: 80,
    gelu: 10,
    prelu: 20,
    is_inf: 15,
    binary: 250,
    division: 80,
    power: 40,
    bit_shift: 20,
    variadic: 100,
    where: 20,
    clip: 80,
    cast: 150,
}
