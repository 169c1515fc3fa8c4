"""`convert --target` and `check --target` with small profiles, judged by onnx.checker and ONNX Runtime."""

import json

import numpy as np
import onnx
import pytest

from judges.paths import ROOT
from judges.program import nnferry
from judges.runtime import run_onnxruntime

X = {"x": np.random.default_rng(0).normal(size=(2, 4)).astype(np.float32)}
W = """float[4] b = {1,2,3,4},
    float[4,4] w = {0.1,0.2,0.3,0.4,-0.5,0.6,0.7,0.8,0.9,-0.1,0.2,0.3,0.4,0.5,-0.6,0.7}"""
DENSE = "p = MatMul(x, w) y = Add(p, b)"


def model_of(body, opset=17, inputs="float[2,4] x", outputs="float[2,4] y", constants=W, functions=""):
    return onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": {opset}, "local": 1]>
        g ({inputs}) => ({outputs}) <{constants}> {{ {body} }} {functions}""")


def profile(folder, operators=None, opsets=(7, 17), **keys):
    path = folder / "board.json"
    content = {"format": 1, "opsets": {"ai.onnx": opsets}, "operators": {"*": True, **(operators or {})}}
    path.write_text(json.dumps(content | keys))
    return path


def saved(model, folder):
    onnx.save(model, folder / "in.onnx")
    return folder / "in.onnx"


def convert(source, target, *options, status=0, command="convert"):
    output = target.with_name("out.onnx")
    result = nnferry(command, source, "-o", output, "--target", target, "--json", *options, status=status)
    assert output.exists() == (status in (0, 4))
    return json.loads(result.stdout)


def converted(model, target, *options, feeds=X, error=1e-5, command="convert"):
    """The result and the report, once the judges and `check` have accepted the result."""
    report = convert(saved(model, target.parent), target, *options, command=command)
    path = target.with_name("out.onnx")
    result = onnx.load(path)
    onnx.checker.check_model(result, full_check=True)
    nnferry("check", path, "--target", target)
    types = {
        port.name: onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
        for port in result.graph.input
    }
    actual = run_onnxruntime(result, {name: feed.astype(types[name]) for name, feed in feeds.items()})
    for name, wanted in run_onnxruntime(model, feeds).items():
        np.testing.assert_allclose(actual[name], wanted, rtol=0, atol=error * np.abs(wanted).max())
    return result, report


def operators(model):
    return [node.op_type for node in model.graph.node]


def codes(report, kind):
    return {finding["code"] for finding in report["findings"] if finding["kind"] == kind}


def advised_options(report):
    return [
        word
        for entry in report["errors"][-1]["options"]
        for word in (f"--{entry['option'].lstrip('-')}", entry["value"])
    ]


@pytest.mark.parametrize("command", ["convert", "simplify"])
def test_picks_opset_and_ir_version_and_says_that_the_runtime_was_not_run(tmp_path, command):
    target = profile(tmp_path, opsets=[9, 17], ir_version=7)
    result, report = converted(model_of("i = Identity(x) y = Gelu(i)", 20), target, command=command)
    assert [entry.domain for entry in result.opset_import] == [""]
    assert 9 <= result.opset_import[0].version <= 14 and result.ir_version <= 7
    assert "Identity" not in operators(result)
    assert (report["target"], report["verdict"]) == ("board", "not verified")
    assert codes(report, "not_verified") == {"runtime-not-run"}
    assert {"legal", "outputs-agree"} <= codes(report, "checked")


def test_keeps_the_opset_of_a_model_that_is_legal(tmp_path):
    result, _ = converted(model_of(DENSE, 13), profile(tmp_path))
    assert (operators(result), result.opset_import[0].version) == (["Gemm"], 13)


def test_prefers_another_opset_to_a_decomposition(tmp_path):
    target = profile(tmp_path, {"Softmax": {"versions": [1, 11]}})
    result, _ = converted(model_of("y = Softmax(x)"), target)
    assert (operators(result), result.opset_import[0].version) == (["Softmax"], 11)


def test_stays_at_an_opset_that_common_tools_load(tmp_path):
    target = profile(tmp_path, {"Softsign": {"versions": 22}}, opsets=[7, None])
    result, _ = converted(model_of("y = Softsign(x)"), target)
    assert result.opset_import[0].version == 17


def test_edits_are_made_legal_too(tmp_path):
    model = model_of("y = Mul(x, k)", inputs="float[1,2,2,2] x, float k", outputs="float[1,2,2,2] y")
    edits = ["--dtype", "x=uint8", "--layout", "x=nhwc", "--normalize", "x=1,3/2,4", "--freeze", "k=3"]
    target = profile(tmp_path, {"Sub": False, "Div": False}, input_types=["float", "uint8"])
    convert(saved(model, tmp_path), target, *edits, "--rename", "x=image")
    nnferry("check", tmp_path / "out.onnx", "--target", target)
    image = np.arange(8, dtype=np.uint8).reshape(1, 2, 2, 2)
    found = run_onnxruntime(tmp_path / "out.onnx", {"image": image})["y"]
    np.testing.assert_allclose(found, ((image - [1, 3]) / [2, 4] * 3).transpose(0, 3, 1, 2), atol=1e-6)


def test_a_branch_that_cannot_run_with_the_sizes_goes(tmp_path):
    branches = (
        "then_branch = a () => (t) { t = MatMul(x, w) }, else_branch = b () => (e) { e = MatMul(x, x) }"
    )
    model = model_of(f"y = If<{branches}>(c)", inputs="float[N,4] x, bool c", outputs="float[N,4] y")
    report = convert(saved(model, tmp_path), profile(tmp_path, {"If": False}), "--shape", "x=2,4")
    assert any("one branch" in finding["what"] for finding in report["findings"])
    feeds = X | {"c": np.array(True)}
    np.testing.assert_array_equal(
        run_onnxruntime(tmp_path / "out.onnx", feeds)["y"], run_onnxruntime(model, feeds)["y"]
    )


def test_the_simplifier_brings_in_no_illegal_node(tmp_path):
    result, _ = converted(model_of(DENSE), profile(tmp_path, {"Gemm": {"ranks": {"C": 2}}}))
    assert operators(result) == ["MatMul", "Add"]


def test_a_profile_can_leave_out_passes(tmp_path):
    source = saved(model_of(DENSE), tmp_path)
    report = convert(source, profile(tmp_path, skipped_passes=["gem"]), status=2)
    assert "skipped_passes" in report["errors"][0]["what"]
    result, _ = converted(model_of(DENSE), profile(tmp_path, skipped_passes=["gemm", "scales"]))
    assert operators(result) == ["MatMul", "Add"]


def test_a_pattern_that_simplifying_uncovers_is_avoided(tmp_path):
    model = model_of("s = HardSigmoid(x) i = Identity(s) r = Relu(x) y = Mul(i, r)")
    result, _ = converted(model, profile(tmp_path, avoid=[{"pattern": "Mul(HardSigmoid(_), _)"}]))
    producers = {node.output[0]: node.op_type for node in result.graph.node}
    assert all(
        producers.get(node.input[0]) != "HardSigmoid" for node in result.graph.node if node.op_type == "Mul"
    )


def test_local_functions_are_inlined(tmp_path):
    twice = '<domain: "local", opset_import: ["": 17]> Twice (a) => (b) { b = Add(a, a) }'
    result, _ = converted(model_of("y = local.Twice(x)", functions=twice), profile(tmp_path))
    assert operators(result) == ["Add"] and not result.functions


def test_an_input_gets_a_type_that_the_runtime_has(tmp_path):
    model = model_of("y = Gather(w, ids)", inputs="int64[2] ids")
    target = profile(tmp_path, input_types=["float", "int32"])
    result, report = converted(model, target, feeds={"ids": np.array([3, 1])})
    assert result.graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.INT32
    assert "interface-changed" in codes(report, "notes")


def test_an_input_does_not_get_a_type_that_the_runtime_lacks(tmp_path):
    target = profile(tmp_path, input_types=["float"])
    result, report = converted(model_of("y = Neg(x)"), target, "--dtype", "x=uint8")
    assert operators(result) == ["Neg"]
    assert any("does not become uint8" in note for note in report["notes"])


@pytest.mark.parametrize(("types", "status"), [(["float"], 0), (["int8"], 1)])
def test_types_hold_for_an_operator_of_a_vendor(tmp_path, types, status):
    target = tmp_path / "vendor.json"
    keys = {"opsets": {"ai.onnx": 17, "local": 1}, "operators": {"local.Magic": {"types": types}}}
    target.write_text(json.dumps({"format": 1} | keys))
    nnferry("check", saved(model_of("y = local.Magic(x)"), tmp_path), "--target", target, status=status)


def test_an_input_that_nothing_reads_goes_where_the_runtime_needs_that(tmp_path):
    model = model_of("s = Shape(other) y = Reshape(x, s)", inputs="float[2,4] x, float[2,4] other")
    report = convert(saved(model, tmp_path), profile(tmp_path, unused_inputs=False))
    assert "interface-changed" in codes(report, "notes") and "outputs-agree" in codes(report, "checked")
    assert [port.name for port in onnx.load(tmp_path / "out.onnx").graph.input] == ["x"]
    np.testing.assert_array_equal(run_onnxruntime(tmp_path / "out.onnx", X)["y"], X["x"])


def test_weights_go_inside_where_the_runtime_needs_that(tmp_path):
    model = model_of("y = MatMul(x, big)", outputs="float[2,512] y")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((4, 512), np.float32), "big"))
    onnx.save(model, tmp_path / "in.onnx", save_as_external_data=True, location="weights")
    target = profile(tmp_path, external_data=False)
    assert "external data" in nnferry("check", tmp_path / "in.onnx", "--target", target, status=1).stderr
    convert(tmp_path / "in.onnx", target)
    weights = onnx.load(tmp_path / "out.onnx", load_external_data=False).graph.initializer
    assert [len(weight.raw_data) for weight in weights] == [4 * 512 * 4]


def test_a_checkpoint_is_converted_for_a_target(tmp_path):
    digits = ROOT / "examples" / "digits"
    convert(digits, profile(tmp_path, {"Gemm": False}, opsets=[9, 12]), "--shape", "batch,1,8,8")
    result = onnx.load(tmp_path / "out.onnx")
    assert result.opset_import[0].version <= 12 and "Gemm" not in operators(result)
    [actual] = run_onnxruntime(result, dict(np.load(digits / "inputs.npz"))).values()
    [expected] = np.load(digits / "mxnet-outputs.npz").values()
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_float16_leaves_what_the_runtime_has_only_in_float(tmp_path):
    model = model_of("p = MatMul(x, w) t = Tanh(p) y = MatMul(t, w)")
    np.savez(tmp_path / "x.npz", **X)
    target = profile(tmp_path, {"Tanh": {"types": ["float"]}})
    result, _ = converted(model, target, "--float16", "--inputs", tmp_path / "x.npz", error=0.01)
    types = {
        info.name: info.type.tensor_type.elem_type
        for info in onnx.shape_inference.infer_shapes(result).graph.value_info
    }
    [tanh] = [node for node in result.graph.node if node.op_type == "Tanh"]
    assert types[tanh.input[0]] == onnx.TensorProto.FLOAT and onnx.TensorProto.FLOAT16 in types.values()


def test_float16_is_refused_without_casts(tmp_path):
    np.savez(tmp_path / "x.npz", **X)
    target = profile(tmp_path, {"Cast": False})
    report = convert(
        saved(model_of(DENSE), tmp_path), target, "--float16", "--inputs", tmp_path / "x.npz", status=3
    )
    assert "--float16" in report["errors"][-1]["remedy"]


@pytest.mark.parametrize(
    ("model", "keys", "option", "node"),
    [
        (
            model_of(DENSE, inputs="float[N,4] x", outputs="float[N,4] y"),
            {"free_sizes": False},
            "--shape",
            "",
        ),
        (
            model_of(
                "s = Shape(x) [fill] z = ConstantOfShape(s) y = Concat<axis=0>(x, z)",
                17,
                "float[N,4] x",
                "float[M,4] y",
            ),
            {"operators": {"*": False, "Concat": True}},
            "--shape",
            "fill",
        ),
        (
            model_of("h = MatMul(x, w) [find] y = NonZero(h)", outputs="int64[2,K] y"),
            {"operators": {"*": False, "MatMul": True}},
            "--outputs",
            "find",
        ),
        (
            model_of("[parse] n = Cast<to=1>(text) y = Add(n, x)", inputs="string[2,4] text, float[2,4] x"),
            {"operators": {"*": False, "Add": True}},
            "--from",
            "parse",
        ),
    ],
    ids=["fixed sizes", "shape computation", "tail", "strings"],
)
def test_a_refusal_names_the_nodes_and_options_that_work(tmp_path, model, keys, option, node):
    source, target = saved(model, tmp_path), profile(tmp_path, **keys)
    report = convert(source, target, status=3)
    assert node in [error["node"] for error in report["errors"]]
    assert advised_options(report)[0] == option
    convert(source, target, *advised_options(report))


@pytest.mark.parametrize("option", [("--opset", 20), ("--ir-version", 9), ("--external-data", "yes")])
def test_an_option_that_contradicts_the_target_is_an_error(tmp_path, option):
    target = profile(tmp_path, ir_version=8, external_data=False)
    report = convert(saved(model_of(DENSE), tmp_path), target, *option, status=2)
    assert option[0] in report["errors"][0]["remedy"]


def test_check_lists_all_that_is_not_legal(tmp_path):
    model = model_of("[act] y = Gelu(x)", 20, "float[N,4] x", "float[N,4] y")
    target = profile(tmp_path, ir_version=8, free_sizes=False, output_types=["float16"])
    source = saved(model, tmp_path)
    nnferry("check", source)
    report = json.loads(nnferry("check", source, "--target", target, "--json", status=1).stdout)
    assert {violation["code"] for violation in report["violations"]} == {"not-legal"}
    for violation, word in zip(
        report["violations"], ["opset", "IR", "outputs", "fixed", "Gelu"], strict=True
    ):
        assert word in violation["what"]
    assert report["violations"][-1]["node"] == "act"


def test_a_listed_profile_can_be_saved_and_used(tmp_path):
    listed = json.loads(nnferry("targets", "--json").stdout)["targets"]
    assert all(entry["probed"] != entry["name"].startswith("tensorrt") for entry in listed)
    assert [line.split()[0] for line in nnferry("targets").stdout.splitlines()[1:]] == [
        entry["name"] for entry in listed
    ]
    shown = nnferry("targets", "onnxruntime-1.16", "--json")
    assert "nearest older" in shown.stderr
    (tmp_path / "copy.json").write_text(shown.stdout)
    _, report = converted(model_of("y = Gelu(x)", 20), tmp_path / "copy.json")
    assert report["target"] == "onnxruntime-1.15"
