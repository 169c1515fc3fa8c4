"""InferenceSession beside ONNX Runtime's."""

import multiprocessing
import pickle
import subprocess
import sys
import warnings
import weakref
from dataclasses import asdict

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest

import nnferry
from judges.models.session_models import dense, model_of
from judges.paths import ROOT

X = np.arange(6, dtype=np.float32).reshape(2, 3)
NEGATE = "(float[N,M] x) => (float[N,M] y) { y = Neg(x) }"
OPTIONAL = "(optional(float[2,3]) x) => (bool has, optional(float[2,3]) y)"
OPTIONAL += "{ has = OptionalHasElement(x) y = Identity(x) }"
DEFAULT = "(float[2,3] x, float[1] b = {5}) => (float[2,3] y) { y = Add(x, b) }"
STRINGS = "(string[N,M] x) => (string[M,N] y) { y = Transpose(x) }"
SEQUENCE = "(seq(float[N,3]) s, float[2,3] x) => (seq(float[N,3]) y) { y = SequenceInsert(s, x) }"

CASES = {
    "array": (NEGATE, {"x": X}),
    "empty": (NEGATE, {"x": X[:0]}),
    "nested lists": (NEGATE, {"x": [[1, 2.5], [3, 4]]}),
    "scalar": ("(int64 x) => (int64 y) { y = Neg(x) }", {"x": np.array(3)}),
    "long long": ("(int64[1] x) => (int64[1] y) { y = Neg(x) }", {"x": np.array([3], np.longlong)}),
    "bool": ("(bool[2] x) => (bool[2] y) { y = Not(x) }", {"x": [True, False]}),
    "float16": ("(float16[2,3] x) => (float16[2,3] y) { y = Abs(x) }", {"x": np.float16(-X)}),
    "unicode": (STRINGS, {"x": np.array([["a", "né"], ["", "日本"]])}),
    "objects": (STRINGS, {"x": np.array([["a", "né"]], object)}),
    "lists of strings": (STRINGS, {"x": [["a", "b"]]}),
    "sequence": (SEQUENCE, {"s": [X, X[:1]], "x": X}),
    "optional": (OPTIONAL, {"x": X}),
    "optional as None": (OPTIONAL, {"x": None}),
    "optional left out": ("(optional(float[2]) x) => (bool y) { y = OptionalHasElement(x) }", {}),
    "default kept": (DEFAULT, {"x": X}),
    "default replaced": (DEFAULT, {"x": X, "b": np.float32([1])}),
    "ZipMap of strings": (
        """(float[2,3] x) => (seq(map(string, float)) y)
        { y = ai.onnx.ml.ZipMap<classlabels_strings = ["b", "c", "a"]>(x) }""",
        {"x": X},
    ),
    "ZipMap of integers": (
        """(float[2,3] x) => (seq(map(int64, float)) y)
        { y = ai.onnx.ml.ZipMap<classlabels_int64s = [7, 2, 5]>(x) }""",
        {"x": X},
    ),
    "map": (
        """(map(string, float) x) => (float[1,3] y)
        { y = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b", "c"]>(x) }""",
        {"x": {"c": 1.5, "a": 2.0}},
    ),
    "rank left open": ("(float[N,3] x) => (float[] y) { y = Transpose(x) }", {"x": X}),
    "sizes left open": ("(float[N,3] x) => (float[?,K] y) { y = Relu(x) }", {"x": X}),
    "sizes unknown": ("(float[?,-1] x) => (int64[?,?] y) { y = NonZero(x) }", {"x": X}),
    "size as a sum": ("(float[N,3] x) => (float[?,?] y) { y = Concat<axis = 0>(x, x) }", {"x": X}),
    "size declared wrongly": ("(float[2,3] x) => (float[2,4] y) { y = Relu(x) }", {"x": X}),
}


def session_of(graph, **options):
    return nnferry.InferenceSession(model_of(graph, **options))


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(theirs, dict):
        assert list(ours.items()) == list(theirs.items())
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def ports_of(session):
    groups = session.get_inputs(), session.get_outputs(), session.get_overridable_initializers()
    return [[(port.name, port.type, port.shape) for port in group] for group in groups]


@pytest.mark.parametrize(("graph", "feeds"), CASES.values(), ids=CASES)
def test_ports_and_outputs_are_onnx_runtimes(graph, feeds):
    model = model_of(graph).SerializeToString()
    ours, theirs = nnferry.InferenceSession(model), onnxruntime.InferenceSession(model)
    assert ports_of(ours) == ports_of(theirs)
    assert_same(ours.run(None, feeds), theirs.run(None, feeds))


def test_weights_among_the_inputs_of_ir_3_are_not_listed():
    model = model_of(DEFAULT, opset=8, ir_version=3).SerializeToString()
    assert ports_of(nnferry.InferenceSession(model)) == ports_of(onnxruntime.InferenceSession(model))


@pytest.mark.parametrize("version", [None, 0, 7])
def test_metadata_is_onnx_runtimes(version):
    model = model_of(NEGATE)
    model.producer_name, model.domain, model.doc_string, model.graph.doc_string = "a", "b", "c", "d"
    onnx.helper.set_model_props(model, {"labels": "cat,dog"})
    if version is not None:
        model.model_version = version
    ours = asdict(nnferry.InferenceSession(model).get_modelmeta())
    theirs = onnxruntime.InferenceSession(model.SerializeToString()).get_modelmeta()
    assert ours == {name: getattr(theirs, name) for name in ours}


@pytest.mark.parametrize("ort", [onnxruntime, nnferry], ids=lambda module: module.__name__)
def test_an_ordinary_script_runs_on_both(ort, tmp_path):
    onnx.save(
        model_of("(float[2,3] x) => (float[2,3] a, float[2,3] b) { a = Neg(x) b = Abs(a) }"), tmp_path / "m"
    )
    ort.set_default_logger_severity(2)
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    with pytest.raises(AttributeError):
        options.intra_op_threads = 1
    providers = [("CUDAExecutionProvider", {"device_id": 0}), "CPUExecutionProvider"]
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        session = ort.InferenceSession(
            tmp_path / "m", sess_options=options, providers=providers, disabled_optimizers=["GeluFusion"]
        )
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert session.get_session_options().intra_op_num_threads == 1
    assert_same(session.run(["b", "a"], {"x": X}, ort.RunOptions()), [X, -X])
    assert_same(session.run(output_names=[], input_feed={"x": X}), [-X, X])
    with pytest.raises(ValueError, match="'x'"):
        session.run(None, {})


def test_an_mxnet_checkpoint_gives_mxnets_outputs():
    digits = ROOT / "examples" / "digits"
    with pytest.warns(nnferry.NotVerifiedWarning):
        session = nnferry.InferenceSession(digits / "digits-symbol.json")
    [scores] = session.run(None, np.load(digits / "inputs.npz"))
    np.testing.assert_allclose(scores, np.load(digits / "mxnet-outputs.npz")["softmax_output"], atol=1e-5)


@pytest.mark.parametrize("width", [256, 600], ids=["copied to memory", "copied to a file"])
def test_overwriting_the_file_does_not_change_a_session(tmp_path, width):
    path, (model, weights) = tmp_path / "model.onnx", dense(width)
    onnx.save(model, path)
    session = nnferry.InferenceSession(path)
    onnx.save(dense(width, seed=1)[0], path)
    for opened in (session, pickle.loads(pickle.dumps(session))):
        np.testing.assert_allclose(opened.run(None, {"x": np.eye(width, dtype=np.float32)})[0], weights)


def test_bf16_rounds_the_factors_or_warns():
    model, weights = dense(32)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        session = nnferry.InferenceSession(model, nnferry.SessionOptions(precision="bf16"))
        session = pickle.loads(pickle.dumps(session))
    expected = weights if warned else weights.astype(ml_dtypes.bfloat16).astype(np.float32)
    np.testing.assert_array_equal(session.run(None, {"x": np.eye(32, dtype=np.float32)})[0], expected)
    with pytest.raises(nnferry.BadInputError, match="`precision` is"):
        nnferry.InferenceSession(model, nnferry.SessionOptions(precision="fp16"))


@pytest.mark.parametrize("scalar", [2, 2.0, np.float32(2)], ids=repr)
def test_scalars_are_converted(scalar):
    session = session_of("(float x) => (float y) { y = Neg(x) }")
    assert_same(session.run(None, {"x": scalar}), [np.array(-2, np.float32)])


@pytest.mark.parametrize(
    ("names", "feeds", "message"),
    [
        (None, {"x": np.float64(X)}, r"input 'x'.* double\[2,3\].* float\[N,M\]"),
        (None, {"x": X[0]}, r"input 'x'.* float\[3\]"),
        (None, {"x": X, "z": X}, "input 'z'.* no such input"),
        (None, {"x": None}, "input 'x'.* not given"),
        (None, {"x": [[1], [2, 3]]}, "input 'x'.* cannot make an array"),
        (None, {"x": {"a": 1}}, "input 'x'.* expected an array, found dict"),
        (None, {"x": np.zeros((1, 1), "datetime64[s]")}, "input 'x'.* datetime64"),
        (["z"], {"x": X}, "no output 'z'.* 'y'"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(names, feeds, message):
    with pytest.raises(nnferry.BadInputError, match=message):
        session_of(NEGATE).run(names, feeds)


NARROW = ["bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float4_e2m1fn"]
NARROW += ["int4", "uint4", "int2", "uint2"]


@pytest.mark.parametrize("name", NARROW)
def test_ml_dtypes_go_in_and_out(name):
    values = np.float32([0, 1, 1 if name.startswith("u") else -2])
    narrow = values.astype(getattr(ml_dtypes, name))
    code, text = onnx.helper.np_dtype_to_tensor_dtype(narrow.dtype), name.replace("1fn", "1").replace("_", "")
    session = session_of(
        f"""({text}[3] a, float[3] b) => (float[3] wide, {text}[3] narrow)
        {{ wide = Cast<to = 1>(a) narrow = Cast<to = {code}>(b) }}""",
        opset=25,
    )
    wide, cast = session.run(None, {"a": narrow[::-1], "b": values})
    assert_same(wide, values[::-1])
    assert (cast.dtype, cast.tobytes()) == (narrow.dtype, narrow.tobytes())


def test_ml_dtypes_is_needed_only_for_its_types():
    script = """if True:
        import sys
        sys.modules["ml_dtypes"] = None
        import nnferry
        session = nnferry.InferenceSession(sys.stdin.buffer.read())
        print(session.run(["x"], {"x": [1]}))
        session.run(["y"], {"x": [1]})"""
    model = model_of("(float[1] x) => (float[1] x, bfloat16[1] y) { y = Cast<to = 16>(x) }")
    done = subprocess.run(
        [sys.executable, "-c", script], input=model.SerializeToString(), capture_output=True
    )
    assert b"[1.]" in done.stdout
    assert b"pip install --upgrade ml_dtypes" in done.stderr


LAYOUTS = {
    "strided": np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": X[::-1, ::-1],
    "Fortran": np.asfortranarray(X),
    "broadcast": np.broadcast_to(X[0], (2, 3)),
    "byte-swapped": X.astype(">f4"),
    "unaligned": np.frombuffer(bytearray(b"\0" + X.tobytes()), np.float32, offset=1).reshape(2, 3),
    "read-only": np.frombuffer(X.tobytes(), np.float32).reshape(2, 3),
    "subclass": X.view(np.recarray),
}


@pytest.mark.parametrize("x", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_is_read_and_left_alone(x):
    before = np.array(x, np.float32)
    assert_same(session_of(NEGATE).run(None, {"x": x}), [-before])
    np.testing.assert_array_equal(x, before)


def peak_kib():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))


def growth_kib(stride):
    """What a run on 64 MiB of input adds to the peak of this process's memory."""
    session = session_of("(float[N] x) => (float y) <int64 i = {1}> { y = Gather(x, i) }")
    x = np.zeros(stride << 24, np.float32)[::stride]  # its pages take no memory until they are written
    with open("/proc/self/clear_refs", "w") as peak:
        peak.write("5")
    before = peak_kib()
    session.run(None, {"x": x})
    return peak_kib() - before


def test_only_an_input_that_is_not_contiguous_is_copied():
    # In a new process, since a copy could hide in memory that earlier tests have freed.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        contiguous, strided = pool.map(growth_kib, [1, 2])
    assert contiguous < 16 * 1024 < strided


def test_outputs_are_writable_and_share_nothing():
    session = session_of("""(float[2,3] x)
        => (float[2,3] x, float[6] flat, float[2] w, float[2,3] y, float[2,3] z)
        <float[2] w = {1, 2}, int64[1] all = {-1}> { flat = Reshape(x, all) y = Neg(x) z = Identity(y) }""")
    x, names = X.copy(), ["x", "flat", "w", "y", "z", "z"]
    for _ in range(2):
        outputs = session.run(names, {"x": x})
        for output, expected in zip(outputs, [X, X.ravel(), np.float32([1, 2]), -X, -X, -X], strict=True):
            assert_same(output, expected)
            output.fill(9)
        assert_same(x, X)


def test_large_outputs_share_nothing_and_outlive_later_runs_and_the_session():
    session = session_of("""(float[n] x) => (float[n] y, float[n] z, float[1,n] row, float[n] alone)
        <int64[1] first = {0}> { y = Neg(x) z = Identity(y) row = Unsqueeze(y, first) alone = Abs(x) }""")
    names = ["y", "z", "row", "alone", "alone"]
    runs = [session.run(names, {"x": np.full(300_000, value, "f")}) for value in (1, 2, 3)]
    del session
    for value, outputs in enumerate(runs, 1):
        for output, sign in zip(outputs, [-1, -1, -1, 1, 1], strict=True):
            assert (output == sign * value).all()
            output.fill(9)


def test_a_session_keeps_nothing_of_its_inputs():
    session = session_of("(float[2,3] x, int64[2] s) => (float[] y, int64[2] s) { y = Reshape(x, s) }")
    x, shape = X.copy(), np.int64([3, 2])
    for sizes in [(3, 2), (1, 6), (3, 2)]:
        shape[:] = sizes
        assert_same(session.run(None, {"x": x, "s": shape}), [X.reshape(sizes), np.int64(sizes)])
    references = weakref.ref(x), weakref.ref(shape)
    del x, shape
    assert [reference() for reference in references] == [None, None]


def test_options_of_another_kind_are_named():
    with pytest.raises(TypeError, match=r"nnferry\.SessionOptions; got builtins\.list"):
        nnferry.InferenceSession(b"", ["CPUExecutionProvider"])
