"""--outputs, and the refusals that advise it."""

import json
import re

import numpy as np
import onnx
import pytest

from judges.compare import assert_close, assert_mentions
from judges.marks import needs_mxnet, needs_shared
from judges.mxnet.checkpoints import convert, write_checkpoint
from judges.mxnet.corpus import OUTSIDE_CODE, corpus_graphs
from judges.mxnet.interpreter import run_in_mxnet
from judges.mxnet.small_graphs import graph_of, input_shapes, node, variable
from judges.mxnet.two_layer_model import HIDDEN, WEIGHTS, X, two_layers
from judges.program import nnferry, run_nnferry
from judges.runtime import run_onnxruntime


def advice_in(message):
    return re.search(r"with --outputs (\S+)", message)[1]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("fc1", {"fc1_output": HIDDEN}),
        ("fwd@1,fc1_output", {"fwd_output": np.maximum(HIDDEN, 0), "fc1_output": HIDDEN}),
    ],
)
def test_what_the_layers_do_not_need_disappears(names, expected, tmp_path):
    path = write_checkpoint(tmp_path, two_layers(), {"arg:w1": WEIGHTS["arg:w1"]})
    model = convert(path, tmp_path, ["extra=2,2"], "--outputs", names)
    assert input_shapes(model) == {"data": ["batch", 2]}
    assert [weight.name for weight in onnx.load(model).graph.initializer] == ["w1"]
    for outputs in [
        run_onnxruntime(model, {"data": X}),
        run_nnferry(path, {"data": X, "extra": X}, tmp_path, "--outputs", names),
    ]:
        assert list(outputs) == list(expected)
        for name, array in expected.items():
            assert_close(outputs[name], array, name)


@pytest.mark.parametrize(("name", "columns"), [("parts", [0, 1]), ("parts_output1", [1])])
def test_a_node_with_several_outputs(name, columns, tmp_path):
    symbol = graph_of(
        variable("data"), node("SliceChannel", "parts", 0, num_outputs="2"), node("relu", "y", 1)
    )
    outputs = run_nnferry(write_checkpoint(tmp_path, symbol, {}), {"data": X}, tmp_path, "--outputs", name)
    assert {key: value.tolist() for key, value in outputs.items()} == {
        f"parts_output{column}": X[:, [column]].tolist() for column in columns
    }


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("fc_1", "did you mean 'fc1'"),
        ("fc1_ouput", "did you mean 'fc1_output'"),
        ("FC1_output", "did you mean 'fc1_output'"),
        ("embedding", "no layer"),
        ("fwd", "fwd@1 to fwd@2"),
    ],
)
def test_a_wrong_name(name, part, tmp_path):
    path = write_checkpoint(tmp_path, two_layers(), WEIGHTS)
    assert part in nnferry("inspect", path, "--outputs", name, status=2).stderr


def test_layers_of_an_onnx_model(tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 17]>
    g (float[N,2] x, float[N,2] extra) => (float[N,2] y) <float[2] w = {1, 2}> {
      [first] hidden = Relu(x)  scaled = Mul(hidden, w)  y = Add(scaled, extra) }"""
    source = tmp_path / "g.onnxtxt"
    source.write_text(text)
    for name in ["hidden", "first"]:
        model = convert(source, tmp_path, [], "--outputs", name)
        assert not onnx.load(model).graph.initializer
        assert_close(run_onnxruntime(model, {"x": X})["hidden"], np.maximum(X, 0))
    nnferry("diff", source, source, "--outputs", "scaled")
    assert "did you mean 'hidden'" in nnferry("check", source, "--outputs", "hiden", status=2).stderr


def test_the_advice_cuts_off_a_custom_operator(tmp_path):
    path = write_checkpoint(tmp_path, two_layers("Custom", op_type="mine"), WEIGHTS)
    message = nnferry("inspect", path, status=3).stderr
    assert_mentions(message, "node 'last' (Custom)", "'mine'")
    outputs = run_nnferry(path, {"data": X}, tmp_path, "--outputs", advice_in(message))
    assert_close(outputs["fwd_output"], np.maximum(HIDDEN, 0) @ WEIGHTS["arg:w2"].T)


def test_no_advice_where_the_input_goes_straight_in(tmp_path):
    path = write_checkpoint(tmp_path, graph_of(variable("data"), node("Custom", "y", 0, op_type="mine")), {})
    assert "--outputs cannot" in nnferry("inspect", path, status=3).stderr


def cut_for_mxnet(symbol, names, outside_operators):
    """The graph that ends at `names`, without the nodes that MXNet cannot load."""
    nodes = symbol["nodes"]
    symbol["heads"] = []
    for name in names:
        plain, _, ordinal = name.partition("@")
        index = [i for i, each in enumerate(nodes) if each["name"] == plain][int(ordinal or 1) - 1]
        count = int(nodes[index].get("attrs", {}).get("num_outputs", 1))
        symbol["heads"] += [[index, output] for output in range(count)]
    for index, each in enumerate(nodes):
        each["op"] = each["op"].removeprefix("CuDNN")  # only builds for GPUs have that name
        if each["op"] == "SoftmaxActivation" and "type" in each.get("param", {}):
            each["param"]["mode"] = each["param"].pop("type")
        if each["op"] in outside_operators:
            nodes[index] = {"op": "null", "name": each["name"], "inputs": []}
    return symbol


@needs_shared
@needs_mxnet
@pytest.mark.parametrize("name", OUTSIDE_CODE)
def test_the_advice_works_on_real_graphs(name, tmp_path):
    (graph,) = corpus_graphs(f"^{name}$")
    message = nnferry("inspect", graph.symbol, status=3).stderr
    assert_mentions(message, *OUTSIDE_CODE[name])
    advice = advice_in(message)
    cut = tmp_path / "cut.json"
    cut.write_text(json.dumps(cut_for_mxnet(graph.load(), advice.split(","), OUTSIDE_CODE[name])))
    sizes = graph.shapes | ({"data": (1, 3, 64, 80)} if name == "faster-rcnn-face" else {})
    shapes = [f"{key}={','.join(map(str, shape))}" for key, shape in sizes.items() if key != "im_info"]
    run_in_mxnet("run_checkpoint", cut, tmp_path, "--run=" + " ".join(shapes))

    model = convert(
        graph.symbol, tmp_path, shapes, "--outputs", advice, "--params", tmp_path / "seeded.params"
    )
    with np.load(tmp_path / "inputs-0.npz") as inputs, np.load(tmp_path / "outputs-0.npz") as expected:
        outputs = run_onnxruntime(model, {key: inputs[key] for key in input_shapes(model)})
        for (key, actual), wanted in zip(outputs.items(), expected.values(), strict=True):
            assert_close(actual, wanted, key)
