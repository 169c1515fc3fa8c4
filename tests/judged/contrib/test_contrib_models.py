"""Whole models as ONNX Runtime's tools and skl2onnx write them."""

import json

import judges.no_telemetry  # noqa: F401

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

from judges.compare import assert_close, assert_mentions
from judges.generators.cases import build_model, draw
from judges.generators.ort_exporters import channels_last_max_pool
from judges.generators.ort_quantizers import quantized_attention, quantized_embedding
from judges.paths import DATA
from judges.program import EXECUTORS, nnferry, run_nnferry
from judges.runtime import run_onnxruntime

CASES = DATA / "contrib"
RNG = np.random.default_rng(0)


def floats(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def model_of(text, opset, **weights):
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]> {text}'
    )
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in weights.items())
    return model


def operators_of(path):
    return {node.op_type for node in onnx.load(path).graph.node}


def assert_same_outputs(actual, expected):
    for name, value in expected.items():
        assert_close(actual[name], value, name)


def reference_steps(path, feeds, folder):
    np.savez(folder / "timed.npz", **feeds)
    report = json.loads(
        nnferry("bench", path, "--inputs", folder / "timed.npz", "--runs", 1, "--profile", "--json").stdout
    )
    return [step["op"] for step in report["profile"] if step["kernel"].startswith("reference")]


QUANTIZED = {
    "bnb4": {"i": np.int64([3, 30])},
    "lstm_dynamic": {"x": floats(5, 1, 8)},
    "q4": {"i": np.int64([3, 30])},
    "q4_gather": {"i": np.int64([3, 30])},
    "where_qoperator": {"x": floats(2, 8), "c": floats(2, 8) > 0},
}


@pytest.mark.parametrize("name", QUANTIZED)
def test_quantized_models_run_and_convert(name, tmp_path):
    path, feeds, out = CASES / f"{name}.onnx", QUANTIZED[name], tmp_path / "out.onnx"
    expected = run_onnxruntime(path, feeds)
    for options in EXECUTORS.values():
        assert_same_outputs(run_nnferry(path, feeds, tmp_path, *options), expected)

    assert "verification passed" in nnferry("convert", path, "-o", out, "--without", "com.microsoft").stdout
    assert {node.domain for node in onnx.load(out).graph.node} == {""}
    assert_same_outputs(run_onnxruntime(out, feeds), expected)

    nnferry("convert", path, "-o", out, "--dequantize")
    assert not [
        op for op in operators_of(out) if "Quant" in op or "Linear" in op or "Bits" in op or "Bnb" in op
    ]
    np.testing.assert_allclose(
        run_onnxruntime(out, feeds)["y"], expected["y"], atol=0.03 * abs(expected["y"]).max()
    )


def test_a_quantized_lstm_has_a_kernel_and_a_measured_error(tmp_path):
    path, out = CASES / "lstm_dynamic.onnx", tmp_path / "out.onnx"
    assert reference_steps(path, QUANTIZED["lstm_dynamic"], tmp_path) == []
    assert "off by at most 0.0" in nnferry("convert", path, "-o", out, "--dequantize").stdout
    assert operators_of(out) == {"LSTM"}


@pytest.mark.parametrize("generator", [quantized_attention, quantized_embedding, channels_last_max_pool])
def test_fused_quantized_nodes_need_no_reference_kernel(generator, tmp_path):
    model, feeds = build_model(draw(generator, 4))
    onnx.save(model, tmp_path / "model.onnx")
    assert set(reference_steps(tmp_path / "model.onnx", feeds, tmp_path)) <= {"ReduceSum"}  # of a small mask


def test_a_text_pipeline_runs(tmp_path):
    texts = np.array(["Fast ferries, a fast ferry", "the model crosses", "?"])
    path = tmp_path / "labels.onnx"
    model = onnx.load(CASES / "sk_tfidf.onnx")
    model.graph.output[1].CopyFrom(
        onnx.helper.make_tensor_value_info("probabilities", onnx.TensorProto.FLOAT, None)
    )
    onnx.save(model, path)
    assert_same_outputs(run_nnferry(path, {"X": texts}, tmp_path), run_onnxruntime(path, {"X": texts}))


def four_bit_layer(opset, accuracy_level=0, scale=1.0):
    rng = np.random.default_rng(1)
    attributes = f"K=256, N=256, block_size=64, accuracy_level={accuracy_level}"
    return model_of(
        f"""g (float[4,256] x) => (float[4,256] y) {{
            y = com.microsoft.MatMulNBits<{attributes}>(x, b, s)
        }}""",
        opset,
        b=rng.integers(0, 256, [256, 4, 32], np.uint8),
        s=np.float32(scale * rng.uniform(0.01, 0.02, [256, 4])),
    )


def optimized_outputs(model, feeds, saved_as=None):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.optimized_model_filepath = str(saved_as or "")
    return {"y": onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)[0]}


@pytest.mark.parametrize("opset", [13, 21])
@pytest.mark.parametrize("command", ["convert", "simplify"])
def test_decomposed_weights_stay_small_and_precise(command, opset, tmp_path):
    path, out, feeds = tmp_path / "in.onnx", tmp_path / "out.onnx", {"x": floats(4, 256)}
    onnx.save(four_bit_layer(opset), path)
    assert "verification passed" in nnferry(command, path, "-o", out, "--without", "com.microsoft").stdout
    assert out.stat().st_size < 1.1 * path.stat().st_size
    assert_same_outputs(optimized_outputs(onnx.load(out), feeds), run_onnxruntime(path, feeds))


@pytest.mark.parametrize("options", EXECUTORS.values())
@pytest.mark.parametrize(("accuracy_level", "scale", "status"), [(4, 1.0, 0), (0, 1.0, 1), (4, 1.1, 1)])
def test_int8_activations_are_accepted_only_where_allowed(accuracy_level, scale, status, options, tmp_path):
    feeds = {"x": floats(4, 256)}
    np.savez(tmp_path / "x.npz", **feeds)
    np.savez(tmp_path / "y.npz", **run_onnxruntime(four_bit_layer(21, accuracy_level=4), feeds))
    onnx.save(four_bit_layer(21, accuracy_level, scale), tmp_path / "model.onnx")
    recorded = ["--inputs", tmp_path / "x.npz", "--expect", tmp_path / "y.npz"]
    nnferry("run", tmp_path / "model.onnx", *recorded, *options, status=status)


# ONNX Runtime turns this into each kind of convolution, pooling and upsampling on blocks of channels.
IMAGE_MODEL = """g (float[1,3,12,12] x, float[1,6,6,36] other) => (float[1,40,6,6] y) {
    first = Conv<pads=[1,1,1,1]>(x, w1, b1)
    a = Relu(first)
    depthwise = Conv<pads=[1,1,1,1], group=32>(a, w2)
    grouped = Conv<pads=[1,1,1,1], group=2>(depthwise, w3)
    sum = Add(grouped, a)
    largest = MaxPool<kernel_shape=[2,2], strides=[2,2]>(sum)
    mean = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(largest)
    nearest = Resize<coordinate_transformation_mode="asymmetric", nearest_mode="floor">(mean, , twice)
    linear = Resize<mode="linear">(mean, , twice)
    peak = GlobalMaxPool(linear)
    level = GlobalAveragePool(nearest)
    gate = Add(peak, level)
    gated = Mul(linear, gate)
    joined = Concat<axis=1>(gated, nearest)
    left = Conv(joined, w4)
    channels_first = Transpose<perm=[0,3,1,2]>(other)
    right = Conv(channels_first, w5)
    y = Add(left, right)
}"""


def test_a_model_saved_with_channels_in_blocks(tmp_path):
    shapes = {
        "w1": [32, 3, 3, 3],
        "b1": [32],
        "w2": [32, 1, 3, 3],
        "w3": [32, 16, 3, 3],
        "w4": [40, 64, 1, 1],
        "w5": [40, 36, 1, 1],
    }
    weights = {name: floats(*shape) / 4 for name, shape in shapes.items()}
    model = model_of(IMAGE_MODEL, 17, twice=np.float32([1, 1, 2, 2]), **weights)
    feeds = {"x": floats(1, 3, 12, 12), "other": floats(1, 6, 6, 36)}
    path, out = tmp_path / "saved.onnx", tmp_path / "out.onnx"
    expected = optimized_outputs(model, feeds, saved_as=path)
    if "ReorderOutput" not in operators_of(path):
        pytest.skip("ONNX Runtime has no blocks of channels on this processor")
    for options in EXECUTORS.values():
        assert_same_outputs(run_nnferry(path, feeds, tmp_path, *options), expected)
    assert (
        "depend on the processor" in nnferry("convert", path, "-o", out, "--without", "com.microsoft").stdout
    )
    assert {node.domain for node in onnx.load(out).graph.node} == {""}
    assert_same_outputs(run_onnxruntime(out, feeds), expected)


def test_attention_shows_its_scores(tmp_path):
    model = model_of(
        """g (float[2,3,8] q, float[2,4,8] k, int32[2,4] mask) => (float[2,3,8] y, float[2,2,3,4] scores) {
            y, keys, values, scores = com.microsoft.MultiHeadAttention<num_heads=2>(q, k, k, , mask)
        }""",
        17,
    )
    feeds = {"q": floats(2, 3, 8), "k": floats(2, 4, 8), "mask": np.int32([[1, 1, 1, 0], [1, 1, 1, 1]])}
    onnx.save(model, tmp_path / "model.onnx")
    for options in EXECUTORS.values():
        assert_same_outputs(
            run_nnferry(tmp_path / "model.onnx", feeds, tmp_path, *options), run_onnxruntime(model, feeds)
        )


@pytest.mark.parametrize(
    ("operator", "names_an_opset"), [("com.microsoft.Stranger", False), ("Stranger", False), ("Gelu", True)]
)
def test_only_an_operator_of_another_opset_is_blamed_on_the_opset(operator, names_an_opset, tmp_path):
    onnx.save(
        model_of(f"g (float[2] x) => (float[2] y) {{ y = {operator}(x) }}", 17), tmp_path / "model.onnx"
    )
    np.savez(tmp_path / "x.npz", x=floats(2))
    message = nnferry("run", tmp_path / "model.onnx", "--inputs", tmp_path / "x.npz", status=3).stderr
    assert_mentions(message, "its first version is 20" if names_an_opset else "does not know this operator")
    assert ("opset" in message.replace(str(tmp_path), "")) == names_an_opset
