"""Fused and quantized graphs give the answers that were recorded from MXNet 1.9.1 with MKL-DNN."""

import copy
import json

import numpy as np
import onnx
import pytest

from judges.mxnet.answers import INT8_ANSWERS, decoded, decoded_by_name
from judges.mxnet.checkpoints import assert_computes, convert, write_checkpoint
from judges.program import nnferry, run_nnferry
from judges.runtime import run_onnxruntime

FUSED = [name for name in INT8_ANSWERS if name.endswith("-fused")]
QUANTIZED = [name for name in INT8_ANSWERS if name not in FUSED]


def converted(case, folder, *options, symbol=None):
    shapes = [f"{name}={','.join(map(str, array['shape']))}" for name, array in case["inputs"].items()]
    path = write_checkpoint(folder, symbol or case["symbol"], decoded_by_name(case["weights"]))
    return convert(path, folder, shapes, *options)


def assert_within_a_step(model, case, folder):
    """A step is 1/127 of an output's peak, and 1 for integers."""
    feeds = decoded_by_name(case["inputs"])
    names = [output.name for output in onnx.load(model).graph.output]
    for outputs in (run_onnxruntime(model, feeds), run_nnferry(model, feeds, folder)):
        for name, expected in zip(names, map(decoded, case["outputs"]), strict=True):
            assert (outputs[name].shape, outputs[name].dtype) == (expected.shape, expected.dtype), name
            step = np.abs(expected).max() / 127 if expected.dtype.kind == "f" else 1
            steps = np.abs(outputs[name] - expected).max() / step
            assert steps <= 1.01, name


@pytest.mark.parametrize("name", FUSED)
def test_fused_float(name, tmp_path):
    case = INT8_ANSWERS[name]
    expected = [*map(decoded, case["outputs"])]
    assert_computes(converted(case, tmp_path), decoded_by_name(case["inputs"]), expected, tmp_path)


@pytest.mark.parametrize("opset", [11, 17])
@pytest.mark.parametrize("name", QUANTIZED)
def test_quantized(name, opset, tmp_path):
    case = INT8_ANSWERS[name]
    assert_within_a_step(converted(case, tmp_path, "--opset", opset), case, tmp_path)


@pytest.mark.parametrize(("old", "new"), [("with_act", "with_relu"), ("_sg_mkldnn_", "_sg_onednn_")])
def test_names_of_other_versions(old, new, tmp_path):
    case = INT8_ANSWERS["residual-int8"]
    text = json.dumps(case["symbol"])
    assert old in text
    assert_within_a_step(converted(case, tmp_path, symbol=json.loads(text.replace(old, new))), case, tmp_path)


def test_convolutions_take_stored_int8_weights_without_a_shape(tmp_path):
    case = INT8_ANSWERS["residual-int8"]
    model = convert(
        write_checkpoint(tmp_path, case["symbol"], decoded_by_name(case["weights"])), tmp_path, []
    )
    graph = onnx.load(model).graph
    producers = {node.output[0]: node for node in graph.node}
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    weights = [producers[node.input[1]] for node in graph.node if node.op_type == "Conv"]
    found = [(node.op_type, types[node.input[0]]) for node in weights]
    assert found == [("DequantizeLinear", onnx.TensorProto.INT8)] * 4
    assert_within_a_step(model, case, tmp_path)


def test_a_fused_part_without_outputs_is_an_error(tmp_path):
    case = copy.deepcopy(INT8_ANSWERS["plain-uncalibrated"])
    (fused,) = (node for node in case["symbol"]["nodes"] if "subgraphs" in node)
    fused["subgraphs"][0]["nodes"][-1].update(op="_split_v2", attrs={})
    path = write_checkpoint(tmp_path, case["symbol"], decoded_by_name(case["weights"]))
    result = nnferry("convert", path, "-o", tmp_path / "net.onnx", status=2)
    assert "neither 'sections' nor 'indices'" in result.stderr
