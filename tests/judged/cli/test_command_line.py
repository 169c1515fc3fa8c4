import json
import subprocess

import numpy as np
import onnx
import pytest

from judges.paths import PROGRAM, ROOT
from judges.program import nnferry, run_nnferry

SCALE = """<ir_version: 8, opset_import: ["": 17]>
scale (float[batch, 2] x) => (float[batch, 2] y) <float[2,2] w = {2, 0, 0, 3}> { y = MatMul(x, w) }"""
DIGITS = ROOT / "examples" / "digits"
X = np.array([[1, 2], [3, 4]], np.float32)
Y = np.array([[2, 6], [6, 12]], np.float32)


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "scale.onnx"
    onnx.save(onnx.parser.parse_model(SCALE), path)
    np.save(tmp_path / "x.npy", X)
    return path


def test_version():
    assert nnferry("--version").stdout.startswith("nnferry 0.")
    assert json.loads(nnferry("--version", "--json").stdout)["version"].startswith("0.")


@pytest.mark.parametrize("call", [[], ["launch"], ["convert"], ["ops", "torch"], ["check", "absent.onnx"]])
def test_a_wrong_call_exits_with_2_and_says_why_on_stderr(call):
    result = nnferry(*call, status=2)
    assert result.stderr.startswith("error: ")
    assert result.stdout == ""


@pytest.mark.parametrize("options", [[], ["--reference"], ["--threads", "2"]])
def test_run_writes_outputs_by_name(model, tmp_path, options):
    np.testing.assert_array_equal(run_nnferry(model, {"x": X}, tmp_path, *options)["y"], Y)


def test_numpys_default_types_are_accepted_as_inputs(model, tmp_path):
    for dtype in (np.float64, np.int64):
        np.testing.assert_array_equal(run_nnferry(model, {"x": X.astype(dtype)}, tmp_path)["y"], Y)


def test_expect_tells_agreement_from_difference(model, tmp_path):
    np.savez(tmp_path / "right.npz", y=Y)
    np.savez(tmp_path / "wrong.npz", y=Y + [[0, 0], [0, 1]])
    np.savez(tmp_path / "other.npz", z=Y)
    run = ["run", model, "--inputs", tmp_path / "x.npy", "--expect"]
    assert "agrees" in nnferry(*run, tmp_path / "right.npz").stdout
    assert "at [1,1], is 12 instead of 13" in nnferry(*run, tmp_path / "wrong.npz", status=1).stdout
    assert "the outputs are 'y'" in nnferry(*run, tmp_path / "other.npz", status=2).stderr


def test_an_output_without_extension_is_a_test_data_folder(model, tmp_path):
    nnferry("run", model, "--inputs", tmp_path / "x.npy", "-o", tmp_path / "out")
    stored = onnx.load_tensor(tmp_path / "out" / "output_0.pb")
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(stored), Y)


def test_shape_fixes_a_free_size(model, tmp_path):
    nnferry("convert", model, "-o", tmp_path / "fixed.onnx", "--shape", "5,2")
    output = onnx.load(tmp_path / "fixed.onnx").graph.output[0]
    assert [dim.dim_value for dim in output.type.tensor_type.shape.dim] == [5, 2]
    refusal = nnferry("convert", model, "-o", tmp_path / "no.onnx", "--shape", "data=5,2", status=2)
    assert "the model's inputs are 'x'" in refusal.stderr
    assert not (tmp_path / "no.onnx").exists()


def test_a_model_is_read_by_its_content(tmp_path):
    (tmp_path / "model.bin").write_text("\ufeff" + SCALE.replace("\n", "\r\n"))
    assert nnferry("check", tmp_path / "model.bin").stdout == "valid\n"


def test_check_exits_with_1_and_names_the_node(tmp_path):
    (tmp_path / "bad.onnxtxt").write_text(SCALE.replace("y = MatMul(x, w)", "[product] y = MatMul(x)"))
    assert "node 'product'" in nnferry("check", tmp_path / "bad.onnxtxt", status=1).stderr


def test_an_unknown_operator_exits_with_3(tmp_path):
    (tmp_path / "odd.onnxtxt").write_text(SCALE.replace("MatMul", "vendor.Product"))
    assert "vendor.Product" in nnferry("run", tmp_path / "odd.onnxtxt", status=3).stderr


def test_json_is_one_document(model):
    timing = json.loads(nnferry("bench", model, "--runs", 3, "--threads", 1, "--json").stdout)
    assert {"min_ms", "median_ms", "load_ms"} <= timing.keys()
    assert (timing["threads"], timing["runs"]) == (1, 3)
    summary = json.loads(nnferry("inspect", model, "--shape", "5,2", "--json").stdout)
    assert (summary["operators"], summary["parameters"], summary["multiply_adds"]) == ({"MatMul": 1}, 4, 20)
    assert "batch_dot" in json.loads(nnferry("ops", "--json").stdout)["mxnet"]
    assert json.loads(nnferry("check", "absent.onnx", "--json", status=2).stdout)["status"] == 2


def test_bench_holds_an_instruction_set_and_takes_more_inputs(model, tmp_path):
    refusal = nnferry("bench", model, "--instruction-set", "MMX", status=2).stderr
    np.save(tmp_path / "more.npy", np.ones((5, 2), np.float32))
    call = [
        "bench",
        model,
        "--runs",
        1,
        "--inputs",
        tmp_path / "x.npy",
        "--more-inputs",
        tmp_path / "more.npy",
    ]
    nnferry(*call, "--instruction-set", refusal.split()[-1].lower(), "-o", tmp_path / "y.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), Y)
    np.save(tmp_path / "more.npy", np.ones((5, 3), np.float32))
    nnferry(*call, status=2)


def test_the_profile_says_why_a_step_runs_on_a_reference_kernel(tmp_path):
    path = tmp_path / "sum.onnx"
    text = """<ir_version: 8, opset_import: ["": 17]>
    sum (int16[3] x, float[3] z) => (int16[3] y, float[3] r) { y = Add(x, x) r = Relu(z) }"""
    onnx.save(onnx.parser.parse_model(text), path)
    call = ["bench", path, "--runs", 1, "--profile"]
    assert "reference: int16 is not supported" in nnferry(*call).stdout
    steps = json.loads(nnferry(*call, "--json").stdout)["profile"]
    assert {step["op"]: (step["kernel"], step["reason"]) for step in steps} == {
        "Add": ("reference", "int16 is not supported"),
        "Relu": ("formula", None),
    }


def test_ops_marks_what_is_not_standard():
    listed = {entry["name"]: entry for entry in json.loads(nnferry("ops", "--json").stdout)["onnx"]}
    assert (listed["LayerNormalization"]["not_standard"], listed["Relu"]["not_standard"]) == ([1], [])
    assert "1 (not standard) 17" in nnferry("ops", "onnx").stdout


def write_graph(folder, nodes, functions=()):
    """A model from x to y, with local functions `local.f` of the given bodies."""
    opsets = 'opset_import: ["": 17, "local": 1]'
    text = f"<ir_version: 8, {opsets}> g (float[2] x) => (float[2] y) {{ {nodes} }}"
    for body in functions:
        text += f'<domain: "local", {opsets}> f (a) => (b) {{ {body} }}'
    onnx.save(onnx.parser.parse_model(text), folder / "graph.onnx")
    return folder / "graph.onnx"


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        (["t = local.f(a) b = local.f(t)"], "calls itself"),
        (["b = Relu(a)", "b = Neg(a)"], "defined twice"),
    ],
)
def test_check_refuses_the_functions_that_onnx_refuses(tmp_path, functions, message):
    path = write_graph(tmp_path, "y = local.f(x)", functions)
    with pytest.raises(onnx.checker.ValidationError):
        onnx.checker.check_model(path, full_check=True)
    assert message in nnferry("check", path, status=1).stderr


def test_run_and_convert_say_that_a_model_is_invalid(tmp_path):
    path = write_graph(tmp_path, "y = Relu(x) y = Neg(x)")
    assert "'y' is defined twice" in nnferry("run", path).stderr
    assert "'y' is defined twice" in nnferry("convert", path, "-o", tmp_path / "copy.onnx").stderr


def test_a_report_that_cannot_be_written_is_a_failure(model):
    with open("/dev/full", "w") as full:
        assert subprocess.run([PROGRAM, "inspect", model], stdout=full, check=False).returncode == 2


def test_arrays_give_an_mxnet_graph_its_shapes_beside_dtype(tmp_path):
    nodes = [{"op": "null", "name": "x", "inputs": []}, {"op": "square", "name": "y", "inputs": [[0, 0, 0]]}]
    graph = tmp_path / "square-symbol.json"
    graph.write_text(json.dumps({"nodes": nodes, "arg_nodes": [0], "heads": [[1, 0, 0]]}))
    outputs = run_nnferry(graph, {"x": X}, tmp_path, "--dtype", "float32")
    np.testing.assert_array_equal(outputs["y_output"], X * X)


def test_a_broken_graph_is_not_called_an_onnx_model(tmp_path):
    graph = tmp_path / "broken-symbol.json"
    graph.write_text("// exported\n{}")
    result = nnferry("run", graph, "--params", DIGITS / "digits-0020.params", status=2)
    assert "this is an ONNX model" not in result.stderr


def test_diff_does_not_say_agrees_after_a_later_sample_failed(tmp_path):
    # The first sample has two rows, which the second model alone needs.
    rows = "s = Constant<value_ints=[2,2]>() t = Reshape(x, s) y = MatMul(t, w)"
    (tmp_path / "a.onnxtxt").write_text(SCALE)
    (tmp_path / "b.onnxtxt").write_text(SCALE.replace("y = MatMul(x, w)", rows))
    report = nnferry("diff", tmp_path / "a.onnxtxt", tmp_path / "b.onnxtxt", status=1).stdout
    assert "it fails where the other model runs" in report
    assert "not compared" in report
    assert "agrees" not in report
