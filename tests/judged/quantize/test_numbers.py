"""What `nnferry quantize` writes, judged by ONNX Runtime on samples that it was not given."""

import json

import judges.no_telemetry  # noqa: F401

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from judges.program import nnferry
from judges.runtime import run_onnxruntime

CHANNELS = 16
GIVEN = 60


def uneven_network(activation):
    """Convolutions whose channels differ a thousandfold in size, which one scale per tensor cannot hold."""
    random = np.random.default_rng(0)
    sizes = np.geomspace(0.003, 3, CHANNELS)
    weights = {
        "expand": random.normal(0, 0.4, (CHANNELS, 3, 3, 3)) * sizes[:, None, None, None],
        "filter": random.normal(0, 0.3, (CHANNELS, 1, 3, 3)) / sizes[:, None, None, None],
        "project": random.normal(0, 0.3, (8, CHANNELS, 1, 1)),
        "low": np.array(0),
        "high": np.array(6),
    }
    bounds = ["low", "high"] if activation == "Clip" else []
    nodes = [
        helper.make_node("Conv", ["x", "expand"], ["a"], pads=[1] * 4),
        helper.make_node(activation, ["a", *bounds], ["b"]),
        helper.make_node("Conv", ["b", "filter"], ["c"], group=CHANNELS),
        helper.make_node(activation, ["c", *bounds], ["d"]),
        helper.make_node("Conv", ["d", "project"], ["y"]),
    ]
    return model_of(nodes, weights, [3, 12, 12], [8, 10, 10])


def outlier_network():
    """Products of which one input channel is a hundred times the others, as in a transformer."""
    random = np.random.default_rng(0)
    sizes = np.where(np.arange(128) == 5, 100, 1)
    weights = {
        "gain": sizes,
        "first": random.normal(0, 0.1, (128, 96)) / sizes[:, None],
        "second": random.normal(0, 0.1, (96, 128)),
    }
    nodes = [
        helper.make_node("Sin", ["x"], ["a"]),
        helper.make_node("Mul", ["a", "gain"], ["b"]),
        helper.make_node("Erf", ["a"], ["side"]),
        helper.make_node("Add", ["b", "side"], ["c"]),
        helper.make_node("MatMul", ["c", "first"], ["d"]),
        helper.make_node("Tanh", ["d"], ["e"]),
        helper.make_node("MatMul", ["e", "second"], ["y"]),
    ]
    return model_of(nodes, weights, [7, 128], [7, 128])


def model_of(nodes, weights, given, result):
    ports = [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["N", *shape])
        for name, shape in [("x", given), ("y", result)]
    ]
    used = {name for node in nodes for name in node.input}
    stored = [
        numpy_helper.from_array(weights[name].astype(np.float32), name) for name in weights if name in used
    ]
    graph = helper.make_graph(nodes, "network", ports[:1], ports[1:], stored)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def quantize(folder, model, *options):
    """The report, the written model, and the outputs of both models on new samples."""
    shape = [dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim[1:]]
    rows = np.random.default_rng(1).normal(0, 1, (GIVEN + 200, *shape)).astype(np.float32)
    onnx.save(model, folder / "model.onnx")
    np.save(folder / "rows.npy", rows[:GIVEN])
    call = ["quantize", "model.onnx", "-o", "out.onnx", "--inputs", "rows.npy", "--json", *options]
    report = json.loads(nnferry(*call, cwd=folder).stdout)
    written = onnx.load(folder / "out.onnx")
    onnx.checker.check_model(written, full_check=True)
    expected, actual = (
        run_onnxruntime(folder / name, {"x": rows[GIVEN:]})["y"] for name in ("model.onnx", "out.onnx")
    )
    return report, written, expected, actual


def operators_in_onnxruntime(folder):
    options = onnxruntime.SessionOptions()
    options.add_free_dimension_override_by_name("N", 1)
    options.optimized_model_filepath = str(folder / "fused.onnx")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    onnxruntime.InferenceSession(folder / "out.onnx", options)
    return [node.op_type for node in onnx.load(folder / "fused.onnx").graph.node]


def stored(model, dtype):
    return [numpy_helper.to_array(tensor) for tensor in model.graph.initializer if tensor.data_type == dtype]


def cosines(expected, actual):
    return np.sum(expected * actual, -1) / np.linalg.norm(expected, axis=-1) / np.linalg.norm(actual, axis=-1)


@pytest.mark.parametrize("activation", ["Relu", "Clip"])
def test_uneven_channels_need_no_layer_in_float(tmp_path, activation):
    report, _, expected, actual = quantize(tmp_path, uneven_network(activation), "--measure", "values")
    assert {layer["precision"] for layer in report["layers"]} == {"int8"}
    errors = np.sqrt(np.mean((expected - actual) ** 2, (0, 2, 3))) / expected.std((0, 2, 3))
    assert errors.max() < 0.1
    assert report["fidelity"][0]["error"] == pytest.approx(errors.max(), rel=0.25)


@pytest.mark.parametrize(
    ("options", "least"), [([], 0.998), (["--weights", "int8"], 0.998), (["--weights", "int4"], 0.99)]
)
def test_an_outlier_does_not_spoil_an_embedding(tmp_path, options, least):
    report, _, expected, actual = quantize(tmp_path, outlier_network(), *options)
    assert [output["measure"] for output in report["fidelity"]] == ["embedding"]
    assert "float32" not in {layer["precision"] for layer in report["layers"]}
    assert cosines(expected, actual).mean() > least


def test_neighbouring_weights_cannot_saturate_a_sum_of_16_bits(tmp_path):
    _, written, _, _ = quantize(tmp_path, outlier_network())
    matrices = [matrix.astype(int) for matrix in stored(written, onnx.TensorProto.INT8) if matrix.ndim == 2]
    assert len(matrices) == 2
    for matrix in matrices:
        pairs = matrix.reshape(-1, 2, matrix.shape[1])
        assert np.maximum(pairs, 0).sum(1).max() * 255 <= 32767
        assert np.minimum(pairs, 0).sum(1).min() * 255 >= -32768
        assert np.abs(matrix).max() > 100


def test_the_bytes_do_not_depend_on_the_threads(tmp_path):
    results = [quantize(tmp_path, uneven_network("Clip"), "--threads", threads)[1] for threads in ("1", "3")]
    assert results[0].SerializeToString() == results[1].SerializeToString()


def test_tensorrt_gets_symmetric_int8(tmp_path):
    _, written, expected, actual = quantize(tmp_path, uneven_network("Relu"), "--target", "tensorrt-10")
    assert not stored(written, onnx.TensorProto.UINT8) + stored(written, onnx.TensorProto.INT32)
    zero_points = [tensor for tensor in stored(written, onnx.TensorProto.INT8) if tensor.ndim < 2]
    assert zero_points and not any(tensor.any() for tensor in zero_points)
    assert np.sqrt(np.mean((expected - actual) ** 2)) < 0.1 * expected.std()


def test_a_runtime_without_quantized_onnx_is_refused(tmp_path):
    onnx.save(outlier_network(), tmp_path / "model.onnx")
    np.save(tmp_path / "rows.npy", np.ones((20, 7, 128), np.float32))
    call = ["quantize", "model.onnx", "-o", "out.onnx", "--inputs", "rows.npy", "--target", "ncnn"]
    assert "the runtime's own tool" in nnferry(*call, status=3, cwd=tmp_path).stderr


def test_onnxruntime_fuses_the_products_of_a_model_with_fixed_shapes(tmp_path):
    random = np.random.default_rng(0)
    weights = {"matrix": random.normal(0, 0.1, (128, 128)), "bias": random.normal(0, 0.1, 128)}
    nodes = [
        helper.make_node("MatMul", ["x", "matrix"], ["a"]),
        helper.make_node("Add", ["a", "bias"], ["y"]),
    ]
    quantize(tmp_path, model_of(nodes, weights, [7, 128], [7, 128]))
    assert "MatMulIntegerToFloat" in operators_in_onnxruntime(tmp_path)


def test_onnxruntime_takes_the_mean_of_an_image_in_integers(tmp_path):
    random = np.random.default_rng(0)
    weights = {"first": random.normal(0, 0.3, (16, 3, 3, 3)), "last": random.normal(0, 0.3, (8, 16, 1, 1))}
    nodes = [
        helper.make_node("Conv", ["x", "first"], ["a"]),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("ReduceMean", ["b"], ["c"], axes=[2, 3]),
        helper.make_node("Conv", ["c", "last"], ["y"]),
    ]
    _, _, expected, actual = quantize(
        tmp_path, model_of(nodes, weights, [3, 5, 5], [8, 1, 1]), "--measure", "values", "--tolerance", "0.3"
    )
    assert np.std(actual - expected) < 0.3 * expected.std(0).min()
    assert "QLinearGlobalAveragePool" in operators_in_onnxruntime(tmp_path)


@pytest.mark.parametrize(("has_last_layer", "precision"), [(True, "float32"), (False, "int8")])
def test_a_light_layer_after_a_float_one_is_quantized_only_if_no_other_is(
    tmp_path, has_last_layer, precision
):
    random = np.random.default_rng(0)
    first = random.normal(0, 0.2, (16, 8, 3, 3))
    weights = {
        "first": first - first.mean(1, keepdims=True),  # it ignores the large level that all channels share
        "light": random.normal(0, 0.2, (8, 16, 1, 1)),
        "last": random.normal(0, 0.2, (64, 8, 3, 3)),
        "gain": np.array(200),
    }
    nodes = [
        helper.make_node("ReduceMax", ["x"], ["largest"], axes=[1]),
        helper.make_node("Mul", ["largest", "gain"], ["level"]),
        helper.make_node("Add", ["x", "level"], ["raised"]),
        helper.make_node("Conv", ["raised", "first"], ["a"]),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("Conv", ["b", "light"], ["c"], name="light"),
        helper.make_node("Sigmoid", ["c"], ["d" if has_last_layer else "y"]),
        *([helper.make_node("Conv", ["d", "last"], ["y"], pads=[1] * 4)] if has_last_layer else []),
    ]
    model = model_of(nodes, weights, [8, 16, 16], [64 if has_last_layer else 8, 14, 14])
    light = quantize(tmp_path, model, "--measure", "values")[0]["layers"][1]
    assert light["precision"] == precision
    assert ("converting" in (light.get("reason") or "")) == has_last_layer
