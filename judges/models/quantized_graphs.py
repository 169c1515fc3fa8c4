"""Random networks between QuantizeLinear and DequantizeLinear nodes, in the styles of several quantizers.

All scales are powers of two and all sums are short, so float32 computes the graphs without rounding. Every
runtime must therefore give the same bits, and the many ties show how each QuantizeLinear rounds.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import TensorProto, helper, numpy_helper

Array = npt.NDArray[Any]


@dataclass(frozen=True)
class Image:
    name: str
    channels: int
    height: int
    width: int
    scale: float = 0  # if it is dequantized with a single one


class Network:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.like_pytorch = seed % 4 == 0

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def op(self, op_type: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self.constant(given) for given in inputs]
        self.nodes.append(helper.make_node(op_type, names, [f"v{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def constant(self, array: Array) -> str:
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def zero_points(self, shape: tuple[int, ...], spread: int) -> Array:
        dtype = self.pick(np.int8, np.uint8)
        middle = 128 if dtype == np.uint8 else 0
        return np.array(middle + self.rng.integers(-spread, spread + 1, shape), dtype)

    def round_trip(self, x: str | Array, scale: Array, zero_point: Array, axis: int = 1) -> str:
        quantized = self.op("QuantizeLinear", x, scale, zero_point, axis=axis)
        if self.like_pytorch:
            quantized = self.op("Cast", quantized, to=helper.np_dtype_to_tensor_dtype(zero_point.dtype))
        return self.op("DequantizeLinear", quantized, scale, zero_point, axis=axis)

    def rounded(self, x: str, like: Image, per_channel: bool = False) -> Image:
        shape = (like.channels,) if per_channel else ()
        scale = np.array(2.0 ** self.rng.integers(-6, -4, shape), np.float32)
        name = self.round_trip(x, scale, self.zero_points(shape, 60))
        return Image(name, like.channels, like.height, like.width, 0 if per_channel else float(scale))

    def weights(self, shape: tuple[int, ...], axis: int) -> tuple[str, Array]:
        """Dequantized weights that keep the size of the values, and their scales."""
        parameters = self.pick((), (shape[axis],))
        power = np.round(np.log2(np.prod(shape) / shape[axis]) / 2) + 6
        scale = np.array(2.0 ** (self.rng.integers(0, 2, parameters) - power), np.float32)
        zero_point = self.zero_points(parameters, self.pick(0, 0, 9))
        if self.like_pytorch:
            floats = (self.rng.uniform(-2, 2, shape) * 2.0 ** (6 - power)).astype(np.float32)
            return self.round_trip(floats, scale, zero_point, axis), scale
        integers = self.rng.integers(0, 256, shape).astype(zero_point.dtype)
        return self.op("DequantizeLinear", integers, scale, zero_point, axis=axis), scale

    def bias(self, count: int, scale: Array) -> list[str | Array]:
        style = self.pick("none", "float", "integer")
        if style == "integer" and scale.all():
            integers = self.rng.integers(-9000, 9000, count).astype(np.int32)
            return [self.op("DequantizeLinear", integers, np.array(scale, np.float32), axis=0)]
        return [] if style == "none" else [(self.rng.integers(-32, 32, count) / 64).astype(np.float32)]

    def conv(self, x: Image, filters: int, size: int = 1, groups: int = 1, stride: int = 1) -> Image:
        dilation = self.pick(1, 1, 2)
        weights, scale = self.weights((filters, x.channels // groups, size, size), 0)
        window = {"strides": [stride] * 2, "dilations": [dilation] * 2, "pads": [size // 2 * dilation] * 4}
        name = self.op("Conv", x.name, weights, *self.bias(filters, scale * x.scale), group=groups, **window)
        return Image(name, filters, -(-x.height // stride), -(-x.width // stride))

    def activated(self, x: Image, per_channel: bool = False) -> Image:
        name = self.rounded(x.name, x).name if self.pick(False, False, True) else x.name
        kind = self.pick("Identity", "Relu", "Clip", "HardSigmoid")
        bounds = [np.array(bound, np.float32) for bound in (-0.7, 1.5)] if kind == "Clip" else []
        attributes = {"alpha": 0.25} if kind == "HardSigmoid" else {}
        if kind != "Identity":
            name = self.op(kind, name, *bounds, **attributes)
        return self.rounded(name, x, per_channel)

    def added(self, branch: Image, x: Image) -> Image:
        terms = [
            self.rounded(branch.name, branch).name if self.pick(True, True, False) else branch.name,
            x.name,
        ]
        total = self.op("Add", *terms[:: self.pick(1, -1)])
        return self.rounded(self.op("Relu", total) if self.pick(True, False) else total, x)

    def residual(self, x: Image) -> Image:
        return self.added(self.conv(self.activated(self.conv(x, self.pick(5, 16), 3)), x.channels), x)

    def inverted_residual(self, x: Image) -> Image:
        wide = self.activated(self.conv(x, self.pick(7, 24, 80, 128)), self.pick(True, False))
        stride = self.pick(1, 1, 2)
        wide = self.activated(self.conv(wide, wide.channels, self.pick(3, 5), wide.channels, stride))
        narrow = self.conv(wide, x.channels)
        return self.added(narrow, x) if stride == 1 else self.activated(narrow)

    def grouped(self, x: Image) -> Image:
        groups = self.pick(2, 4, 6)
        x = self.activated(self.conv(x, groups * self.pick(1, 3, 4)))
        return self.activated(self.conv(x, groups * self.pick(2, 17), 3, groups))

    def gated(self, x: Image) -> Image:
        squeezed = self.rounded(self.op("GlobalMaxPool", x.name), Image("", x.channels, 1, 1))
        gate = self.pick(self.activated(self.conv(squeezed, x.channels)), self.activated(x))
        return self.rounded(self.op("Mul", *[x.name, gate.name][:: self.pick(1, -1)]), x)

    def pooled(self, x: Image) -> Image:
        if self.pick(True, False):
            name = self.op("MaxPool", x.name, kernel_shape=[3, 3], pads=[1] * 4)
        else:
            name = self.op("Pad", x.name, np.array([0, 0, 1, 0, 0, 0, 0, 1]))
            name = self.op("AveragePool", name, kernel_shape=[2, 2])
        return self.rounded(name, x)

    def joined(self, x: Image) -> Image:
        other = self.conv(x, self.pick(3, 16))
        name = self.op("Concat", x.name, self.pick(other, self.activated(other)).name, axis=1)
        return self.rounded(name, Image("", x.channels + other.channels, x.height, x.width))

    def head(self, x: Image) -> list[str]:
        """Products with the pixels as rows: by weights, and by each other as in attention."""
        rows = self.op("Transpose", self.op("Reshape", x.name, np.array([0, x.channels, -1])), perm=[0, 2, 1])
        hidden = self.op("MatMul", rows, self.weights((x.channels, 12), 1)[0])
        hidden = self.op("Mul", hidden, (2.0 ** self.rng.integers(-1, 1, 12)).astype(np.float32))
        hidden = self.rounded(hidden, x).name
        few = self.op("Slice", hidden, np.array([0]), np.array([20]), np.array([1]))
        scores = self.op("MatMul", hidden, self.op("Transpose", few, perm=[0, 2, 1]))
        weights, scale = self.weights((70, x.channels), 0)
        flat = self.op("Reshape", rows, np.array([-1, x.channels]))
        return [scores, self.op("Gemm", flat, weights, *self.bias(70, scale * x.scale), transB=1)]


def draw_quantized_model(seed: int) -> tuple[onnx.ModelProto, dict[str, Array]]:
    """A model and its inputs. One in five has an image that is large enough to be cut into bands."""
    net = Network(seed)
    height, width = (61, 50) if seed % 5 == 0 else net.rng.integers(1, 20, 2).tolist()
    x = Image("x", net.pick(1, 3, 3, 8), height, width)
    shape = [net.pick(1, 2), x.channels, height, width]
    x = net.activated(net.conv(net.rounded("x", x), net.pick(6, 16, 64), 3, stride=net.pick(1, 2)))
    for _ in range(3):
        blocks = (net.residual, net.inverted_residual, net.inverted_residual, net.grouped, net.gated)
        x = net.pick(*blocks, net.pooled, net.joined)(x)
    outputs = [x.name, *net.head(x)]
    graph = helper.make_graph(
        net.nodes,
        "quantized",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        net.constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model, {"x": net.rng.standard_normal(shape).astype(np.float32)}
