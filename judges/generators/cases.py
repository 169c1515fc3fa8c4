"""Random one-node models. A generator takes a numpy Generator and returns a Case; agreement.py judges it."""

import functools
import zlib
from dataclasses import dataclass, field

import numpy as np
import onnx
from onnx import helper, numpy_helper

STANDARD_OPSET = 21  # imported beside another domain's
NEWEST_JUDGED_OPSET = 28  # the last that ONNX Runtime loads
COMMON_TYPES = [
    *[("float", np.float32)] * 5,
    ("double", np.float64),
    ("int32", np.int32),
    ("int64", np.int64),
    ("uint8", np.uint8),
    ("bool", np.bool_),
]


@dataclass
class Case:
    operator: str
    opset: int  # of `domain`
    inputs: list  # arrays, lists of arrays for sequences, or None where an input is left out
    attributes: dict = field(default_factory=dict)  # one that is None is left out; an array becomes a tensor
    outputs: int = 1
    domain: str = ""
    constants: tuple = ()  # the positions of the inputs that are initializers

    def __str__(self):
        inputs = "".join(
            f"\n  {'constant' if index in self.constants else 'input'} {index}: {_describe(value)}"
            for index, value in enumerate(self.inputs)
        )
        return f"{self.operator} at opset {self.opset}, {self.attributes}, {self.outputs} outputs{inputs}"


def _describe(value):
    if not isinstance(value, np.ndarray):
        return repr(value)
    return f"{value.dtype}{list(value.shape)} {value.tolist() if value.size <= 24 else ''}"


def draw(generator, count):
    """The same cases on every run. Each has its own seed, so one can be drawn again by its position."""
    seed = zlib.crc32(generator.__name__.encode())
    return [generator(np.random.default_rng([seed, index])) for index in range(count)]


def build_model(cases):
    """One model with a node for each case, and its feeds. The cases share their domain and opset.

    The outputs are in the order of the cases and have no declared type.
    """
    graph, feeds = onnx.GraphProto(name="cases"), {}
    for number, case in enumerate(cases):
        _add_case(graph, feeds, case, f"case{number}")
    opsets = {"": STANDARD_OPSET, cases[0].domain: cases[0].opset}
    imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=10), feeds


def _add_case(graph, feeds, case, name):
    inputs = ["" if value is None else f"{name}_x{index}" for index, value in enumerate(case.inputs)]
    outputs = [f"{name}_y{index}" for index in range(case.outputs)]
    for index, value in enumerate(case.inputs):
        if value is None:
            continue
        value = value if isinstance(value, list) else np.asarray(value)
        if index in case.constants:
            graph.initializer.append(numpy_helper.from_array(value, inputs[index]))
        else:
            graph.input.append(helper.make_value_info(inputs[index], type_of(value)))
            feeds[inputs[index]] = value
    while inputs and not inputs[-1]:
        inputs.pop()
    attributes = {
        key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
        for key, value in case.attributes.items()
    }
    graph.node.append(
        helper.make_node(case.operator, inputs, outputs, name, domain=case.domain, **attributes)
    )
    graph.output.extend(map(helper.make_empty_tensor_value_info, outputs))


def type_of(value):
    """An array's type with its shape, or that of a list of arrays without; an empty list holds floats."""
    if isinstance(value, list):
        element = helper.np_dtype_to_tensor_dtype(value[0].dtype) if value else onnx.TensorProto.FLOAT
        return helper.make_sequence_type_proto(helper.make_tensor_type_proto(element, None))
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def integer(rng, low, high):
    """From `low` to `high`, both included."""
    return int(rng.integers(low, high + 1))


def integers(rng, low, high, count):
    return [integer(rng, low, high) for _ in range(count)]


@functools.cache
def _all_versions():
    return [(each.domain, each.name, each.since_version) for each in onnx.defs.get_all_schemas_with_history()]


@functools.cache
def versions_of(operator, domain=""):
    return sorted(version for *name, version in _all_versions() if name == [domain, operator])


def some_opset(rng, operator, since=7, until=NEWEST_JUDGED_OPSET):
    """Each version of a standard operator has the same chance."""
    opsets = {max(version, since) for version in versions_of(operator) if version <= until}
    return pick(rng, *sorted(opsets))


def some_type(rng, operator, opset, position=0):
    """A type that the operator takes there, and for which ONNX Runtime tends to have a kernel."""
    allowed = onnx.defs.get_schema(operator, opset).inputs[position].types
    return pick(rng, *(dtype for name, dtype in COMMON_TYPES if f"tensor({name})" in allowed))


def some_shape(rng, min_rank=0, max_rank=4, empty=0.1):
    """`empty` is the chance that one size is zero."""
    shape = integers(rng, 1, 4, integer(rng, min_rank, max_rank))
    if shape and rng.random() < empty:
        shape[rng.integers(len(shape))] = 0
    return shape


def some_axes(rng, rank, count, negative=True):
    """Distinct axes in any order."""
    axes = rng.permutation(rank)[:count].tolist()
    return [axis - rank if negative and rng.random() < 0.5 else axis for axis in axes]


def some_axis(rng, rank, negative=True):
    return some_axes(rng, rank, 1, negative)[0]


def broadcastable(rng, shape):
    """A shape that broadcasts to `shape`."""
    return [pick(rng, size, size, 1) for size in shape[integer(rng, 0, len(shape)) :]]


def tensor(rng, shape, dtype=np.float32, low=-4, high=4):
    """Uniform values; unsigned ones start at zero."""
    match np.dtype(dtype).kind:
        case "f":
            values = rng.uniform(low, high, shape)
        case "b":
            values = rng.integers(0, 2, shape)
        case kind:
            values = rng.integers(max(low, 0) if kind == "u" else low, high + 1, shape)
    return np.asarray(values).astype(dtype)


def int64s(values):
    return None if values is None else np.array(values, np.int64)
