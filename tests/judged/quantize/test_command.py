"""`nnferry quantize` as its users meet it: reports, exit statuses, progress and Ctrl-C."""

import json
import os
import pty
import re
import signal
import subprocess

import numpy as np
import onnx
import pytest

from judges.models.small_classifier import small_classifier
from judges.paths import PROGRAM, ROOT
from judges.program import nnferry, read_until_closed
from judges.runtime import run_onnxruntime

CALL = ["quantize", "model.onnx", "-o", "out.onnx", "--inputs", "rows.npy"]
DIGITS = ROOT / "examples" / "digits"


def write_case(folder, *arguments, **keywords):
    model, rows = small_classifier(*arguments, **keywords)
    onnx.save(model, folder / "model.onnx")
    np.save(folder / "rows.npy", rows)
    return folder


@pytest.fixture
def folder(tmp_path):
    return write_case(tmp_path)


def report_of(folder, *options, status=0):
    return json.loads(nnferry(*CALL, *options, "--json", status=status, cwd=folder).stdout)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def start_on_terminal(folder, *options):
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [PROGRAM, *CALL, *options], stdout=subprocess.DEVNULL, stderr=theirs, cwd=folder
    )
    os.close(theirs)
    return process, ours


def test_the_json_describes_the_written_model(folder):
    report = report_of(folder, "--strict")
    written = onnx.load(folder / "out.onnx")
    onnx.checker.check_model(written, full_check=True)
    assert (report["output"], report["verdict"], report["target"]) == ("out.onnx", "passed", None)
    assert report["opset"] == written.opset_import[0].version
    assert report["calibration_samples"] + report["held_out_samples"] == 64
    (fidelity,) = report["fidelity"]
    assert (fidelity["output"], fidelity["measure"]) == ("scores", "classes")
    assert fidelity["answers"] == fidelity["agreeing_answers"] == report["held_out_samples"] > 0
    assert report["bytes"]["before"] == 3 * 32 * 32 * 4 > report["bytes"]["after"]
    products = [layer for layer in report["layers"] if layer["op"] == "MatMul"]
    assert [layer["node"] for layer in products] == ["first", "second", "third"]
    assert report["slower"] == any(finding["code"] == "slower" for finding in report["findings"])


@pytest.mark.parametrize(("measure", "figure"), [("embedding", "worst_cosine"), ("values", "worst_channel")])
def test_options_reach_the_search(folder, measure, figure):
    report = report_of(
        folder, "--measure", measure, "--tolerance", "0.5", "--weights", "int4", "--threads", "1"
    )
    (fidelity,) = report["fidelity"]
    assert (fidelity["measure"], fidelity["tolerance"]) == (measure, 0.5)
    assert figure in fidelity and "answers" not in fidelity
    assert "int4" in {layer["precision"] for layer in report["layers"]}


def test_the_text_is_short_and_counts_every_layer_in_float(tmp_path):
    folder = write_case(tmp_path, [f"layer\x1b{index}" for index in range(14)], "my scores")
    options = ["--measure", "values", "--tolerance", "0.1"]
    report = report_of(folder, *options)
    result = nnferry(*CALL, *options, cwd=folder)
    text = result.stdout
    assert report["scheme"] in text
    assert f"{report['calibration_samples']} for calibration, {report['held_out_samples']} held out" in text
    assert text.count("my scores") == 1
    kept = sum(bool(layer["reason"]) for layer in report["layers"])
    assert sum(map(int, re.findall(r"(\d+) layers? left in float32: ", text))) == kept > 3
    assert re.search(r"' and \d+ more\n", text)
    assert "verification passed" in text
    assert len(text.splitlines()) < 25
    assert "\x1b" not in text + result.stderr


def test_a_checkpoint_is_quantized_but_not_verified_without_mxnet(tmp_path):
    call = ["quantize", DIGITS, "-o", tmp_path / "out.onnx", "--inputs", DIGITS / "inputs.npz"]
    result = nnferry(*call, "--shape", "batch,1,8,8", "--tolerance", "0.1", "--strict", status=4)
    assert "not verified: the numbers of the translation" in result.stdout
    assert "QuantizeLinear" in {node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node}
    (scores,) = run_onnxruntime(tmp_path / "out.onnx", dict(np.load(DIGITS / "inputs.npz"))).values()
    recorded = np.load(DIGITS / "mxnet-outputs.npz")["softmax_output"]
    assert (scores.argmax(axis=1) == recorded.argmax(axis=1)).all()


def test_too_few_samples_write_nothing(tmp_path):
    before = files_in(write_case(tmp_path, rows=2))
    result = nnferry(*CALL, "--report", "page.html", status=2, cwd=tmp_path)
    assert "2 samples" in result.stderr
    assert files_in(tmp_path) == before


def test_an_unmet_tolerance_suggests_one_that_passes(folder):
    (folder / "out.onnx").write_text("an earlier result")
    before = files_in(folder)
    failure = report_of(folder, "--measure", "values", "--tolerance", "1e-9", status=1)
    assert files_in(folder) == before
    options = [option for error in failure["errors"] for option in error["options"]]
    (suggested,) = [option["value"] for option in options if option["option"] == "--tolerance"]
    report = report_of(folder, "--measure", "values", "--tolerance", suggested)
    assert report["verdict"] == "passed"
    assert "int8" in {layer["precision"] for layer in report["layers"]}


@pytest.mark.parametrize("page", ["model.onnx", "rows.npy", "out.onnx", "absent/page.html"])
def test_a_wrong_place_for_the_page_changes_nothing(folder, page):
    before = files_in(folder)
    assert page in nnferry(*CALL, "--report", page, status=2, cwd=folder).stderr
    assert files_in(folder) == before


def test_a_terminal_shows_a_bar_for_each_phase(folder):
    process, terminal = start_on_terminal(folder)
    shown = read_until_closed(terminal)
    assert process.wait() == 0
    assert len(set(re.findall(r"\[[= ]{20}\] ([^\r]+) \d+%", shown))) >= 3
    assert shown.split("%")[-1].split("\r")[1].isspace()


def test_ctrl_c_leaves_the_files_as_they_were(tmp_path):
    folder = write_case(tmp_path, [f"layer{index}" for index in range(200)], rows=2000)
    for name in ["out.onnx", "page.html"]:
        (folder / name).write_text("an earlier result")
    before = files_in(folder)
    process, terminal = start_on_terminal(folder, "--report", "page.html")
    shown = b""
    while b"calibrating" not in shown:
        shown += os.read(terminal, 4096)
    process.send_signal(signal.SIGINT)
    read_until_closed(terminal)
    assert process.wait() == -signal.SIGINT
    assert files_in(folder) == before
