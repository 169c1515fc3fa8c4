"""ResNet-50 with seeded weights, written as exporters leave it: BatchNormalization is not folded."""

import numpy as np
import numpy.typing as npt
import onnx
from onnx import TensorProto, helper, numpy_helper

INPUT_NAME = "image"
INPUT_SHAPE = (1, 3, 224, 224)
CLASSES = 1000
STAGES = ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2))  # width, blocks, stride


class Network:
    """Collects nodes and their weights. Each method returns the name of the value it adds."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.random = np.random.default_rng(0)

    def weight(self, values: npt.NDArray[np.float64]) -> str:
        name = f"weight{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    def node(self, op: str, *inputs: str, **attributes: int | list[int]) -> str:
        name = f"{op.lower()}{len(self.nodes)}"
        node = helper.make_node(op, inputs, [name], name)
        node.attribute.extend(helper.make_attribute(key, value) for key, value in attributes.items())
        self.nodes.append(node)
        return name

    def conv_norm(self, x: str, channels: int, filters: int, size: int, stride: int = 1) -> str:
        spread = (channels * size * size) ** -0.5
        kernel = self.weight(self.random.normal(0, spread, (filters, channels, size, size)))
        y = self.node("Conv", x, kernel, kernel_shape=[size] * 2, strides=[stride] * 2, pads=[size // 2] * 4)
        scale, variance = (self.weight(self.random.uniform(0.8, 1.2, filters)) for _ in range(2))
        bias, mean = (self.weight(self.random.normal(0, 0.1, filters)) for _ in range(2))
        return self.node("BatchNormalization", y, scale, bias, mean, variance)

    def bottleneck(self, x: str, channels: int, width: int, stride: int) -> str:
        y = self.node("Relu", self.conv_norm(x, channels, width, 1))
        y = self.node("Relu", self.conv_norm(y, width, width, 3, stride))
        y = self.conv_norm(y, width, 4 * width, 1)
        shortcut = x if channels == 4 * width else self.conv_norm(x, channels, 4 * width, 1, stride)
        return self.node("Relu", self.node("Add", y, shortcut))


def resnet50() -> onnx.ModelProto:
    net = Network()
    channels = 64
    x = net.node("Relu", net.conv_norm(INPUT_NAME, 3, channels, 7, 2))
    x = net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width, blocks, stride in STAGES:
        for block in range(blocks):
            x = net.bottleneck(x, channels, width, stride if block == 0 else 1)
            channels = 4 * width
    x = net.node("Flatten", net.node("GlobalAveragePool", x))
    matrix = net.weight(net.random.normal(0, channels**-0.5, (CLASSES, channels)))
    scores = net.node("Gemm", x, matrix, net.weight(net.random.normal(0, 0.1, CLASSES)), transB=1)
    graph = helper.make_graph(
        net.nodes,
        "resnet50",
        [helper.make_tensor_value_info(INPUT_NAME, TensorProto.FLOAT, INPUT_SHAPE)],
        [helper.make_tensor_value_info(scores, TensorProto.FLOAT, (1, CLASSES))],
        net.weights,
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
