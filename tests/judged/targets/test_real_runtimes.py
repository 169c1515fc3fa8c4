"""`convert --target --python`, judged by running the written file in the real runtime."""

import json
import re
import sys

import numpy as np
import onnx
import onnx.parser
import pytest

from judges.paths import DATA, RUNTIMES
from judges.program import nnferry
from judges.runtime import run_onnxruntime
from judges.targets.real_runtimes import QUICK_TARGETS, fault_in_runtime


def python_of(target):
    python = RUNTIMES / target / "bin" / "python"
    if not python.exists():
        pytest.skip(f"{target} is not installed; run tools/make_venv.sh {target} {python.parents[1]}")
    return python


def case(name):
    return onnx.parser.parse_model((DATA / "targets" / f"{name}.onnxtxt").read_text())


def side_by_side(*names):
    """One model of several cases, since starting a runtime takes longer than running them."""
    first, *others = (onnx.compose.add_prefix(case(name), name + "_") for name in names)
    for other in others:
        first = onnx.compose.merge_models(first, other, io_map=[])
    return first


def convert(model, folder, *options, status=0):
    onnx.save(model, folder / "in.onnx")
    done = nnferry("convert", folder / "in.onnx", "-o", folder / "out.onnx", *options, status=status)
    return " ".join((done.stdout + done.stderr).split())


def fault_of(model, folder, target, tolerance=0):
    random = np.random.default_rng(0)
    shapes = {
        port.name: [dim.dim_value for dim in port.type.tensor_type.shape.dim] for port in model.graph.input
    }
    feeds = {name: random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    return fault_in_runtime(
        target, python_of(target), folder / "out.onnx", feeds, run_onnxruntime(model, feeds), tolerance
    )


def trusting_profile(folder, runtime, last_opset=17, **more):
    """A profile that knows of no fault of the runtime."""
    profile = {
        "format": 1,
        "runtime": runtime,
        "opsets": {"ai.onnx": [7, last_opset]},
        "operators": {"*": True},
    }
    (folder / "profile.json").write_text(json.dumps(profile | more))
    return folder / "profile.json"


@pytest.mark.parametrize("target", QUICK_TARGETS)
def test_small_models_are_right_in_the_runtime(tmp_path, target):
    model = side_by_side("gelu_then_mul", "hard_sigmoid_gate", "small_classifier")
    printed = convert(model, tmp_path, "--target", target, "--python", python_of(target), "--strict")
    assert "gives the original's outputs" in printed
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.onnx", "out.onnx"]
    assert fault_of(model, tmp_path, target) == ""


@pytest.mark.parametrize("target", ["opencv-4.10", "mnn", "ncnn"])
def test_the_profile_alone_avoids_known_faults(tmp_path, target):
    model = case("known_faults")
    convert(model, tmp_path, "--target", target)
    assert fault_of(model, tmp_path, target) == ""


def test_only_the_mask_becomes_float_for_ncnn(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        g (int64[1,3] ids, int64[1,3,1] mask) => (float[1,3,2] y) <float[2,2] table = {1,2,3,4}> {
          rows = Gather <axis = 0> (table, ids)
          weights = Cast <to = 1> (mask)
          y = Mul (rows, weights)
        }""")
    convert(model, tmp_path, "--target", "ncnn")
    types = [port.type.tensor_type.elem_type for port in onnx.load(tmp_path / "out.onnx").graph.input]
    assert types == [onnx.TensorProto.INT64, onnx.TensorProto.FLOAT]
    feeds = {"ids": np.array([[1, 0, 1]]), "mask": np.array([[[1], [1], [0]]])}
    expected = run_onnxruntime(model, feeds)
    assert fault_in_runtime("ncnn", python_of("ncnn"), tmp_path / "out.onnx", feeds, expected) == ""


def test_a_miscomputed_piece_gets_another_form_and_an_entry_that_remembers_it(tmp_path):
    model, target = side_by_side("small_classifier", "hard_sigmoid_gate"), "opencv-4.10"
    profile = trusting_profile(tmp_path, "opencv")
    convert(model, tmp_path, "--target", profile)
    assert "off by" in fault_of(model, tmp_path, target)

    printed = convert(model, tmp_path, "--target", profile, "--python", python_of(target))
    assert re.search(r"OpenCV 4\.10\.0 miscomputes [^;]*Mul[^;]*HardSigmoid", printed)
    assert fault_of(model, tmp_path, target) == ""

    entries = [json.JSONDecoder().raw_decode(rest)[0] for rest in printed.split("in 'avoid': ")[1:]]
    convert(model, tmp_path, "--target", trusting_profile(tmp_path, "opencv", avoid=entries))
    assert fault_of(model, tmp_path, target) == ""


def test_nothing_is_written_if_no_form_works(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        g (float[8] x) => (int64[1,?] y) {
          a = Relu (x)
          b = Sqrt (a)
          y = NonZero (b)
        }""")
    python = python_of("opencv-4.10")
    printed = convert(
        model, tmp_path, "--target", trusting_profile(tmp_path, "opencv"), "--python", python, status=1
    )
    assert re.search(r"OpenCV 4\.10\.0 refuses [^;]*NonZero", printed) and "Sqrt" not in printed
    assert "with --outputs b" in printed
    assert not (tmp_path / "out.onnx").exists()


def test_a_python_without_the_runtime_is_named(tmp_path):
    printed = convert(
        case("gelu_then_mul"), tmp_path, "--target", "tract", "--python", sys.executable, status=2
    )
    assert "cannot run tract" in printed and "pip install tract" in printed


def test_another_version_than_the_target_names_is_refused(tmp_path):
    options = ["--target", "opencv-4.10", "--python", python_of("opencv-5")]
    printed = convert(case("gelu_then_mul"), tmp_path, *options, status=2)
    assert "has OpenCV 5.1.0" in printed and "--target opencv-5.1.0" in printed


def test_float16_is_applied_again_after_a_piece_got_another_form(tmp_path):
    model, target = side_by_side("small_classifier", "hard_sigmoid_gate"), "opencv-4.10"
    options = ["--target", trusting_profile(tmp_path, "opencv"), "--python", python_of(target), "--float16"]
    assert "so it has another form now" in convert(model, tmp_path, *options)
    weights = onnx.load(tmp_path / "out.onnx").graph.initializer
    assert onnx.TensorProto.FLOAT16 in {weight.data_type for weight in weights}
    assert fault_of(model, tmp_path, target, tolerance=0.02) == ""


def test_more_samples_are_run_while_a_label_never_varies(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        g (float[4,6] x) => (int64[4] y) <float rare = {1e9}, int64[1] last = {1}> {
            m = ReduceSum<keepdims=0>(x, last)
            b = Greater(m, rare) y = Cast<to=7>(b) }""")
    target = "onnxruntime-1.15"
    printed = convert(model, tmp_path, "--target", target, "--python", python_of(target))
    assert int(re.search(r"largest magnitude, on (\d+) generated", printed)[1]) > 3
