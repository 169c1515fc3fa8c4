"""Well-known networks with seeded weights, written as exporters leave them.

BatchNormalization is not folded, attention and GELU are decomposed, and Reshape targets are computed.
"""

from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import TensorProto, helper, numpy_helper

CLASSES = 1000

Sizes = tuple[int | str, ...]


class Network:
    """Collects nodes and their weights. Each method returns the name of the value it adds."""

    def __init__(self) -> None:
        self.inputs: list[onnx.ValueInfoProto] = []
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.random = np.random.default_rng(0)

    def input(self, name: str, shape: Sizes, element_type: int = TensorProto.FLOAT) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, element_type, shape))
        return name

    def constant(self, values: npt.ArrayLike, dtype: npt.DTypeLike = np.float32) -> str:
        name = f"weight{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def ints(self, values: npt.ArrayLike) -> str:
        return self.constant(values, np.int64)

    def normal(self, spread: float, *shape: int) -> str:
        return self.constant(self.random.normal(0, spread, shape))

    def near_one(self, count: int) -> str:
        return self.constant(self.random.uniform(0.8, 1.2, count))

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def conv(self, x: str, channels: int, filters: int, size: int, stride: int = 1, group: int = 1) -> str:
        depth = channels // group
        kernel = self.normal((depth * size * size) ** -0.5, filters, depth, size, size)
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        return self.node("Conv", x, kernel, group=group, **window)

    def batch_norm(self, x: str, channels: int) -> str:
        scale, variance = self.near_one(channels), self.near_one(channels)
        bias, mean = self.normal(0.1, channels), self.normal(0.1, channels)
        return self.node("BatchNormalization", x, scale, bias, mean, variance)

    def conv_norm(
        self, x: str, channels: int, filters: int, size: int, stride: int = 1, group: int = 1
    ) -> str:
        return self.batch_norm(self.conv(x, channels, filters, size, stride, group), filters)

    def gemm(self, x: str, features: int, units: int) -> str:
        return self.node(
            "Gemm", x, self.normal(features**-0.5, units, features), self.normal(0.1, units), transB=1
        )

    def linear(self, x: str, features: int, units: int) -> str:
        product = self.node("MatMul", x, self.normal(features**-0.5, features, units))
        return self.node("Add", self.normal(0.1, units), product)

    def classify(self, x: str, channels: int) -> str:
        return self.gemm(self.node("Flatten", self.node("GlobalAveragePool", x)), channels, CLASSES)

    def model(self, output: str, shape: Sizes) -> onnx.ModelProto:
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, shape)]
        graph = helper.make_graph(self.nodes, "main", self.inputs, outputs, self.weights)
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def resnet50(batch: int = 1) -> onnx.ModelProto:
    net = Network()
    channels = 64
    x = net.node("Relu", net.conv_norm(net.input("image", (batch, 3, 224, 224)), 3, channels, 7, 2))
    x = net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width, blocks, first_stride in ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)):
        for stride in [first_stride] + [1] * (blocks - 1):
            y = net.node("Relu", net.conv_norm(x, channels, width, 1))
            y = net.node("Relu", net.conv_norm(y, width, width, 3, stride))
            y = net.conv_norm(y, width, 4 * width, 1)
            shortcut = x if channels == 4 * width else net.conv_norm(x, channels, 4 * width, 1, stride)
            x, channels = net.node("Relu", net.node("Add", y, shortcut)), 4 * width
    return net.model(net.classify(x, channels), (batch, CLASSES))


def arcface(batch: int = 1) -> onnx.ModelProto:
    """IR-ResNet-50."""
    net = Network()

    def prelu(x: str, channels: int) -> str:
        return net.node("PRelu", x, net.constant(net.random.uniform(0.1, 0.3, (channels, 1, 1))))

    channels = 64
    x = prelu(net.conv_norm(net.input("image", (batch, 3, 112, 112)), 3, channels, 3), channels)
    for width, blocks in ((64, 3), (128, 4), (256, 14), (512, 3)):
        for stride in [2] + [1] * (blocks - 1):
            y = prelu(net.conv_norm(net.batch_norm(x, channels), channels, width, 3), width)
            y = net.conv_norm(y, width, width, 3, stride)
            shortcut = x if stride == 1 else net.conv_norm(x, channels, width, 1, stride)
            x, channels = net.node("Add", y, shortcut), width
    x = net.gemm(net.node("Flatten", net.batch_norm(x, channels)), channels * 7 * 7, 512)
    return net.model(net.batch_norm(x, 512), (batch, 512))


def unet(batch: int = 1) -> onnx.ModelProto:
    net = Network()

    def two_convs(x: str, channels: int, filters: int) -> str:
        x = net.node("Relu", net.conv_norm(x, channels, filters, 3))
        return net.node("Relu", net.conv_norm(x, filters, filters, 3))

    x, channels, skips = net.input("image", (batch, 3, 256, 256)), 3, []
    for width in (16, 32, 64, 128):
        skips.append((two_convs(x, channels, width), width))
        x, channels = net.node("MaxPool", skips[-1][0], kernel_shape=[2, 2], strides=[2, 2]), width
    x = two_convs(x, channels, 2 * channels)
    for skip, width in reversed(skips):
        kernel, bias = net.normal((2 * width) ** -0.5, 2 * width, width, 2, 2), net.normal(0.1, width)
        x = net.node("ConvTranspose", x, kernel, bias, kernel_shape=[2, 2], strides=[2, 2])
        x = two_convs(net.node("Concat", skip, x, axis=1), 2 * width, width)
    return net.model(net.conv(x, 16, 2, 1), (batch, 2, 256, 256))


def mobilenet_v2(batch: int = 1) -> onnx.ModelProto:
    net = Network()

    def relu6(x: str) -> str:
        return net.node("Clip", x, net.constant(0), net.constant(6))

    channels = 32
    x = relu6(net.conv_norm(net.input("image", (batch, 3, 224, 224)), 3, channels, 3, 2))
    stages = (
        (1, 16, 1, 1),
        (6, 24, 2, 2),
        (6, 32, 3, 2),
        (6, 64, 4, 2),
        (6, 96, 3, 1),
        (6, 160, 3, 2),
        (6, 320, 1, 1),
    )
    for expansion, width, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            inner = expansion * channels
            y = x if expansion == 1 else relu6(net.conv_norm(x, channels, inner, 1))
            y = net.conv_norm(relu6(net.conv_norm(y, inner, inner, 3, stride, inner)), inner, width, 1)
            x, channels = net.node("Add", x, y) if channels == width else y, width
    return net.model(net.classify(relu6(net.conv_norm(x, channels, 1280, 1)), 1280), (batch, CLASSES))


def minilm() -> onnx.ModelProto:
    """MiniLM-L6, with a free batch and length."""
    net = Network()
    width, heads = 384, 12

    def size(x: str, axis: int) -> str:
        return net.node("Unsqueeze", net.node("Gather", net.node("Shape", x), net.ints(axis)), net.ints([0]))

    def reshape(x: str, *last: int) -> str:
        return net.node("Reshape", x, net.node("Concat", size(x, 0), size(x, 1), net.ints(last), axis=0))

    def layer_norm(x: str) -> str:
        return net.node("LayerNormalization", x, net.near_one(width), net.normal(0.1, width), epsilon=1e-12)

    def by_head(x: str, order: list[int]) -> str:
        return net.node("Transpose", reshape(net.linear(x, width, width), heads, width // heads), perm=order)

    def attention(x: str, bias: str) -> str:
        scores = net.node("MatMul", by_head(x, [0, 2, 1, 3]), by_head(x, [0, 2, 3, 1]))
        scores = net.node("Add", net.node("Div", scores, net.constant((width // heads) ** 0.5)), bias)
        mixed = net.node("MatMul", net.node("Softmax", scores, axis=-1), by_head(x, [0, 2, 1, 3]))
        return net.linear(reshape(net.node("Transpose", mixed, perm=[0, 2, 1, 3]), width), width, width)

    def gelu(x: str) -> str:
        gate = net.node("Add", net.node("Erf", net.node("Div", x, net.constant(2**0.5))), net.constant(1))
        return net.node("Mul", net.node("Mul", x, gate), net.constant(0.5))

    ids, mask = (
        net.input(name, ("batch", "length"), TensorProto.INT64) for name in ("input_ids", "attention_mask")
    )
    kept = net.node("Cast", net.node("Unsqueeze", mask, net.ints([1, 2])), to=TensorProto.FLOAT)
    bias = net.node("Mul", net.node("Sub", net.constant(1), kept), net.constant(np.finfo(np.float32).min))
    positions = net.node("Slice", net.ints([range(512)]), net.ints([0]), size(ids, 1), net.ints([1]))
    words = net.node("Gather", net.normal(1, 30522, width), ids)
    x = layer_norm(net.node("Add", words, net.node("Gather", net.normal(1, 512, width), positions)))
    for _ in range(6):
        x = layer_norm(net.node("Add", attention(x, bias), x))
        x = layer_norm(
            net.node("Add", net.linear(gelu(net.linear(x, width, 4 * width)), 4 * width, width), x)
        )
    return net.model(x, ("batch", "length", width))


def lstm(batch: int = 1) -> onnx.ModelProto:
    """Two layers of 256 units over 128 steps."""
    net = Network()
    steps, features, units = 128, 128, 256
    x = net.input("sequence", (steps, batch, features))
    for depth in (features, units):
        weights = net.normal(depth**-0.5, 1, 4 * units, depth), net.normal(units**-0.5, 1, 4 * units, units)
        x = net.node("LSTM", x, *weights, net.normal(0.1, 1, 8 * units), hidden_size=units)
        x = net.node("Squeeze", x, net.ints([1]))
    return net.model(x, (steps, batch, units))


def mlp(batch: int = 1) -> onnx.ModelProto:
    net = Network()
    x = net.node("Relu", net.gemm(net.input("features", (batch, 32)), 32, 64))
    x = net.node("Relu", net.gemm(x, 64, 64))
    return net.model(net.gemm(x, 64, 10), (batch, 10))
