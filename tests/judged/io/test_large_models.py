"""External data, and the progress of long work."""

import os
import pty
import re
import shutil
import subprocess

import numpy as np
import onnx
import pytest

from judges.compare import assert_close
from judges.paths import PROGRAM
from judges.program import nnferry, read_until_closed
from judges.runtime import run_onnxruntime

WEIGHT = np.arange(1024, dtype=np.float32).reshape(32, 32)
X = np.ones((1, 32), np.float32)
COMMANDS = {"convert": ["--opset", "21"], "simplify": [], "extract": ["--to", "y"], "infer": []}


@pytest.fixture
def source(tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 17]>
        g (float[1,32] x) => (float[1,32] y) { p = MatMul(x, w)  y = Identity(p) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHT, "w"))
    path = tmp_path / "source" / "g.onnx"
    path.parent.mkdir()
    onnx.save(model, path, save_as_external_data=True, location="weights")
    return path


@pytest.mark.parametrize("command", COMMANDS)
def test_data_moves_along_to_another_folder(command, source, tmp_path):
    result = nnferry(command, source, "-o", tmp_path / "out.onnx", *COMMANDS[command])
    assert "%" not in result.stderr + result.stdout, "progress without a terminal"
    shutil.rmtree(source.parent)
    assert sorted(os.listdir(tmp_path)) == ["out.onnx", "out.onnx.data"]
    assert_close(run_onnxruntime(tmp_path / "out.onnx", {"x": X})["y"], X @ WEIGHT)


def test_progress_on_a_terminal_leaves_no_trace(source, tmp_path):
    ours, theirs = pty.openpty()
    command = [PROGRAM, "simplify", source, "-o", tmp_path / "out.onnx"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env={"NO_COLOR": "1"}) as process:
        os.close(theirs)
        shown = read_until_closed(ours)
        assert b"%" not in process.stdout.read()
    assert process.returncode == 0
    assert list(dict.fromkeys(re.findall(r"(\w+) 100%", shown))) == ["simplifying", "saving", "verifying"]
    assert re.search(r"% *\r {16,}\rnote: the weights are in", shown)
