"""A model reaches no file outside its folder, and its names stay text."""

import json
import os
import subprocess
import unicodedata

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from judges.files.small_files import (
    SYMBOL,
    WEIGHT,
    X,
    checkpoint_members,
    commands_on,
    make_external,
    model_with_data,
    small_model,
    tar_of,
    write_small_files,
    zip_of,
)
from judges.paths import PROGRAM
from judges.program import nnferry

SECRET = b"0123456789secret"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "secret").write_bytes(SECRET)
    (tmp_path / "model").mkdir()
    return write_small_files(tmp_path / "model")


def test_data_outside_the_folder(folder):
    (folder / "link").symlink_to("../secret")
    (folder / "up").symlink_to("..")
    (folder.parent / "model2").mkdir()
    (folder.parent / "model2/secret").write_bytes(SECRET)
    (folder / "sibling").symlink_to("../model2/secret")
    (folder / "sub").mkdir()
    os.mkfifo(folder / "fifo")
    outside = ["../secret", "sub/../../secret", folder.parent / "secret", "link", "up/secret", "sibling"]
    causes = dict.fromkeys(outside, "outside the model's folder")
    causes |= {"fifo": "not a regular file", "sub": "not a regular file", "m.onnx\0x": "not a file name"}
    for location, cause in causes.items():
        (folder / "m.onnx").write_bytes(model_with_data(location))
        assert cause in nnferry("inspect", folder / "m.onnx", status=2).stderr


def test_a_piped_model_has_no_folder():
    piped = subprocess.run(
        [PROGRAM, "inspect", "/dev/stdin"], input=model_with_data(), capture_output=True, check=False
    )
    assert (piped.returncode, b"from a pipe" in piped.stderr) == (2, True)


@pytest.mark.parametrize(
    ("offset", "length"),
    [(2**63 - 1, 16), (1, 2**63 - 1), (2**64 - 8, 16), (-1, 16), (0, -1), (1, 16), (0, 8)],
)
def test_ranges_outside_the_data(folder, offset, length):
    (folder / "w.data").write_bytes(WEIGHT.tobytes())
    (folder / "m.onnx").write_bytes(model_with_data(offset=offset, length=length))
    assert "tensor 'w'" in nnferry("inspect", folder / "m.onnx", status=2).stderr


def test_every_place_of_a_tensor(folder):
    tensor = make_external(numpy_helper.from_array(WEIGHT.ravel(), "t"), "../secret")
    sparse = helper.make_sparse_tensor(tensor, numpy_helper.from_array(np.arange(4)), [4])
    constant = helper.make_node("Constant", [], ["c"], value=tensor)
    inner = helper.make_graph([], "inner", [], [], [tensor])
    models = [small_model() for _ in range(6)]
    models[0].graph.node.append(constant)
    models[1].graph.node.append(helper.make_node("If", ["data"], ["c"], then_branch=inner))
    models[2].graph.sparse_initializer.append(sparse)
    models[3].graph.node.append(helper.make_node("Constant", [], ["c"], sparse_value=sparse))
    models[4].functions.add(name="f", node=[constant])
    models[5].functions.add(name="f", attribute_proto=[helper.make_attribute("a", tensor)])
    for model in models:
        (folder / "bad.onnx").write_bytes(model.SerializeToString())
        assert "outside the model's folder" in nnferry("inspect", folder / "bad.onnx", status=2).stderr

    (folder / "input_0.pb").write_bytes(tensor.SerializeToString())
    assert "outside" in nnferry("run", folder / "m.onnx", "--inputs", folder, status=2).stderr

    trained = small_model()  # whose training information is copied, and not read
    trained.training_info.add(initialization=inner)
    (folder / "bad.onnx").write_bytes(trained.SerializeToString())
    nnferry("convert", folder / "bad.onnx", "-o", folder / "out.onnx", status=None)
    assert all(SECRET not in file.read_bytes() for file in folder.iterdir())


@pytest.mark.parametrize("pack", [zip_of, tar_of])
def test_members_stay_in_their_archive(folder, pack):
    before = {*folder.parent.rglob("*"), folder / "a"}
    for prefix in ("../net", f"{folder}/net"):
        members = checkpoint_members(folder, prefix)
        (folder / "a").write_bytes(pack(members))
        nnferry("run", folder / "a", "--inputs", folder / "x.npz", "--expect", folder / "y.npy")
        del members[prefix + "-0000.params"]  # the file of that name on disk must not stand in
        (folder / "a").write_bytes(pack(members))
        assert "weights from" not in nnferry("inspect", folder / "a", status=None).stderr
    assert set(folder.parent.rglob("*")) == before


NASTY = "../\x1b[2J\x9b\u202e\"'\\\r\nFORGED?"  # in files, the last character becomes invalid UTF-8


def spoiled(contents):
    return contents.replace(b"FORGED?", b"FORGED\xff")


def named_model(fault=None):
    """Every name is NASTY and a letter."""
    domain, x, y = NASTY + "d", NASTY + "x", NASTY + "y"
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(domain, 1)]
    body = [helper.make_node("Relu", [x], [y], NASTY + "i")]
    function = helper.make_function(domain, NASTY + "f", [x], [y], body, opsets, [NASTY + "a"])
    nodes = [
        helper.make_node(
            function.name, [x], [NASTY + "v"], NASTY + "n", domain=domain, **{NASTY + "a": NASTY}
        ),
        helper.make_node("Add", [NASTY + "v", NASTY + "w"], [y], NASTY + "m"),
    ]
    ports = [[helper.make_tensor_value_info(name, 1, [NASTY, 2])] for name in (x, y)]
    graph = helper.make_graph(nodes, NASTY, *ports, [numpy_helper.from_array(X, NASTY + "w")], NASTY)
    model = helper.make_model(graph, opset_imports=opsets, functions=[function], ir_version=8)
    model.producer_name = model.producer_version = model.domain = NASTY
    model.metadata_props.add(key=NASTY, value=NASTY)
    add = model.graph.node[1]
    if fault == "operator":
        add.op_type, add.domain = NASTY, domain
    elif fault == "attribute":
        add.attribute.append(helper.make_attribute(NASTY, NASTY))
    elif fault == "value":
        add.input[0] = NASTY
    elif fault == "size":
        model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 3
    elif fault == "data":
        make_external(model.graph.initializer[0], NASTY)
    return model


def assert_text(*words):
    for options in ([], ["--json"]):
        result = subprocess.run([PROGRAM, *map(str, words), *options], capture_output=True, check=False)
        assert result.returncode in range(5), words
        shown = (result.stdout + result.stderr).decode()
        assert not {c for c in shown if unicodedata.category(c) in ("Cc", "Cf")} - {"\n"}, (words, shown)
        assert "\nFORGED" not in shown, (words, shown)
    json.loads(result.stdout)


@pytest.mark.parametrize("fault", [None, "operator", "attribute", "value", "size", "data"])
def test_onnx_names_stay_text(folder, fault):
    model = folder / "m.onnx"
    model.write_bytes(spoiled(named_model(fault).SerializeToString()))
    for command in commands_on(model, folder, os.fsdecode(spoiled(NASTY.encode())) + "v"):
        assert_text(*command)
    assert_text("diff", model, folder / "m.onnxtxt")
    assert_text("inspect", model, "--outputs", "absent")
    assert_text("inspect", model, "--shape", "absent=1")
    assert_text("convert", model, "-o", folder / "out.onnxtxt")
    assert_text("convert", model, "-o", folder / "out-symbol.json")


@pytest.mark.parametrize("fault", [None, "op", "attrs", "value"])
def test_mxnet_names_and_members_stay_text(folder, fault):
    symbol = json.loads(json.dumps(SYMBOL))
    for node in symbol["nodes"]:
        node["name"] = node["name"] if node["name"] == "w" else NASTY + node["name"]
    faults = {"op": {"op": NASTY}, "attrs": {"attrs": {"scalar": "1", NASTY: NASTY}}}
    symbol["nodes"][-1] |= (faults | {"value": {"attrs": {"scalar": NASTY}}}).get(fault, {})
    (folder / "net-symbol.json").write_text(json.dumps(symbol))
    (folder / "a").write_bytes(tar_of(checkpoint_members(folder, NASTY + "\udcff")))
    for command in commands_on(folder / "a", folder, NASTY + "fc"):
        assert_text(*command)


def test_keys_and_stray_members_stay_text(folder):
    np.savez(folder / "x.npz", **{NASTY: X})
    (folder / "a").write_bytes(tar_of({NASTY + "\udcff": b""}))
    assert_text("inspect", folder / "a")
    for option in ("--inputs", "--expect"):
        assert_text("run", folder / "m.onnx", option, folder / "x.npz")


def test_names_stay_quoted_in_onnx_text_and_become_no_paths(folder):
    model = named_model()
    del model.functions[:], model.graph.node[0], model.opset_import[1]
    model.graph.node[0].input[0] = NASTY + "x"
    onnx.save(model, folder / "m.onnx")
    before = set(folder.parent.rglob("*"))
    nnferry("run", folder / "m.onnx", "-o", folder / "set")
    assert set(folder.parent.rglob("*")) - before == {folder / "set", folder / "set/output_0.pb"}

    nnferry("convert", folder / "m.onnx", "-o", folder / "m.onnxtxt")
    nnferry("convert", folder / "m.onnxtxt", "-o", folder / "back.onnx")
    parsed = onnx.parser.parse_model((folder / "m.onnxtxt").read_bytes().decode())
    for back in (parsed, onnx.load(folder / "back.onnx")):
        assert back.graph.input == model.graph.input
        assert [node.input for node in back.graph.node] == [model.graph.node[0].input]
