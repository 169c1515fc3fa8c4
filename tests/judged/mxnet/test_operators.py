"""Each translation gives the answers that were recorded from MXNet 1.9.1."""

import copy

import numpy as np
import onnx
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

from judges.compare import assert_close
from judges.mxnet.answers import ANSWERS, INT8_ANSWERS, decoded, decoded_by_name
from judges.mxnet.checkpoints import assert_computes, convert, write_checkpoint
from judges.program import nnferry, run_nnferry
from judges.runtime import run_onnxruntime

# Operators that MXNet 1.9.1 runs only with a plug-in or with MKL-DNN: a case with the same meaning, and the
# operators in it to replace.
STAND_INS = {
    "WarpCTC": ("softmax-of-rows", {"SoftmaxOutput": "WarpCTC"}),
    "_contrib_BatchNormWithReLU": (
        "batch-norm-then-relu",
        {"BatchNorm": "_contrib_BatchNormWithReLU", "relu": "_copy"},
    ),
}

# The operator of MXNet 2 that replaces each output of the case "formulas-of-mxnet-2".
MXNET_2 = [
    ("log_sigmoid", {}),
    ("Activation", {"act_type": "log_sigmoid"}),
    ("mish", {}),
    ("Activation", {"act_type": "mish"}),
    ("LeakyReLU", {"act_type": "gelu_erf"}),
    ("LeakyReLU", {"act_type": "gelu_tanh"}),
    ("masked_softmax", {"temperature": "2"}),
    ("masked_log_softmax", {"temperature": "2", "axis": "1", "normalize": "False"}),
]


@pytest.fixture
def check(tmp_path):
    """Converts a recorded graph, or another with the same meaning, and judges it on the given runs."""

    def convert_and_judge(case, shapes, runs, symbol=None, options=()):
        path = write_checkpoint(tmp_path, symbol or case["symbol"], decoded_by_name(case["weights"]))
        model = convert(path, tmp_path, shapes, *type_options(runs[0]), *options)
        for run in runs:
            assert_computes(model, decoded_by_name(run["inputs"]), [*map(decoded, run["outputs"])], tmp_path)
        return onnx.load(model).graph

    return convert_and_judge


def type_options(run):
    return [f"--dtype={name}={array['dtype']}" for name, array in run["inputs"].items()]


def fixed_shapes(run):
    return [f"{name}={','.join(map(str, array['shape']))}" for name, array in run["inputs"].items()]


def names_read_in(graph):
    subgraphs = [each.g for node in graph.node for each in node.attribute if each.HasField("g")]
    return {name for node in graph.node for name in node.input}.union(*map(names_read_in, subgraphs))


def in_old_format(name, edit):
    """A recorded graph as MXNet wrote it before 0.9, once `edit` has changed each node."""
    symbol = copy.deepcopy(ANSWERS[name]["symbol"])
    del symbol["attrs"]
    for node in symbol["nodes"]:
        node["param"] = node.pop("attrs", {})
        node["inputs"] = [edge[:2] for edge in node["inputs"]]
        edit(node)
    return symbol


@pytest.mark.parametrize("name", ANSWERS)
def test_fixed_sizes(name, check):
    case = ANSWERS[name]
    for run in case["runs"]:
        graph = check(case, fixed_shapes(run), [run], options=["--no-verify"])
        declared = [[dim.dim_value for dim in each.type.tensor_type.shape.dim] for each in graph.output]
        assert declared == [output["shape"] for output in run["outputs"]]
        used = names_read_in(graph)
        assert all(initializer.name in used for initializer in graph.initializer)


@pytest.mark.parametrize("name", ANSWERS)
def test_other_opsets(name, tmp_path):
    case, model = ANSWERS[name], tmp_path / "net.onnx"
    path = write_checkpoint(tmp_path, case["symbol"], decoded_by_name(case["weights"]))
    run = case["runs"][-1]
    feeds, expected = decoded_by_name(run["inputs"]), [*map(decoded, run["outputs"])]
    options = [*(f"--shape={shape}" for shape in case["shapes"]), *type_options(run), "--no-verify"]
    for opset in [13, 11, 9, 7]:
        result = nnferry("convert", path, "-o", model, "--opset", opset, *options, status=None)
        if opset < 11 and result.returncode == 3:
            return
        assert result.returncode == 0, result.stderr
        onnx.checker.check_model(model, full_check=True)
        try:
            outputs = run_onnxruntime(model, feeds)
        except NoKernel:
            if opset >= 11:
                raise
            outputs = run_nnferry(model, feeds, tmp_path)
        for output, array in zip(onnx.load(model).graph.output, expected, strict=True):
            assert_close(outputs[output.name], array, f"{output.name} at opset {opset}")


@pytest.mark.parametrize("name", ANSWERS)
def test_free_sizes(name, check):
    case = ANSWERS[name]
    graph = check(case, case["shapes"], case["runs"])
    assert [each.name for each in graph.input] == list(case["runs"][0]["inputs"])
    names = case["output_names"]
    unique = [f"{name}_1" if name in names[:index] else name for index, name in enumerate(names)]
    assert [each.name for each in graph.output] == unique


def test_every_operator_is_recorded():
    cases = [*ANSWERS.values(), *INT8_ANSWERS.values()]
    recorded = {node["op"] for case in cases for node in case["symbol"]["nodes"]}
    recorded |= {"_contrib_boolean_mask", "_npx_nonzero"}  # in test_open_sizes.py
    _heading, *listed = nnferry("ops", "mxnet").stdout.splitlines()
    # MXNet 2's graphs also have other names for listed operators.
    assert {line.strip() for line in listed} <= recorded - {"null"} | set(STAND_INS) | {
        op for op, _ in MXNET_2
    }


@pytest.mark.parametrize(
    ("name", "operators"),
    [
        ("batch-dot-n-False-False", ["MatMul"]),
        ("batch-dot-n,2-False-True", ["Transpose", "MatMul"]),
        ("batch-dot-n,2-True-True", ["MatMul", "Transpose"]),
        ("sum-of-vector", ["ReduceSum", "ReduceSum"]),
        ("pooling-rounded-up", ["MaxPool"]),
        ("crop", ["Slice", "Slice", "Slice"]),
    ],
)
def test_takes_few_nodes(name, operators, check):
    run = ANSWERS[name]["runs"][0]
    assert [node.op_type for node in check(ANSWERS[name], fixed_shapes(run), [run]).node] == operators


def test_pooling_from_before_july_2016_rounds_up(check, tmp_path):
    case = ANSWERS["pooling-rounded-up"]
    symbol = in_old_format("pooling-rounded-up", lambda node: node["param"].pop("pooling_convention", None))
    check(case, case["shapes"], case["runs"], symbol)
    result = nnferry("convert", tmp_path / "net-symbol.json", "-o", tmp_path / "again.onnx")
    assert "before July 2016" in result.stdout + result.stderr


@pytest.mark.parametrize("op", STAND_INS)
def test_operator_that_mxnet_cannot_run_here(op, check):
    name, replacements = STAND_INS[op]
    case = copy.deepcopy(ANSWERS[name])
    for node in case["symbol"]["nodes"]:
        node["op"] = replacements.get(node["op"], node["op"])
    check(case, case["shapes"], case["runs"])


def test_activations_of_mxnet_2(check):
    case = copy.deepcopy(ANSWERS["formulas-of-mxnet-2"])
    nodes = case["symbol"]["nodes"]
    edges = {node["name"]: [index, 0, 0] for index, node in enumerate(nodes)}
    for head, (op, attributes) in zip(case["symbol"]["heads"], MXNET_2, strict=True):
        inputs = [edges["data"], edges["other"]] if op.startswith("masked") else [edges["data"]]
        nodes[head[0]].update(op=op, attrs=attributes, inputs=inputs)
    check(case, case["shapes"], case["runs"], options=["--opset", 11])


def test_scalar_on_left(check):
    def retire(node):
        old_names = {"_rminus_scalar": "_MinusScalar", "_rdiv_scalar": "_DivScalar"}
        if node["op"] in old_names:
            node["op"] = old_names[node["op"]]
            node["param"]["scalar_on_left"] = "True"

    case = ANSWERS["scalar"]
    check(case, case["shapes"], case["runs"], in_old_format("scalar", retire))


def test_batch_norm_without_listed_statistics(check):
    def unlist(node):
        node["inputs"] = node["inputs"][:3]
        node["attr"] = {"ctx_group": "stage1", "gamma_lr_mult": "0.1"}

    case = ANSWERS["batch-norm"]
    check(case, case["shapes"], case["runs"], in_old_format("batch-norm", unlist))


@pytest.mark.parametrize("name", ["convolution", "deconvolution"])
def test_channels_last(name, tmp_path):
    """MXNet has this layout on GPUs only, so the answers are those for NCHW, transposed."""

    def turned(array):
        return np.ascontiguousarray(np.moveaxis(array, 1, -1)) if array.ndim == 4 else array

    case = copy.deepcopy(ANSWERS[name])
    for node in case["symbol"]["nodes"]:
        node.setdefault("attrs", {})["layout"] = "NHWC"
    weights = {name: turned(array) for name, array in decoded_by_name(case["weights"]).items()}
    model = convert(write_checkpoint(tmp_path, case["symbol"], weights), tmp_path, [])
    for run in case["runs"]:
        expected = [turned(decoded(output)) for output in run["outputs"]]
        assert_computes(model, {"data": turned(decoded(run["inputs"]["data"]))}, expected, tmp_path)
