"""Keeps ONNX Runtime's integer products exact.

On x86 without VNNI, its products of uint8 and int8 saturate, and those of two uint8 do not. Adding 128 to the
weights and to their zero point turns one into the other, and changes no result.
"""

import platform
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

# The positions of each operator's weights and their zero point.
WEIGHTS = {
    "ConvInteger": {1: 3},
    "DynamicQuantizeLSTM": {1: 9, 2: 11},
    "DynamicQuantizeMatMul": {1: 3},
    "MatMulInteger": {1: 3},
    "MatMulIntegerToFloat": {1: 5},
    "QAttention": {1: 7},
    "QGemm": {3: 5},
    "QLinearConv": {3: 5},
    "QLinearMatMul": {3: 5},
}
SATURATES = platform.machine() == "x86_64" and "vnni" not in Path("/proc/cpuinfo").read_text()


def _has_signed_input(node: onnx.NodeProto, signed: dict[str, onnx.TensorProto]) -> bool:
    position = {"MatMulIntegerToFloat": 4, "QAttention": 6}.get(node.op_type, 2)
    return not node.op_type.startswith("Dynamic") and any(
        name in signed for name in node.input[position:][:1]
    )


def with_exact_products(source: Path | onnx.ModelProto) -> Path | onnx.ModelProto:
    """The source itself, unless this processor needs a changed copy."""
    if not SATURATES:
        return source
    contents = source.read_bytes() if isinstance(source, Path) else source.SerializeToString()
    if not any(name.encode() in contents for name in WEIGHTS):
        return source
    model = onnx.load(source) if isinstance(source, Path) else onnx.load_from_string(contents)
    signed = {each.name: each for each in model.graph.initializer if each.data_type == onnx.TensorProto.INT8}
    for number, node in enumerate(model.graph.node):
        for weights, zero_point in WEIGHTS.get(node.op_type, {}).items():
            names = [*node.input, *[""] * zero_point]
            are_signed = names[weights] in signed and (names[zero_point] in signed or not names[zero_point])
            if not are_signed or _has_signed_input(node, signed):
                continue
            node.input.extend([""] * (zero_point + 1 - len(node.input)))
            for position in (weights, zero_point):
                values = numpy_helper.to_array(signed[names[position]]) if names[position] else np.int8(0)
                node.input[position] = f"unsigned/{number}/{position}"
                unsigned = np.asarray(values.astype(np.int16) + 128, np.uint8)
                model.graph.initializer.append(numpy_helper.from_array(unsigned, node.input[position]))
    return model
