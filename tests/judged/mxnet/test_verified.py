"""--python and --expect: a checkpoint is verified only against MXNet or its recorded outputs."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import numpy as np
import pytest

from judges.marks import needs_mxnet
from judges.mxnet.checkpoints import write_checkpoint, write_params
from judges.paths import MXNET_PYTHON, PROGRAM, ROOT
from judges.program import nnferry

DIGITS = ROOT / "examples" / "digits"
DIGITS_GRAPH = DIGITS / "digits-symbol.json"
WITH_MXNET = ["--python", MXNET_PYTHON]
PASSED = "verification passed"
HEADER = '<ir_version: 8, opset_import: ["": 17]>'
RANDOM = np.random.default_rng(0)
DENSE = {"arg:w": RANDOM.normal(size=(40, 8)).astype("f"), "arg:b": RANDOM.normal(size=40).astype("f")}


def node(op, name, *sources, **attributes):
    edges = [source if isinstance(source, list) else [source, 0] for source in sources]
    return {"op": op, "name": name, "inputs": edges, "attrs": attributes}


def graph_of(*nodes):
    variables = [position for position, each in enumerate(nodes) if each["op"] == "null"]
    version = {"mxnet_version": ["int", 10901]}
    return {"nodes": nodes, "arg_nodes": variables, "heads": [[len(nodes) - 1, 0]], "attrs": version}


def dense_then(*nodes):
    """The dense layer is node 3."""
    variables = [node("null", name) for name in ("data", "w", "b")]
    return graph_of(*variables, node("FullyConnected", "fc", 0, 1, 2, num_hidden="40"), *nodes)


def said(*arguments, **options):
    result = nnferry(*arguments, **options)
    return result.stdout + result.stderr


def onnx_file(folder, graph):
    (folder / "model.onnxtxt").write_text(HEADER + graph)
    return folder / "model.onnxtxt"


def python_with(folder, mxnet_source):
    """A Python whose `mxnet` is this text, behind a wrapper script that prints."""
    (folder / "site").mkdir()
    (folder / "site" / "mxnet.py").write_text(mxnet_source)
    command = shlex.join(["env", f"PYTHONPATH={folder / 'site'}", sys.executable])
    (folder / "python").write_text(f'#!/bin/sh\necho activating\n{command} "$@"\n')
    (folder / "python").chmod(0o755)
    return folder / "python"


@pytest.mark.parametrize("command", ["convert", "simplify"])
def test_a_checkpoint_does_not_pass_on_its_own(command, tmp_path):
    call = [command, DIGITS_GRAPH, "-o", tmp_path / "out.onnx", "--inputs", DIGITS / "inputs.npz"]
    text = said(*call, "--strict", status=4)
    assert PASSED not in text and "--python" in text
    assert PASSED in said(*call, "--expect", DIGITS / "mxnet-outputs.npz")


def test_a_checkpoint_does_not_pass_against_its_own_translation(tmp_path):
    nnferry("convert", DIGITS_GRAPH, "-o", tmp_path / "out.onnx")
    assert PASSED not in said("diff", DIGITS_GRAPH, tmp_path / "out.onnx", status=4)
    assert PASSED not in said("diff", tmp_path / "out.onnx", DIGITS_GRAPH, status=4)


def test_a_written_checkpoint_does_not_pass_on_its_own(tmp_path):
    model = onnx_file(tmp_path, "g (float[N,3] x) => (float[N,3] y) { y = Tanh(x) }")
    text = said("convert", model, "-o", tmp_path / "net-symbol.json", "--strict", status=4)
    assert PASSED not in text and "--python" in text


@pytest.mark.parametrize(
    ("python", "reason"),
    [
        ("no/such/python", "cannot be started"),
        ("true", "does not answer as a Python"),
        ("sh", "does not answer as a Python"),
        (sys.executable, "No module named 'mxnet'"),
    ],
)
def test_a_python_without_mxnet_is_bad_input(python, reason, tmp_path):
    # Sequences cannot go to MXNet, which is found out only later.
    model = onnx_file(tmp_path, "g (float[3] x) => (y) { y = SequenceConstruct(x) }")
    for call in (
        ["convert", DIGITS_GRAPH, "-o", "out.onnx"],
        ["convert", model, "-o", "out-symbol.json"],
        ["diff", DIGITS_GRAPH, DIGITS_GRAPH],
    ):
        text = said(*call, "--python", python, status=2, cwd=tmp_path)
        assert reason in text and "pip install mxnet" in text
    assert list(tmp_path.iterdir()) == [model]


@pytest.mark.parametrize("python_path", [None, ":elsewhere"])
def test_nothing_is_imported_from_the_current_folder(python_path, tmp_path):
    for module in ("mxnet", "numpy", "json", "typing"):
        (tmp_path / f"{module}.py").write_text("open('imported', 'w')")
    environment = os.environ | ({"PYTHONPATH": python_path} if python_path else {})
    call = ["convert", DIGITS_GRAPH, "-o", "out.onnx", "--python", sys.executable]
    assert "No module named 'mxnet'" in said(*call, status=2, cwd=tmp_path, env=environment)
    assert not (tmp_path / "imported").exists()


def test_a_crash_of_mxnet_is_told_and_verifies_nothing(tmp_path):
    python = python_with(
        tmp_path,
        "import os\n__version__ = '9.9'\nprint('noise')\ndef set_np_shape(_):\n    os.abort()\n",
    )
    call = ["convert", DIGITS_GRAPH, "-o", tmp_path / "out.onnx", "--python", python, "--strict"]
    for more in ([], ["--inputs", DIGITS / "inputs.npz"]):
        text = said(*call, *more, status=4)
        assert "MXNet 9.9" in text and "crashed" in text and "Aborted" in text
        assert "noise" not in text and PASSED not in text


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_mxnet_and_leaves_no_file(number, tmp_path):
    mark, work = tmp_path / "started", tmp_path / "work"
    python = python_with(
        tmp_path,
        "import os, time\n__version__ = '9.9'\n"
        f"def set_np_shape(_):\n    os.symlink(str(os.getpid()), {str(mark)!r})\n    time.sleep(1000)\n",
    )
    work.mkdir()
    model = onnx_file(tmp_path, "g (float[N,3] x) => (float[N,3] y) { y = Tanh(x) }")
    command = [PROGRAM, "convert", model, "-o", work / "net-symbol.json", "--python", python]
    with subprocess.Popen(
        command,
        env=os.environ | {"TMPDIR": str(work)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        wait_until(mark.is_symlink)
        process.send_signal(number)
        assert process.wait(timeout=60) == -number
    wait_until(lambda: not is_running(os.readlink(mark)))
    assert not list(work.iterdir())


@needs_mxnet
def test_mxnet_passes_a_translation_and_its_comparison(tmp_path):
    model = tmp_path / "out.onnx"
    for call in (
        ["convert", DIGITS_GRAPH, "-o", model, "--shape", "data=batch,1,8,8"],
        ["diff", model, DIGITS, "--inputs", DIGITS / "inputs.npz"],
    ):
        text = said(*call, *WITH_MXNET)
        assert PASSED in text and "agree with MXNet " in text


@needs_mxnet
def test_the_first_layer_that_differs_is_named(tmp_path):
    """Clipping makes ties, which MXNet's topk orders otherwise than ONNX's."""
    layers = [node("clip", "clip0", 3, a_min="0", a_max="1"), node("topk", "topk0", 4, k="5")]
    checkpoint = write_checkpoint(tmp_path, dense_then(*layers, node("negative", "last", 5)), DENSE)
    np.savez(tmp_path / "in.npz", data=np.random.default_rng(1).normal(size=(2, 8)).astype("f"))
    model, inputs = tmp_path / "out.onnx", ["--inputs", tmp_path / "in.npz"]

    text = said("convert", checkpoint, "-o", model, *inputs, *WITH_MXNET, status=1)
    assert "node 'topk0' (topk)" in text and not model.exists()
    assert "order is arbitrary" in said("convert", checkpoint, "-o", model)
    for pair in ([checkpoint, model], [model, checkpoint]):
        assert "node 'topk0' (topk)" in said("diff", *pair, *inputs, *WITH_MXNET, status=1)


@needs_mxnet
def test_an_old_layer_that_mxnet_now_computes_otherwise_is_explained(tmp_path):
    old = {"kernel": "(2, 2)", "stride": "(2, 2)", "pad": "(0, 0)", "pool_type": "max"}
    graph = graph_of(
        node("null", "data"), {"op": "Pooling", "name": "pool", "param": old, "inputs": [[0, 0]]}
    )
    call = ["convert", write_checkpoint(tmp_path, graph, {}), "-o", tmp_path / "out.onnx", "--shape=1,1,5,5"]
    text = said(*call, *WITH_MXNET, status=1)
    assert "node 'pool' (Pooling)" in text and "save it again" in text


@needs_mxnet
def test_an_archive_from_a_pipe_with_zipped_weights_and_labels_from_unknown_code(tmp_path):
    graph = dense_then(
        node("null", "truth"),
        node("Custom", "prepare", 4, op_type="absent"),
        node("SoftmaxOutput", "'; import os #", 3, [5, 1]),
    )
    write_checkpoint(tmp_path, graph, {})
    with (tmp_path / "net-0000.params").open("wb") as file:
        np.savez(file, **DENSE)
    with tarfile.open(tmp_path / "model.tar.gz", "w:gz") as archive:
        for name in ("net-symbol.json", "net-0000.params"):
            archive.add(tmp_path / name, name)
    with subprocess.Popen(["cat", tmp_path / "model.tar.gz"], stdout=subprocess.PIPE) as cat:
        call = ["convert", "/dev/stdin", "-o", tmp_path / "out.onnx", *WITH_MXNET]
        assert PASSED in said(*call, stdin=cat.stdout)


@needs_mxnet
def test_chosen_layers_among_namesakes_with_other_weights_and_types(tmp_path):
    graph = dense_then(
        node("sigmoid", "fwd", 3),
        node("_zeros", "state", shape="(0, 40)", dtype="float64"),
        node("elemwise_add", "fwd", 4, 5),
        node("SliceChannel", "parts", 6, num_outputs="2"),
        node("Custom", "rest", 7, op_type="absent"),
    )
    checkpoint = write_checkpoint(tmp_path, graph, DENSE)
    write_params(tmp_path / "other", {name: -array.astype("d") for name, array in DENSE.items()})
    options = ["--params", tmp_path / "other", "--dtype=float64", "--outputs=parts_output1,fwd@2,fwd@1"]
    assert PASSED in said("convert", checkpoint, "-o", tmp_path / "out.onnx", *options, *WITH_MXNET)


@needs_mxnet
def test_an_operator_that_mxnet_lacks_leaves_it_not_verified(tmp_path):
    head = node("WarpCTC", "ctc", 3, 4, input_length="1", label_length="1")
    checkpoint = write_checkpoint(tmp_path, dense_then(node("null", "label"), head), DENSE)
    text = said("convert", checkpoint, "-o", tmp_path / "out.onnx", "--strict", *WITH_MXNET, status=4)
    assert "WarpCTC is not registered" in text


@needs_mxnet
def test_mxnet_passes_a_written_checkpoint_with_ports_that_it_lacks(tmp_path):
    model = onnx_file(
        tmp_path,
        """g (float[N,3] x, float s, bool[3] c, float[2] unused) => (float[N,3] y, float sum, bool[N,3] low)
        <float[3] w = {1,2,3}> {
          p = Mul(x, w)  y = Where(c, p, s)  sum = ReduceSum<keepdims=0>(y)  low = Less(x, s) }""",
    )
    text = said("convert", model, "-o", tmp_path / "net-symbol.json", *WITH_MXNET)
    assert PASSED in text and "agree with MXNet " in text
    assert json.loads((tmp_path / "net-symbol.json").read_text())["nodes"]


@needs_mxnet
def test_a_checkpoint_that_mxnet_computes_otherwise_is_not_written(tmp_path):
    model = onnx_file(
        tmp_path,
        """g (float[2,40] x) => (float[2,5] v, int64[2,5] i) {
          s = Sign(x)  k = Constant<value_ints=[5]>()  v, i = TopK(s, k) }""",
    )
    assert "(topk)" in said("convert", model, "-o", tmp_path / "net-symbol.json", *WITH_MXNET, status=1)
    assert list(tmp_path.iterdir()) == [model]
