import inspect
import json
import subprocess

import numpy as np
import onnx
import pytest

import nnferry
from judges.compare import assert_close
from judges.models.example_models import (
    PARAMS,
    SYMBOL,
    assert_computes_digits,
    assert_same_results,
    example,
    misleading_model,
    op_types,
    parsed,
    sample,
)
from judges.paths import MXNET_PYTHON
from judges.runtime import run_onnxruntime
from nnferry import onnxsim, version_converter
from nnferry.mxnet import export_model

pytestmark = pytest.mark.filterwarnings(
    "ignore::nnferry.NotVerifiedWarning", "error::nnferry.ArgumentWarning"
)
needs_mxnet = pytest.mark.skipif(not MXNET_PYTHON, reason="NNFERRY_MXNET_PYTHON is not set")


def parameters(function):
    return [[p.name, p.kind.name, repr(p.default)] for p in inspect.signature(function).parameters.values()]


def sizes(port):
    return [dim.dim_value or dim.dim_param or None for dim in port.type.tensor_type.shape.dim]


def test_convert_version_is_called_as_onnxs():
    assert parameters(version_converter.convert_version) == parameters(onnx.version_converter.convert_version)
    original = example("encoder")
    result = version_converter.convert_version(original, 12)
    assert result.opset_import[0].version == 12
    assert_same_results(result, original, {"x": sample(2, 3, 4)})
    for caught in (RuntimeError, version_converter.ConvertError):
        with pytest.raises(caught, match="TopK"):
            version_converter.convert_version(example("ranking"), 9)
    for arguments in (("model.onnx", 12), (original, "12")):
        with pytest.raises(TypeError):
            version_converter.convert_version(*arguments)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"dynamic": True, "dynamic_input_shapes": [(None, 1, 8, 8)]}, [None, 1, 8, 8]),
        (
            {"dynamic": True, "dynamic_input_shapes": [("n", 1, 8, 8)], "run_shape_inference": True},
            ["n", 1, 8, 8],
        ),
        ({"dynamic": True}, [None] * 4),
    ],
)
def test_export_model_frees_sizes(options, expected, tmp_path):
    path = tmp_path / "digits.onnx"
    assert export_model(str(SYMBOL), str(PARAMS), [(1, 1, 8, 8)], np.float32, str(path), **options) == str(
        path
    )
    graph = onnx.load(path).graph
    assert [sizes(port) for port in graph.input] == [expected]
    assert [port.name for port in graph.output] == ["softmax"]
    assert_computes_digits(path)


def test_export_model_takes_the_old_names_and_any_file_name(tmp_path):
    path = tmp_path / "digits.bin"
    with pytest.warns(nnferry.NotVerifiedWarning):
        export_model(SYMBOL, PARAMS, input_shape=[(3, 1, 8, 8)], input_type=["float32"], onnx_file_path=path)
    assert sizes(onnx.load(path).graph.input[0]) == [3, 1, 8, 8]


def test_export_model_replaces_a_file_of_any_name_and_does_not_write_into_it(tmp_path):
    old, target = tmp_path / "old", tmp_path / "model.bin"
    old.write_text("the only copy")
    target.hardlink_to(old)
    with pytest.warns(nnferry.NotVerifiedWarning):
        export_model(SYMBOL, PARAMS, onnx_file_path=target)
    assert old.read_text() == "the only copy"
    onnx.checker.check_model(onnx.load_from_string(target.read_bytes()))


@pytest.mark.parametrize("in_shapes", [[(2, 3)], [(2, 3), (2, 3)]])
def test_export_model_needs_no_shape_for_a_label_of_any_name(in_shapes, tmp_path):
    nodes = [{"op": "null", "name": name, "inputs": []} for name in ("x", "truth")]
    nodes.append({"op": "LogisticRegressionOutput", "name": "fit", "inputs": [[0, 0, 0], [1, 0, 0]]})
    symbol = tmp_path / "net.json"
    symbol.write_text(json.dumps({"nodes": nodes, "arg_nodes": [0, 1], "heads": [[2, 0, 0]]}))
    path = export_model(symbol, {}, in_shapes, onnx_file_path=tmp_path / "net.onnx")
    x = sample(2, 3)
    assert_close(run_onnxruntime(path, {"x": x})["fit"], 1 / (1 + np.exp(-x)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"in_shapes": (1, 1, 8, 8)}, "a list of shapes"),
        ({"in_shapes": []}, r"\['data'\]"),
        ({"in_types": []}, "in_types"),
        ({"dynamic_input_shapes": [(None, 1, 8, 8)]}, "dynamic=True"),
        ({"dynamic": True, "dynamic_input_shapes": [(None, 64)]}, "rank"),
        ({"sym": PARAMS}, "not an MXNet symbol"),
        ({"params": "absent.params"}, "absent.params"),
    ],
)
def test_export_model_refuses_a_wrong_call(options, message, tmp_path):
    right = {
        "sym": SYMBOL,
        "params": PARAMS,
        "in_shapes": [(1, 1, 8, 8)],
        "onnx_file_path": tmp_path / "m.onnx",
    }
    with pytest.raises(ValueError, match=message):
        export_model(**{**right, **options})


RECORD_WITH_MXNET = """
import inspect, json, mxnet as mx, numpy as np
mx.random.seed(0)
words, extra = mx.sym.var("words"), mx.sym.var("extra")
dense = mx.sym.FullyConnected(mx.sym.Embedding(words, input_dim=5, output_dim=2), num_hidden=3, name="dense")
total = mx.sym.elemwise_add(mx.sym.BatchNorm(dense, name="norm"), extra, name="total")
symbol = mx.sym.Group([total, dense])
run = symbol.simple_bind(mx.cpu(), words=(2, 4), extra=(2, 3))
arrays = {**run.arg_dict, **run.aux_dict}
for array in arrays.values():
    array[:] = mx.nd.random.uniform(0, 4, array.shape)
arrays["words"][:] = arrays["words"].floor()
np.savez("arrays.npz", **{name: array.asnumpy() for name, array in arrays.items()})
np.savez("outputs.npz", **{name: y.asnumpy() for name, y in zip(["total", "dense"], run.forward())})
signature = inspect.signature(mx.onnx.export_model).parameters.values()
print(json.dumps([symbol.tojson(), [[p.name, p.kind.name, repr(p.default)] for p in signature]]))
"""


@needs_mxnet
def test_export_model_takes_a_symbol_and_arrays_as_mx2onnx_does(tmp_path):
    done = subprocess.run(
        [MXNET_PYTHON, "-c", RECORD_WITH_MXNET], cwd=tmp_path, check=True, capture_output=True
    )
    graph, signature = json.loads(done.stdout)
    assert parameters(export_model)[: len(signature)] == signature

    class Symbol:
        def tojson(self):
            return graph

    class NDArray:
        def __init__(self, array):
            self.asnumpy = lambda: array

    arrays = dict(np.load(tmp_path / "arrays.npz"))
    feeds = {"words": arrays.pop("words").astype(np.int32), "extra": arrays.pop("extra")}
    arguments = {name: NDArray(array) for name, array in arrays.items() if "moving" not in name}
    statistics = {name: NDArray(array) for name, array in arrays.items() if "moving" in name}
    for params in ([arguments, statistics], arguments | statistics):
        path = export_model(Symbol(), params, [(2, 4), (2, 3)], [np.int32, np.float32], tmp_path / "m.onnx")
        onnx.checker.check_model(path, full_check=True)
        assert [port.name for port in onnx.load(path).graph.input] == ["words", "extra"]
        results = run_onnxruntime(path, feeds)
        assert list(results) == ["dense", "total"]  # mx2onnx lists them as it meets their nodes
        for name, expected in np.load(tmp_path / "outputs.npz").items():
            assert_close(results[name], expected)


def test_simplify_has_onnxsims_signature():
    original = pytest.importorskip("onnxsim")
    assert parameters(onnxsim.simplify) == parameters(original.simplify)
    assert set(original.onnx_simplifier.C._list_optimizers()) == set(onnxsim._PASSES_OF_OPTIMIZER)


def test_optimizers_map_to_passes_that_exist():
    nnferry.simplify(example("pooled"), skip=" ".join(onnxsim._PASSES_OF_OPTIMIZER.values()).split())


NETWORK = """g (float[N, 1, H] x) => (float[N, 1, H] y, float[N, 1, H] z)
    <float[1, 1, 1] w = {2}, float[1] one = {1}, float[1] half = {0.5}> {
    scale = Add(one, half)
    c = Conv(x, w)
    n = BatchNormalization(c, scale, half, half, one)
    y = Relu(n)
    z = Neg(y) }"""


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, []),
        ({"check_n": 3, "test_input_shapes": {"x": [2, 1, 5]}, "input_fill": "arange"}, []),
        ({"check_n": 1, "input_data": {"x": sample(2, 1, 5)}, "dynamic_input_shape": True}, []),
        ({"skip_fuse_bn": True}, ["BatchNormalization"]),
        ({"skipped_optimizers": ["fuse_bn_into_conv", "fuse_qkv"]}, ["BatchNormalization"]),
        ({"perform_optimization": False}, ["BatchNormalization"]),
        ({"perform_optimization": False, "skip_constant_folding": True}, ["Add", "BatchNormalization"]),
    ],
)
def test_simplify_leaves_what_it_is_told_to(options, kept):
    original = parsed(NETWORK)
    result, ok = onnxsim.simplify(original, **options)
    assert ok is True
    assert sorted(op_types(result)) == sorted(["Conv", "Relu", "Neg", *kept])
    assert sizes(result.graph.input[0]) == ["N", 1, "H"] and result.graph.value_info
    assert_same_results(result, original, {"x": sample(3, 1, 4)})


def test_simplify_changes_shapes_outputs_and_opset(tmp_path):
    onnx.save(parsed(NETWORK), tmp_path / "in.onnx")
    result, ok = onnxsim.simplify(
        str(tmp_path / "in.onnx"),
        overwrite_input_shapes={None: [-1, 1, 6]},
        unused_output=["z"],
        target_opset_version=11,
        output_path=str(tmp_path / "out.onnx"),
    )
    assert ok and result == onnx.load(tmp_path / "out.onnx")
    assert sizes(result.graph.input[0]) == ["N", 1, 6] and result.opset_import[0].version == 11
    assert op_types(result) == ["Conv", "Relu"]
    result, _ = onnxsim.simplify(parsed(NETWORK), overwrite_input_shapes={"x": ["batch", 1, None]})
    assert sizes(result.graph.input[0]) == ["batch", 1, "H"]


def test_simplify_keeps_large_results_and_defaults_on_request():
    model = parsed("""g (float[999] x, float w = {2}) => (float[999] y) <int64[1] s = {999}> {
        c = Expand(w, s) y = Max(x, c) }""")
    assert op_types(onnxsim.simplify(model)[0]) == ["Max"]
    assert len(onnxsim.simplify(model, mutable_initializer=True)[0].graph.input) == 2
    ramp = parsed("""g (float[999] x) => (float[999] y) <float a = {0}, float b = {999}, float c = {1}> {
        r = Range(a, b, c) y = Max(x, r) }""")
    assert op_types(onnxsim.simplify(ramp)[0]) == ["Max"]
    assert op_types(onnxsim.simplify(ramp, tensor_size_threshold="1KB")[0]) == ["Range", "Max"]


def test_simplify_is_not_ok_with_a_check_that_cannot_be_made():
    model = parsed("g (float[2] x) => (float[2] y) { a = own.Magic(x) y = Identity(a) }")
    with pytest.warns(nnferry.NotVerifiedWarning):
        assert [onnxsim.simplify(model, check_n)[1] for check_n in (0, 1)] == [True, False]


def test_simplify_returns_the_original_if_verification_fails(tmp_path):
    model, inputs = misleading_model()
    with pytest.warns(nnferry.NotVerifiedWarning, match="returned as it was"):
        assert onnxsim.simplify(model, input_data=inputs, output_path=tmp_path / "out.onnx") == (model, False)
    assert not list(tmp_path.iterdir())


def test_simplify_says_what_it_cannot_do():
    with pytest.raises(nnferry.UnsupportedError, match="initializers_as_constants, custom_rewriter"):
        onnxsim.simplify(parsed(NETWORK), initializers_as_constants=False, custom_rewriter=print)
    for options, message in (({"check_rtol": 0.1}, "check_rtol"), ({"skipped_optimizers": ["typo"]}, "typo")):
        with pytest.warns(nnferry.ArgumentWarning, match=message):
            onnxsim.simplify(parsed(NETWORK), **options)
