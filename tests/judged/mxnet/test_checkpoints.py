"""Finding weights and input shapes, and what the user is told when that fails."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from judges.compare import assert_mentions
from judges.mxnet.checkpoints import convert, write_checkpoint, write_params
from judges.mxnet.small_graphs import (
    WEIGHTS,
    classifier,
    graph_of,
    input_shapes,
    node,
    one_operator,
    variable,
)
from judges.program import nnferry
from judges.runtime import run_onnxruntime


@pytest.fixture
def refusal(tmp_path):
    """The message of a conversion that must fail and leave no file."""

    def message(symbol, weights, *options, status=2):
        path = write_checkpoint(tmp_path, symbol, weights)
        before = set(tmp_path.iterdir())
        result = nnferry("convert", path, "-o", tmp_path / "out.onnx", *options, status=status)
        assert set(tmp_path.iterdir()) == before
        return result.stderr

    return message


@pytest.mark.parametrize("graph_name", ["net-symbol.json", "net.json", "net-SYMBOL.JSON"])
def test_takes_the_highest_epoch_of_its_own_model(graph_name, tmp_path):
    (tmp_path / graph_name).write_text(json.dumps(classifier()))
    for mark, stem in enumerate(["net-0002", "net-10000", "net-9999", "net-v2-20000", "network-30000"]):
        write_params(tmp_path / f"{stem}.params", WEIGHTS | {"arg:conv_bias": np.full(4, mark, np.float32)})
    result = nnferry("convert", graph_name, "-o", "out.onnx", "--shape", "1,3,4,4", cwd=tmp_path)
    assert_mentions(
        result.stdout + result.stderr, "net-10000.params", "highest of 3 epochs", "removed 'truth'"
    )
    tensors = {tensor.name: tensor for tensor in onnx.load(tmp_path / "out.onnx").graph.initializer}
    assert numpy_helper.to_array(tensors["conv_bias"]).tolist() == [1] * 4


def test_same_bytes_from_any_spelling_of_the_files(tmp_path):
    path = write_checkpoint(tmp_path, classifier(), WEIGHTS)
    plain = convert(path, tmp_path, ["data=1,3,4,4"]).read_bytes()
    path.write_bytes(json.dumps(classifier(), indent=2).replace("\n", "\r\n").encode("utf-8-sig"))
    with (tmp_path / "net-0000.params").open("wb") as archive:
        np.savez(archive, **{name.removeprefix("arg:"): array for name, array in reversed(WEIGHTS.items())})
    assert convert(path, tmp_path, ["data=1,3,4,4", "truth=1"]).read_bytes() == plain


@pytest.mark.parametrize(
    ("data", "shape"),
    [
        (variable("data"), ["batch", 3, "height", "width"]),
        (variable("data", __shape__="(8L, 3L, 4L, 4L)"), ["batch", 3, 4, 4]),
        (variable("data", __shape__="(0, 0, 4, 4)"), ["batch", 3, 4, 4]),
    ],
)
def test_derives_the_input_shape(data, shape, tmp_path):
    model = convert(write_checkpoint(tmp_path, classifier(data), WEIGHTS), tmp_path, [])
    assert input_shapes(model) == {"data": shape}


@pytest.mark.parametrize(
    ("op", "attributes", "shape"),
    [
        ("transpose", {"axes": "(0, 3, 1, 2)"}, ["batch", "height", "width", 3]),
        ("SwapAxis", {"dim1": "1", "dim2": "3"}, ["batch", "height", "width", 3]),
        ("SliceChannel", {"num_outputs": "5"}, ["batch", 15, "height", "width"]),
        ("slice_axis", {"axis": "2", "begin": "0", "end": "4"}, ["batch", 3, "height", "width"]),
        ("Reshape", {"shape": "(-1, 3, 4, 4)"}, ["batch", 48]),
        (
            "SliceChannel",
            {"num_outputs": "5", "axis": "4", "squeeze_axis": "1"},
            ["batch", 3, "height", "width", 5],
        ),
        ("repeat", {"axis": "2", "repeats": "2"}, ["batch", 3, "height", "width"]),
        ("expand_dims", {"axis": "3"}, ["batch", 3, "width"]),
        ("_copy", {}, ["batch", 3, "height", "width"]),
    ],
)
def test_derives_the_shape_through_a_rearrangement(op, attributes, shape, tmp_path):
    convolution = node(
        "Convolution", "conv", 1, 2, kernel="(3, 3)", pad="(1, 1)", num_filter="4", no_bias="True"
    )
    data = variable("data", **({"__shape__": "(16, 3, 9, 9)"} if op == "_copy" else {}))
    symbol = graph_of(data, node(op, "first", 0, **attributes), variable("conv_weight"), convolution)
    assert input_shapes(convert(write_checkpoint(tmp_path, symbol, WEIGHTS), tmp_path, [])) == {"data": shape}


def test_a_recurrent_layer_has_its_batch_on_the_second_axis(tmp_path):
    layer = node("RNN", "rnn", 0, 1, 2, mode="rnn_tanh", state_size="2", num_layers="1")
    symbol = graph_of(variable("data"), variable("w"), variable("state"), layer)
    model = convert(write_checkpoint(tmp_path, symbol, {"arg:w": np.ones(14, np.float32)}), tmp_path, [])
    assert input_shapes(model) == {"data": ["length0", "batch", 3], "state": [1, "batch", 2]}


@pytest.mark.parametrize(
    ("first", "shape"),
    [
        (node("SwapAxis", "first", 0, dim1="0", dim2="1"), ["batch", "length0", 3]),
        (node("SequenceMask", "first", 0), ["length0", "batch", 3]),
        (node("SequenceReverse", "first", 0), ["length0", "batch", 3]),
    ],
)
def test_finds_the_batch_axis_before_a_recurrent_layer(first, shape, tmp_path):
    layer = node("RNN", "rnn", 1, 2, 3, mode="rnn_tanh", state_size="2", num_layers="1")
    symbol = graph_of(variable("data"), first, variable("w"), variable("state"), layer)
    model = convert(write_checkpoint(tmp_path, symbol, {"arg:w": np.ones(14, np.float32)}), tmp_path, [])
    assert input_shapes(model)["data"] == shape


@pytest.mark.parametrize("op", ["SequenceMask", "SequenceLast", "SequenceReverse"])
@pytest.mark.parametrize("reshape_first", [True, False])
def test_lengths_have_one_axis_even_if_they_are_also_reshaped(op, reshape_first, tmp_path):
    users = [node("Reshape", "column", 1, shape="(-1, 1)"), node(op, "steps", 0, 1, use_sequence_length="1")]
    users = users if reshape_first else users[::-1]
    symbol = graph_of(variable("data"), variable("lengths"), *users, node("broadcast_add", "sum", 2, 3))
    model = convert(write_checkpoint(tmp_path, symbol, {}), tmp_path, ["data=5,batch,1"])
    assert input_shapes(model)["lengths"] == ["batch"]


def test_a_saved_batch_does_not_replace_the_input(tmp_path):
    weights = WEIGHTS | {"arg:data": np.ones((1, 3, 4, 4), np.float32)}
    assert list(input_shapes(convert(write_checkpoint(tmp_path, classifier(), weights), tmp_path, []))) == [
        "data"
    ]


def test_float16_weights_make_a_float16_model(tmp_path):
    weights = {name: array.astype(np.float16) for name, array in WEIGHTS.items()}
    model = convert(write_checkpoint(tmp_path, classifier(), weights), tmp_path, [])
    output = run_onnxruntime(model, {"data": np.ones((1, 3, 4, 4), np.float16)})["prob_output"]
    assert (output.dtype, output.tolist()) == (np.float16, [[0.5, 0.5]])


def test_asks_for_a_shape_that_nothing_determines(refusal):
    assert_mentions(refusal(one_operator("square"), {}), "input 'data'", "--shape data=")


def test_missing_weights_file(refusal, tmp_path):
    write_params(tmp_path / "net-50.params", WEIGHTS)
    assert_mentions(refusal(classifier(), {}), "node 'conv'", "'conv_weight'", "net-0000.params", "--params")


@pytest.mark.parametrize(
    ("weights", "parts"),
    [
        (
            {"arg:conv_weight": WEIGHTS["arg:conv_weight"]},
            ["node 'conv'", "'conv_bias' and 1 more", "--params"],
        ),
        (
            WEIGHTS | {"arg:conv_weight": np.ones((4, 3, 5, 5), np.float32)},
            ["node 'conv'", "[4,3,5,5]", "--params"],
        ),
        (WEIGHTS | {"arg:fc_weight": np.ones((7, 16), np.float32)}, ["node 'fc'", "[7,16]", "--params"]),
        ({"features.0.weight": WEIGHTS["arg:conv_weight"]}, ["node 'conv'", "Gluon block paths", "export()"]),
    ],
)
def test_wrong_weights(weights, parts, refusal):
    assert_mentions(refusal(classifier(), weights, "--shape", "1,3,4,4"), *parts)


def test_not_a_weights_file(refusal, tmp_path):
    (tmp_path / "net-0000.params").write_text("epoch 7 was the best one")
    assert_mentions(refusal(classifier(), {}), "net-0000.params", "not an MXNet weights file", "--params")


@pytest.mark.parametrize("mark", [{"__shape__": "(1,)"}, {"__init__": "ones"}])
def test_a_weight_outside_a_layer_becomes_an_input_only_on_request(mark, refusal, tmp_path):
    symbol = graph_of(variable("data"), variable("gain", **mark), node("broadcast_mul", "scaled", 0, 1))
    message = refusal(symbol, {}, "--shape", "data=2,3")
    assert_mentions(message, "node 'scaled'", "weight 'gain'", "--params", "--shape gain=")
    model = convert(tmp_path / "net-symbol.json", tmp_path, ["data=2,3", "gain=1"])
    assert input_shapes(model) == {"data": [2, 3], "gain": [1]}


@pytest.mark.parametrize(
    "parts",
    [
        {"format": "row_sparse", "data": np.float32([[5, 0, 7]]), "indices": [1]},
        {"format": "csr", "data": np.float32([5, 7]), "indices": [0, 2], "indptr": [0, 0, 2]},
    ],
)
def test_sparse_weights_in_an_archive(parts, tmp_path):
    layer = node("FullyConnected", "fc", 0, 1, num_hidden="2", no_bias="True")
    path = write_checkpoint(tmp_path, graph_of(variable("data"), variable("w"), layer), {})
    members = parts | {"shape": [2, 3], "format": np.bytes_(parts["format"])}
    np.savez(tmp_path / "w.npz", **{f"arg:w/{name}": member for name, member in members.items()})
    (weight,) = onnx.load(convert(path, tmp_path, [], "--params", tmp_path / "w.npz")).graph.initializer
    assert numpy_helper.to_array(weight).tolist() == [[0, 0, 0], [5, 0, 7]]


@pytest.mark.parametrize(
    ("shape", "parts"),
    [
        ("data=1,1,4,4", ["node 'conv'", "3 channels"]),
        ("data=3,4,4", ["node 'conv'", "rank 4"]),
        ("data=1,3,2,2", ["node 'conv'", "larger than its input"]),
        ("data=batch,3,5,5", ["node 'fc'", "16 features", "36"]),
        ("data=0,3,4,4", ["'data'", "at least 1"]),
        ("image=1,3,4,4", ["'image'", "inputs are 'data'"]),
    ],
)
def test_wrong_shape(shape, parts, refusal):
    assert_mentions(refusal(classifier(), WEIGHTS, "--shape", shape), "--shape", *parts)


def test_lists_all_unknown_operators_before_anything_else(refusal):
    symbol = classifier()
    for index, op in [(3, "QConvolution"), (5, "QFullyConnected")]:
        symbol["nodes"][index]["op"] = op
    message = refusal(symbol, {}, "--shape", "image=1", status=3)
    assert_mentions(message, "node 'conv' (QConvolution)", "node 'fc' (QFullyConnected)", "nnferry ops mxnet")


def test_an_unknown_operator_that_only_feeds_a_label_disappears(tmp_path):
    nodes = [
        variable("data"),
        variable("boxes"),
        node("Custom", "target", 1),
        node("SoftmaxOutput", "p", 0, 2),
    ]
    model = convert(write_checkpoint(tmp_path, graph_of(*nodes), {}), tmp_path, ["2,3"])
    assert input_shapes(model) == {"data": [2, 3]}


@pytest.mark.parametrize(
    ("op", "attributes", "status", "part"),
    [
        ("square", {"act_bit": "1"}, 3, "act_bit='1'"),
        ("Activation", {"act_type": "swish"}, 3, "'swish'"),
        ("Reshape", {"shape": "(-4, 1, -1, -1)"}, 3, "misplaces"),
        ("clip", {"a_min": "4", "a_max": "2"}, 3, "in order"),
        ("Activation", {}, 2, "'act_type' is missing"),
        ("sum", {"keepdims": "yes"}, 2, "True or False"),
        ("sum", {"axis": "4"}, 2, "axis 4"),
        ("Pooling", {"kernel": "(2, 2)", "stride": "(0, 0)"}, 2, "'stride'"),
        ("Reshape", {"shape": "(0, 0, 0, 0, 0)"}, 2, "does not fit"),
        ("Crop", {"h_w": "(9, 9)"}, 2, "cannot cut"),
        ("batch_dot", {}, 2, "needs at least 2"),
    ],
)
def test_refuses_what_it_does_not_translate(op, attributes, status, part, refusal):
    message = refusal(one_operator(op, **attributes), {}, "--shape", "1,2,4,4", status=status)
    assert_mentions(message, f"node 'only' ({op})", part)
