"""Models on which "passed" would be false. ONNX Runtime says what they compute."""

import json

import numpy as np
import onnx
import pytest

from judges.compare import assert_close
from judges.paths import DATA
from judges.program import nnferry
from judges.runtime import run_onnxruntime

CASES = DATA / "verdicts"


def inputs_of(case):
    return dict(np.load(CASES / f"{case}.npz"))


def rewrite(command, case, folder, *options, status=0):
    call = nnferry(
        command, f"{case}.onnx", "-o", folder / "out.onnx", "--json", *options, status=status, cwd=CASES
    )
    return json.loads(call.stdout)


def outputs_before_and_after(case, folder):
    feeds = inputs_of(case)
    before, after = (
        run_onnxruntime(CASES / f"{case}.onnx", feeds),
        run_onnxruntime(folder / "out.onnx", feeds),
    )
    return [(before[name], after[name]) for name in before]


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize(
    "case",
    [
        "diff_behind_mask",
        "diff_nan_as_rounding",
        "output_peak",
        "diff_empty_output",
        "diff_never_sampled",
        "diff_uncompared",
    ],
)
def test_diff_finds_the_difference_in_either_order(case, given):
    options = ["--inputs", f"{case}.npz"] if given else []
    pair = [f"{case}.onnx", f"{case}.other.onnx"]
    for models in (pair, pair[::-1]):
        assert "verification failed" in nnferry("diff", *models, *options, status=1, cwd=CASES).stdout


@pytest.mark.parametrize("command", ["run", "convert"])
def test_a_mask_does_not_widen_the_tolerance_of_recorded_outputs(command, tmp_path):
    np.savez(tmp_path / "y.npz", **run_onnxruntime(CASES / "output_peak.onnx", inputs_of("output_peak")))
    options = ["--inputs", "output_peak.npz", "--expect", tmp_path / "y.npz"]
    options += ["-o", tmp_path / "out.onnx"] if command == "convert" else []
    nnferry(command, "output_peak.other.onnx", *options, status=1, cwd=CASES)
    assert not (tmp_path / "out.onnx").exists()
    nnferry(command, "output_peak.onnx", *options, cwd=CASES)


@pytest.mark.parametrize("options", [[], ["--inputs", "alarm_own_float16.npz"]])
def test_diff_compares_float16_at_its_own_precision(options):
    pair = ["alarm_own_float16.onnx", "alarm_own_float16.other.onnx"]
    assert "verification passed" in nnferry("diff", *pair, *options, cwd=CASES).stdout
    nnferry("diff", *pair, *options, "--tolerance", "1e-5", status=1, cwd=CASES)


@pytest.mark.parametrize("options", [[], ["--no-verify"]])
@pytest.mark.parametrize("case", ["lost_epsilon", "one_name_two_sizes"])
def test_simplify_keeps_the_outputs(case, options, tmp_path):
    rewrite("simplify", case, tmp_path, *options)
    for expected, actual in outputs_before_and_after(case, tmp_path):
        assert np.isfinite(actual).all()
        assert_close(actual, expected)


@pytest.mark.parametrize("options", [[], ["--no-verify"]])
@pytest.mark.parametrize(
    ("case", "shape"), [("batch_in_branch", "audio=batch,400"), ("batch_alike_samples", "input_ids=batch,12")]
)
def test_a_batch_whose_rows_mix_is_not_freed(case, shape, options, tmp_path):
    report = rewrite("convert", case, tmp_path, "--shape", shape, *options, status=3)
    assert report["errors"][0]["code"] == "mixes-samples"


@pytest.mark.parametrize(
    ("case", "options"),
    [("half_offset_inputs", []), ("half_overflow", []), ("half_peak", ["--inputs", "half_peak.npz"])],
)
def test_float16_stays_within_two_percent(case, options, tmp_path):
    report = rewrite("convert", case, tmp_path, "--float16", *options)
    assert report["verdict"] == ("passed" if options else "not verified")
    for expected, actual in outputs_before_and_after(case, tmp_path):
        assert (np.abs(actual - expected) <= 0.02 * np.abs(expected).max(axis=0)).all()


def test_a_node_that_onnx_runtime_reads_otherwise_is_not_verified(tmp_path):
    case = "runtime_reads_otherwise"
    report = rewrite("convert", case, tmp_path, "--opset", 13, "--inputs", f"{case}.npz")
    assert report["verdict"] == "not verified"
    assert "runtime-differs" in {finding["code"] for finding in report["findings"]}


def test_freeing_a_length_keeps_or_names_its_truncation(tmp_path):
    report = rewrite("convert", "other_sizes", tmp_path, "--shape", "x=1,length,8")
    [x] = inputs_of("other_sizes").values()
    [y] = run_onnxruntime(tmp_path / "out.onnx", {"x": x}).values()
    assert y.shape[1] == 512 or any("Slice" in note for note in report["notes"])


def test_a_checkpoint_against_its_own_translation_is_not_verified():
    case = "diff_own_translation"
    call = ["diff", f"{case}-symbol.json", f"{case}.onnx", "--inputs", f"{case}.npz", "--json"]
    assert json.loads(nnferry(*call, status=4, cwd=CASES).stdout)["verdict"] == "not verified"


def test_a_recording_shows_what_the_translation_misses(tmp_path):
    case = "diff_own_translation"
    options = ["-o", tmp_path / "out.onnx", "--inputs", f"{case}.npz", "--expect", f"{case}.mx.npz"]
    assert (
        "recorded outputs" in nnferry("convert", f"{case}-symbol.json", *options, status=1, cwd=CASES).stderr
    )


def test_one_name_on_three_sizes_does_not_make_them_equal(tmp_path):
    nnferry("simplify", CASES / "same_name_dims.onnxtxt", "-o", tmp_path / "out.onnx")
    original = onnx.parser.parse_model((CASES / "same_name_dims.onnxtxt").read_text())
    feeds = {"x": np.load(CASES / "x_1_3_4_6.npy")}
    for name, expected in run_onnxruntime(original, feeds).items():
        assert expected.shape == (1, 3, 8, 12)
        assert_close(run_onnxruntime(tmp_path / "out.onnx", feeds)[name], expected)


def test_sizes_named_none_are_sampled_unequal_and_small(tmp_path):
    nnferry("diff", "none_dims.onnxtxt", "none_dims_square.onnxtxt", status=1, cwd=CASES)
    options = ["-o", tmp_path / "out.onnx", "--strict", "--max-memory", "150MB"]
    nnferry("simplify", CASES / "none_dims_slow.onnxtxt", *options)
