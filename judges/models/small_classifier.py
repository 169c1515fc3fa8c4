"""A classifier of dense layers with samples for it, for the tests of quantize's interfaces."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

WIDTH = 32


def small_classifier(names=("first", "second", "third"), output="scores", rows=64):
    """A model with a layer of each name, and rows for its input x that lie in one clear class each."""
    random = np.random.default_rng(0)
    values = ["x", *(f"value{index}" for index in range(1, len(names))), "logits"]
    nodes, weights = [], []
    for index, name in enumerate(names):
        matrix = np.eye(WIDTH) + random.normal(0, 0.1 / WIDTH, (WIDTH, WIDTH))
        weights.append(numpy_helper.from_array(matrix.astype(np.float32), f"weights{index}"))
        nodes.append(helper.make_node("Relu", [values[index]], [f"positive{index}"]))
        nodes.append(
            helper.make_node("MatMul", [f"positive{index}", f"weights{index}"], [values[index + 1]], name)
        )
    nodes.append(helper.make_node("Softmax", ["logits"], [output]))
    ports = [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["N", WIDTH]) for name in ("x", output)
    ]
    graph = helper.make_graph(nodes, "classifier", ports[:1], ports[1:], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    samples = 4 * np.eye(WIDTH)[random.integers(WIDTH, size=rows)] + random.random((rows, WIDTH))
    return model, samples.astype(np.float32)
