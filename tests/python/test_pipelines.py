import inspect
import pickle
import re
import warnings

import numpy as np
import onnx
import pytest

import nnferry
from judges import program
from judges.compare import assert_close
from judges.models.example_models import (
    PARAMS,
    SYMBOL,
    assert_computes_digits,
    assert_same_results,
    example,
    op_types,
    parsed,
    sample,
)
from judges.runtime import run_onnxruntime

pytestmark = pytest.mark.filterwarnings("error::nnferry.NotVerifiedWarning")


@pytest.mark.parametrize("form", ["str", "path", "bytes", "bytearray", "model", "proto"])
def test_every_form_of_a_model_is_converted(form, tmp_path):
    original = example("encoder")
    path = tmp_path / "no extension \udcff"
    path.write_bytes(contents := original.SerializeToString())
    forms = {"str": str(path), "path": path, "bytes": contents, "bytearray": bytearray(contents)}
    given = {**forms, "model": nnferry.load(path), "proto": original}[form]
    result = nnferry.convert(given, opset=11)
    if form != "proto":
        assert result.report.verdict == "passed" and result.report.outputs[0].agrees
        result = result.to_proto()
    assert result.opset_import[0].version == 11
    assert_same_results(result, original, {"x": sample(2, 3, 4)})
    assert original.SerializeToString() == contents
    assert nnferry.load(given).opset == 20


@pytest.mark.parametrize("command", ["convert", "simplify", "infer", "extract", "check", "diff"])
def test_every_option_of_a_command_is_a_keyword(command):
    other_names = {"no_verify": "verify", "from": "start", "to": "end"}
    other_names |= {name: f"{name}s" for name in ("shape", "dtype", "layout")}
    options = re.findall(r"^ +(?:-\w, ?)?--([\w-]+)", program.nnferry(command, "--help").stdout, re.MULTILINE)
    keywords = {other_names.get(name, name) for name in (option.replace("-", "_") for option in options)}
    function = getattr(nnferry, "infer_shapes" if command == "infer" else command)
    assert "shapes" in keywords
    assert keywords - {"help", "json"} <= set(inspect.signature(function).parameters)


def test_max_memory_bounds_a_verification_and_a_session():
    model = parsed("g (float[1000,1000] x) => (float[1000,1000] y) { y = HardSwish(x) }")
    with pytest.warns(nnferry.NotVerifiedWarning, match="too large for memory"):
        nnferry.convert(model, opset=11, max_memory=1_000_000)
    nnferry.convert(model, opset=11, max_memory=1_000_000_000)
    session = nnferry.InferenceSession(model, nnferry.SessionOptions(max_memory=1_000_000))
    with pytest.raises(nnferry.UnsupportedError, match="`max_memory`"):
        session.run(None, {"x": np.zeros((1000, 1000), np.float32)})


def test_a_checkpoint_is_translated_with_a_warning_at_the_call(tmp_path):
    options = {"params": PARAMS, "shapes": ("batch", 1, np.int64(8), 8), "dtypes": {"data": np.float32}}
    with pytest.warns(nnferry.NotVerifiedWarning, match="MXNet") as caught:
        model = nnferry.convert(SYMBOL, tmp_path / "digits.onnx", **options)
    assert caught[0].filename == __file__
    assert not model.report and model.report.not_verified
    assert model.inputs == (nnferry.Port("data", "float[batch,1,8,8]", "float", ("batch", 1, 8, 8)),)
    assert_computes_digits(tmp_path / "digits.onnx")
    with pytest.warns(nnferry.NotVerifiedWarning, match="MXNet"):
        assert_computes_digits(nnferry.load(SYMBOL).to_proto())


@pytest.mark.parametrize(
    ("function", "options"),
    [
        ("convert", {"opset": 11}),
        ("simplify", {}),
        ("infer_shapes", {}),
        ("extract", {"end": "softmax_output"}),
    ],
)
def test_a_loaded_checkpoint_gets_the_verdict_of_its_file(function, options):
    with pytest.warns(nnferry.NotVerifiedWarning):
        loaded = nnferry.simplify(nnferry.load(SYMBOL))
    verdicts = set()
    for model in (SYMBOL, loaded):
        with pytest.warns(nnferry.NotVerifiedWarning, match="MXNet"):
            verdicts.add(getattr(nnferry, function)(model, **options).report.verdict)
    assert len(verdicts) == 1


def test_a_translation_stays_unverified_through_a_pickle_and_back_to_mxnet(tmp_path):
    with pytest.warns(nnferry.NotVerifiedWarning):
        loaded = pickle.loads(pickle.dumps(nnferry.load(SYMBOL, shapes=(1, 1, 8, 8))))
    for model in (SYMBOL, loaded):
        with pytest.warns(nnferry.NotVerifiedWarning, match="translation"):
            result = nnferry.convert(model, tmp_path / "net-symbol.json", shapes=(1, 1, 8, 8))
        assert result.report.verdict == "not verified"


def test_changing_nothing_is_reported_without_a_warning():
    model = nnferry.load(example("pooled"))
    for result in (nnferry.convert(model), nnferry.infer_shapes(model)):
        assert "no node or weight was changed" in str(result.report)


def test_a_checkpoint_is_written(tmp_path):
    original = example("pooled")
    with pytest.warns(nnferry.NotVerifiedWarning, match="MXNet"):
        assert nnferry.convert(original, tmp_path / "net-symbol.json") == original
        back = nnferry.load(tmp_path / "net-symbol.json", shapes=(1, 1, 4, 4)).to_proto()
    feeds = {"image": sample(1, 1, 4, 4)}
    (actual,), (expected,) = (run_onnxruntime(each, feeds).values() for each in (back, original))
    assert_close(actual, expected)


def test_skipping_verification_is_not_silent():
    with pytest.warns(nnferry.NotVerifiedWarning, match="verify=False"):
        nnferry.convert(example("encoder"), opset=11, verify=False)


def test_inputs_are_arrays_lists_or_a_file(tmp_path):
    model, x = nnferry.load(example("encoder")), sample(5, 7, 4)
    np.savez(tmp_path / "x.npz", x=x)
    for inputs in ({"x": x}, {"x": x.tolist()}, {"x": x.astype(np.float64)}, tmp_path / "x.npz"):
        assert "[5,7,4]" in str(nnferry.convert(model, opset=11, inputs=inputs).report)
    with pytest.raises(nnferry.BadInputError, match="wrong"):
        nnferry.convert(model, opset=11, inputs={"wrong": x})


def test_a_sequence_is_a_sample():
    model = parsed("g (seq(float[N]) s) => (float[M] y) { y = ConcatFromSequence<axis = 0>(s) }")
    assert nnferry.diff(model, model, inputs={"s": [sample(2), sample(3)]})


def test_without_and_float16():
    assert "Gelu" not in op_types(nnferry.convert(example("encoder"), without="Gelu"))
    half = nnferry.convert(example("encoder"), float16=True, inputs={"x": sample(2, 3, 4)})
    assert onnx.TensorProto.FLOAT16 in {weight.data_type for weight in half.graph.initializer}


def test_simplify_reports_what_went():
    original = parsed("g (float[N] x) => (float[N] y) { a = Identity(x) b = Relu(a) y = Relu(b) }")
    result = nnferry.simplify(nnferry.load(original))
    assert (result.report.before.nodes, result.report.after.operators) == (3, {"Relu": 1})
    assert "3 before, 1 after" in str(result.report) and "clips" in result.report.passes
    assert_same_results(result.to_proto(), original, {"x": sample(5)})
    assert op_types(nnferry.simplify(original, skip="clips")) == ["Relu", "Relu"]


def test_infer_shapes_declares_what_onnx_does():
    def shapes(proto):
        return {value.name: value.type for value in proto.graph.value_info}

    original = example("pooled")
    assert shapes(nnferry.infer_shapes(original)) == shapes(onnx.shape_inference.infer_shapes(original))


def test_extract_cuts_as_onnx_does():
    original = onnx.shape_inference.infer_shapes(example("pooled"))
    expected = onnx.utils.Extractor(original).extract_model(["features"], ["logits"])
    piece = nnferry.extract(original, start="features", end=["logits"])
    assert_same_results(piece, expected, {"features": sample(1, 1, 3, 3)})


def test_check_names_the_node():
    assert nnferry.check(example("pooled")).valid
    report = nnferry.check(parsed("g (float[2] a, float[3] b) => (float[3] y) { [sum] y = Add(a, b) }"))
    assert not report
    assert (report.violations[0].node, report.violations[0].op) == ("sum", "Add")
    assert "violation: node 'sum'" in str(report)


def test_diff_finds_the_first_difference():
    assert nnferry.diff(example("pooled"), example("pooled").SerializeToString())
    report = nnferry.diff(example("pooled"), example("pooled-port"))
    assert not report and report.verdict == "failed"
    assert report.first_difference.op == "AveragePool" and report.outputs[0].agrees is False


def test_an_unknown_operator_is_a_warning_that_can_be_an_error():
    model = parsed("g (float[2] x) => (float[2] y) { a = own.Magic(x) y = Identity(a) }")
    with pytest.raises(nnferry.NotVerifiedWarning, match="Magic"):
        nnferry.simplify(model)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", nnferry.NotVerifiedWarning)
        assert op_types(nnferry.simplify(model)) == ["Magic"]


def test_strict_raises_once_the_model_is_written(tmp_path):
    with pytest.raises(nnferry.NotVerifiedError) as raised:
        nnferry.simplify(SYMBOL, tmp_path / "digits.onnx", strict=True)
    assert [(gap.code, gap.options) for gap in raised.value.problems] == [
        ("mxnet-not-run", (("python", None),))
    ]
    assert (tmp_path / "digits.onnx").exists()


def test_a_checkpoint_that_met_its_recording_is_verified_from_then_on():
    inputs, outputs = (dict(np.load(SYMBOL.parent / name)) for name in ("inputs.npz", "mxnet-outputs.npz"))
    halves = [slice(0, 18), slice(18, 36)]
    model = nnferry.convert(
        SYMBOL,
        inputs=[{"data": inputs["data"][half]} for half in halves],
        expect=[{name: array[half] for name, array in outputs.items()} for half in halves],
        strict=True,
    )
    assert any("2 given samples" in line for line in model.report.checked)
    assert nnferry.simplify(model, opset=13).report.verdict == "passed"
