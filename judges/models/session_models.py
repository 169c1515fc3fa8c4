"""Small models for the tests of sessions."""

import numpy as np
import onnx


def model_of(graph, opset=21, ir_version=10):
    imports = f'["" : {opset}, "ai.onnx.ml" : 3]'
    return onnx.parser.parse_model(f"<ir_version: {ir_version}, opset_import: {imports}> g {graph}")


def dense(width=256, seed=0):
    """The model, and its weights."""
    weights = np.random.default_rng(seed).standard_normal((width, width), np.float32) / np.float32(width)
    model = model_of(f"(float[N,{width}] x) => (float[N,{width}] y) {{ y = MatMul(x, w) }}")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    return model, weights


def counting_loop(step="next = Add(sum, one)"):
    """Adds one to x, n times."""
    return model_of(f"""(int64 n, float x) => (float y) <float one = {{1}}> {{
        y = Loop(n, "", x) <body = body (int64 i, bool on, float sum) => (bool on, float next) {{ {step} }}>
    }}""")


ENDLESS = {"n": 2**62, "x": 0.0}
