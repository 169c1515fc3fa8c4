"""A file that is not what the user took it for is refused with status 2, its cause and what would work."""

import gzip
import json
import os
import subprocess

import numpy as np
import pytest
from onnx import numpy_helper

from judges.files.small_files import (
    WEIGHT,
    checkpoint_members,
    commands_on,
    model_with_data,
    small_model,
    tar_of,
    write_small_files,
    zip_of,
)
from judges.files.wrong_files import DOWNLOADS, LFS, SAVED_MODEL, WRONG_FILES, field
from judges.mxnet.checkpoints import write_params
from judges.paths import PROGRAM
from judges.program import nnferry


@pytest.fixture
def folder(tmp_path_factory):
    return write_small_files(tmp_path_factory.mktemp("f"))


def assert_refused(cause, *arguments):
    message = nnferry(*arguments, status=2).stderr
    assert cause in message
    assert "; " in message[message.index(cause) :], "a remedy follows"


@pytest.mark.parametrize(("contents", "cause"), WRONG_FILES, ids=[cause for _, cause in WRONG_FILES])
def test_another_kind_of_file_is_named(folder, contents, cause):
    (folder / "m.onnx").write_bytes(contents)
    assert_refused(cause, "inspect", folder / "m.onnx")


def test_every_command_names_the_cause(folder):
    (folder / "m.onnx").write_bytes(LFS)
    for command in commands_on(folder / "m.onnx", folder):
        assert_refused("Git LFS", *command)


@pytest.mark.parametrize(("contents", "cause"), [*DOWNLOADS, (b"", "is empty")])
def test_a_failed_download_is_named_wherever_it_is_read(folder, contents, cause):
    (folder / "set").mkdir()
    for name in ("x.npz", "set/input_0.pb", "net-0000.params", "w.data"):
        (folder / name).write_bytes(contents)
    assert_refused(cause, "run", folder / "m.onnx", "--inputs", folder / "x.npz")
    assert_refused(cause, "inspect", folder / "net-symbol.json")
    (folder / "net-symbol.json").write_bytes(contents)
    assert_refused(cause, "inspect", folder)
    assert_refused(cause, "run", folder / "m.onnx", "--inputs", folder / "set")
    (folder / "m.onnx").write_bytes(model_with_data())  # whose 16 bytes a placeholder could supply
    assert_refused(cause if contents else "too short", "inspect", folder / "m.onnx")


def test_weights_without_a_graph(folder):
    for name in ("m.onnx.data", "m.onnx_data"):
        (folder / name).write_bytes(WEIGHT.tobytes())
        assert_refused("external weights, not a graph", "inspect", folder / name)
    assert_refused("MXNet weights, not a graph", "inspect", folder / "net-0000.params")
    (folder / "gluon").mkdir()
    write_params(folder / "gluon/net.params", {"0.weight": WEIGHT})
    assert_refused("Gluon weights", "inspect", folder / "gluon/net.params")
    assert_refused("no MXNet graph", "inspect", folder / "gluon")
    (folder / "gluon/saved_model.pb").write_bytes(SAVED_MODEL)
    assert_refused("TensorFlow SavedModel", "inspect", folder / "gluon")


def test_missing_and_short_data(folder):
    (folder / "m.onnx").write_bytes(model_with_data())
    assert_refused("'w.data' is missing", "inspect", folder / "m.onnx")
    (folder / "w.data").write_bytes(WEIGHT.tobytes()[:-1])
    assert_refused("'w.data' is too short", "inspect", folder / "m.onnx")


def test_onnx_cut_anywhere(folder):
    whole = (folder / "m.onnx").read_bytes()
    between_fields = len(whole) - len(field(8, small_model().opset_import[0].SerializeToString()))
    for size in {1, 2, 3, between_fields, between_fields + 1, len(whole) - 1, *range(4, len(whole), 9)}:
        (folder / "m.onnx").write_bytes(whole[:size])
        assert "truncated" in nnferry("check", folder / "m.onnx", status=2).stderr, size


def test_other_files_cut_short(folder):
    members = checkpoint_members(folder)
    zipped, tar = zip_of(members), tar_of(members)
    cuts = {
        "a.zip": zipped[: zipped.index(b"PK\1\2")],
        "b.zip": zipped[:100],
        "a.tar": tar[: tar.index(b"net-0000")],
        "b.tar": tar[:600],
        "a.tar.gz": gzip.compress(tar)[:-9],
    }
    for name, contents in cuts.items():
        (folder / name).write_bytes(contents)
        assert_refused("cut short", "inspect", folder / name)
    for name, cause, command in [
        ("x.npz", "cut short", ["run", folder / "m.onnx", "--inputs"]),
        ("net-0000.params", "cut short", ["inspect", folder / "net-symbol.json", "--params"]),
        ("net-symbol.json", "truncated", ["inspect"]),
        ("m.onnxtxt", "truncated", ["inspect"]),
    ]:
        (folder / name).write_bytes((folder / name).read_bytes()[:-3])
        assert cause in nnferry(*command, folder / name, status=2).stderr


@pytest.mark.parametrize("in_a_function", [False, True])
def test_a_newer_opset_can_only_be_inspected(folder, in_a_function):
    model = small_model()
    importer = model.functions.add(name="F", domain="local") if in_a_function else model
    del importer.opset_import[:]
    importer.opset_import.add(version=99)
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    for command in commands_on(folder / "m.onnx", folder):
        result = nnferry(*command, status=0 if command[0] == "inspect" else 2)
        assert "opset 99" in result.stdout + result.stderr
        assert "newer than" in result.stdout + result.stderr


@pytest.mark.parametrize("producer", ["TFL3", "ORTM", 'abcd{"', LFS.decode(), "<html>"])
def test_a_model_is_not_mistaken_for_a_mishap(folder, producer):
    model = small_model()
    model.producer_name = producer
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    nnferry("check", folder / "m.onnx")
    assert "absent" in nnferry("inspect", folder / "m.onnx", "--outputs", "absent", status=2).stderr


def test_a_file_that_shrinks_while_it_is_read(folder):
    model = small_model()
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(np.ones((9000, 2), np.float32), "w"))
    model.graph.output[0].type.tensor_type.shape.dim[1].dim_value = 9000
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    os.mkfifo(folder / "fifo")
    command = [PROGRAM, "diff", folder / "m.onnx", folder / "fifo", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        with (folder / "fifo").open("wb") as second:  # opens once the first model is mapped
            os.truncate(folder / "m.onnx", 0)
            second.write(model.SerializeToString())
        document, message = process.communicate(timeout=30)
    assert process.returncode == json.loads(document)["status"] == 2
    assert b"shrank" in message
