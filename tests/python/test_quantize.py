import json
import pickle
import signal
import warnings

import numpy as np
import onnx
import pytest

import nnferry
from judges import program
from judges.models.example_models import SYMBOL
from judges.models.small_classifier import small_classifier
from judges.runtime import run_onnxruntime

# A model this small may well be slower in integers.
pytestmark = pytest.mark.filterwarnings("error::nnferry.NotVerifiedWarning", "ignore::nnferry.SlowerWarning")

PROTO, ROWS = small_classifier()
MODEL = PROTO.SerializeToString()


class Dataset:
    """Makes each sample when it is asked for, and cannot be iterated."""

    def __init__(self, on_read=lambda index: None):
        self.on_read = on_read

    def __len__(self):
        return len(ROWS)

    def __getitem__(self, index):
        self.on_read(index)
        return {"x": ROWS[index : index + 1].copy()}

    __iter__ = None


@pytest.fixture(scope="module")
def from_command(tmp_path_factory):
    """The command's folder and report."""
    folder = tmp_path_factory.mktemp("quantize")
    onnx.save(PROTO, folder / "model.onnx")
    np.save(folder / "rows.npy", ROWS)
    call = [
        "quantize",
        "model.onnx",
        "-o",
        "out.onnx",
        "--inputs",
        "rows.npy",
        "--report",
        "page.html",
        "--json",
    ]
    return folder, json.loads(program.nnferry(*call, cwd=folder).stdout)


def test_every_form_of_model_and_samples_gives_the_bytes_of_the_command(from_command):
    folder, _ = from_command
    singles = [{"x": row[None]} for row in ROWS]
    forms = {
        "paths": (folder / "model.onnx", folder / "rows.npy"),
        "proto, array": (PROTO, ROWS),
        "bytes, dict": (MODEL, {"x": ROWS}),
        "Model, list": (nnferry.load(MODEL), singles),
        "generator": (MODEL, (sample for sample in singles)),
        "batches": (MODEL, [ROWS[:40], ROWS[40:]]),
        "dataset": (MODEL, Dataset()),
    }
    for form, (model, inputs) in forms.items():
        result = nnferry.quantize(model, inputs=inputs)
        contents = result.SerializeToString() if model is PROTO else result.to_bytes()
        assert contents == (folder / "out.onnx").read_bytes(), form


def test_the_report_has_the_figures_of_the_command(from_command, tmp_path):
    folder, printed = from_command
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = nnferry.quantize(MODEL, tmp_path / "out.onnx", inputs=ROWS, report=tmp_path / "page.html")
    report = model.report
    assert [warning.category for warning in caught] == [nnferry.SlowerWarning] * report.slower
    assert (tmp_path / "out.onnx").read_bytes() == (folder / "out.onnx").read_bytes()
    assert report.scheme in (tmp_path / "page.html").read_text(encoding="utf-8")
    for name in ["scheme", "target", "verdict", "calibration_samples", "held_out_samples"]:
        assert getattr(report, name) == printed[name]
    assert report.bytes._asdict() == printed["bytes"]
    figures = {name: value for name, value in vars(report.fidelity[0]).items() if value is not None}
    assert [figures] == printed["fidelity"]
    for layer, entry in zip(report.layers, printed["layers"], strict=True):
        for name in ["node", "op", "precision", "reason", "error_share"]:
            assert getattr(layer, name) == entry[name]
    assert report and report.scheme in str(report)
    assert pickle.loads(pickle.dumps(model)).report == report
    (expected,), (found,) = (run_onnxruntime(m, {"x": ROWS}).values() for m in (PROTO, model.to_proto()))
    assert (found.argmax(axis=1) == expected.argmax(axis=1)).all()


def test_an_unmet_tolerance_names_the_keyword_that_passes():
    with pytest.raises(nnferry.CheckFailedError, match="tolerance=") as failure:
        nnferry.quantize(MODEL, inputs=ROWS, measure="values", tolerance=1e-9)
    suggested = dict(failure.value.problems[-1].options)["tolerance"]
    assert nnferry.quantize(MODEL, inputs=ROWS, measure="values", tolerance=float(suggested)).report


def test_a_checkpoint_warns_or_raises_without_mxnet():
    keywords = {"inputs": SYMBOL.parent / "inputs.npz", "shapes": ("batch", 1, 8, 8), "tolerance": 0.1}
    with pytest.warns(nnferry.NotVerifiedWarning, match="translation"):
        assert not nnferry.quantize(SYMBOL, **keywords).report
    with pytest.raises(nnferry.NotVerifiedError):
        nnferry.quantize(SYMBOL, **keywords, strict=True)


@pytest.mark.parametrize(
    ("keywords", "error", "text"),
    [
        ({"inputs": ROWS[:2]}, nnferry.BadInputError, "2 samples"),
        ({"inputs": []}, nnferry.BadInputError, "no sample"),
        ({"inputs": None}, TypeError, "inputs is"),
        ({"inputs": [1, 2]}, TypeError, "inputs is"),
        ({"inputs": "absent"}, FileNotFoundError, "absent"),
        ({"inputs": ROWS, "weights": "int3"}, nnferry.BadInputError, "int4"),
        ({"inputs": ROWS, "measure": "top1"}, nnferry.BadInputError, "classes"),
        ({"inputs": ROWS, "threads": -1}, nnferry.BadInputError, "threads"),
    ],
)
def test_a_wrong_argument_is_named(keywords, error, text):
    with pytest.raises(error, match=text):
        nnferry.quantize(MODEL, **keywords)


def fail_to_read():
    raise OSError


@pytest.mark.parametrize(
    ("event", "raised"),
    [(lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt), (fail_to_read, OSError)],
)
def test_ctrl_c_or_a_failing_dataset_leaves_the_output_untouched(tmp_path, event, raised):
    output = tmp_path / "out.onnx"
    output.write_text("an earlier result")
    with pytest.raises(raised):
        nnferry.quantize(MODEL, output, inputs=Dataset(lambda index: index == 40 and event()))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["an earlier result"]
