"""The example that `make demo` shows, held to the outputs that MXNet recorded for it."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

from judges.compare import assert_close
from judges.paths import ROOT
from judges.program import nnferry
from judges.runtime import run_onnxruntime

DIGITS = ROOT / "examples" / "digits"
INPUTS = DIGITS / "inputs.npz"
RECORDED = DIGITS / "mxnet-outputs.npz"


def load(path):
    with np.load(path) as arrays:
        return dict(arrays)


def show_predictions(outputs):
    # -S leaves out site-packages, which the demo must do without.
    command = [sys.executable, "-S", DIGITS / "show_predictions.py", outputs]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "digits.onnx"
    nnferry("convert", DIGITS / "digits-symbol.json", "-o", path, "--shape", "data=batch,1,8,8")
    return path


@pytest.fixture
def one_wrong_answer(tmp_path):
    outputs = load(RECORDED)["softmax_output"]
    outputs[5] = np.roll(outputs[5], 1)
    np.savez(tmp_path / "wrong.npz", softmax_output=outputs)
    return tmp_path / "wrong.npz"


def test_onnxruntime_gives_mxnets_outputs(model):
    onnx.checker.check_model(model, full_check=True)
    assert_close(run_onnxruntime(model, load(INPUTS))["softmax_output"], load(RECORDED)["softmax_output"])


@pytest.mark.parametrize("options", [[], ["--reference"]], ids=["engine", "reference"])
def test_nnferry_gives_mxnets_outputs_and_shows_its_digits(model, tmp_path, options):
    outputs = tmp_path / "outputs.npz"
    nnferry("run", model, "--inputs", INPUTS, "-o", outputs, "--expect", RECORDED, *options)
    expected = load(RECORDED)["softmax_output"]
    assert_close(load(outputs)["softmax_output"], expected)

    shown = show_predictions(outputs)
    assert shown.returncode == 0, shown.stderr
    captions = [line.split() for line in shown.stdout.splitlines()[:-1] if line.startswith("nnferry")]
    assert [int(digit) for words in captions for digit in words[1::2]] == expected.argmax(axis=1).tolist()


def test_expect_notices_one_wrong_answer(model, one_wrong_answer):
    result = nnferry("run", model, "--inputs", INPUTS, "--expect", one_wrong_answer, status=1)
    assert "DIFFERS" in result.stdout


def test_the_display_notices_one_wrong_answer(one_wrong_answer):
    shown = show_predictions(one_wrong_answer)
    assert shown.returncode == 1
    assert "35 of 36" in shown.stdout
