"""The stand-in for ONNX Runtime. Each script must print the same on both."""

import sys

import numpy as np
import onnx
import pytest

import nnferry
from judges.models.controlled import parse
from judges.paths import ROOT
from judges.program import assert_status, run_program

START = """
import importlib.metadata, pathlib, queue, sys
import judges.no_telemetry
import numpy as np, onnx, onnxruntime as ort
from onnxruntime.capi import _pybind_state, onnxruntime_pybind11_state as state
from judges.models.controlled import parse

ort.disable_telemetry_events()
ort.set_default_logger_severity(4)
FOLDER, X = pathlib.Path(sys.argv[1]), np.float32([[1, -2], [-3, 4]])
RELU = "g (float[n,2] x) => (float[n,2] y, float[n,2] z) { y = Relu(x) z = Neg(x) }"

def session(text=RELU, options=None, **keywords):
    return ort.InferenceSession(parse(text).SerializeToString(), options, **keywords)

def raises(kind, call, *arguments):
    try:
        call(*arguments)
    except kind:
        return print("raised")
    raise AssertionError
"""

SCRIPTS = {
    "values": """
value = ort.OrtValue.ortvalue_from_numpy(X)
print(value.shape(), value.data_type(), value.element_type(), value.device_name(), value.is_tensor())
print(value.data_ptr() == X.ctypes.data, value.tensor_size_in_bytes())
value.update_inplace(2 * X)
print(X, [each.numpy() for each in session().run_with_ort_values(["z"], {"x": value})])
print(session().run(["y"], {"x": value}), ort.OrtValue.ortvalue_from_shape_and_type([3], 7).data_type())
""",
    "binding": """
model, buffer = session(), np.zeros_like(X)
binding = model.io_binding()
binding.bind_input("x", "cpu", 0, np.float32, X.shape, X.ctypes.data)
binding.bind_output("z", "cpu", 0, np.float32, X.shape, buffer.ctypes.data)
binding.bind_output("y")
for _ in range(2):
    model.run_with_iobinding(binding)
    print(buffer, binding.copy_outputs_to_cpu(), binding.get_outputs()[1].shape())
    X *= -3
binding.bind_cpu_input("x", X[:1])
raises(RuntimeError, model.run_with_iobinding, binding)

binding = model.io_binding()
raises(RuntimeError, binding.bind_cpu_input, "absent", X)
binding.bind_output("y")
kept = []
for x in (X, X + 1):
    binding.bind_cpu_input("x", x)
    model.run_with_iobinding(binding)
    kept += binding.get_outputs()
binding.bind_output("z")
print(kept[0].numpy(), len(binding.get_outputs()))
""",
    "run_async": """
options, done = ort.SessionOptions(), queue.Queue()
options.intra_op_num_threads = 2
model = session(options=options)
for feeds in ({"x": X}, {"x": X[0]}):
    model.run_async(["y"], feeds, lambda *result: done.put(result), "mine")
    outputs, mine, error = done.get(timeout=60)
    print(outputs, mine, bool(error))
""",
    "exceptions": """
raises(state.NoSuchFile, ort.InferenceSession, FOLDER / "absent.onnx")
raises(state.InvalidProtobuf, ort.InferenceSession, b"no model")
raises(state.InvalidGraph, session, "g (float x) => (float y) { y = Unheard(x) }")
raises(_pybind_state.InvalidArgument, session().run, None, {"x": X.astype("d")})
raises(ValueError, session().run, None, {})
reshape = session("g (float[n,2] x, int64[1] s) => (float[?] y) { y = Reshape(x, s) }")
raises(state.Fail, reshape.run, None, {"x": X, "s": np.int64([3])})
""",
    "options": """
options, run = ort.SessionOptions(), ort.RunOptions()
options.intra_op_num_threads = -1
options.execution_order = ort.ExecutionOrder.PRIORITY_BASED
options.add_free_dimension_override_by_name("n", 2)
run.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
model = session(options=options, enable_fallback=False, read_config_from_model=False)
print(model.get_inputs()[0].shape, model.run(["y"], {"x": X}, run), model._model_path)
raises(state.InvalidArgument, model.run, None, {"x": X[:1]})
print(ort.get_all_providers(), ort.__version__, importlib.metadata.version("onnxruntime"))

proto, options = parse(RELU), ort.SessionOptions()
proto.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
options.add_free_dimension_override_by_denotation("DATA_BATCH", 5)
print(ort.InferenceSession(proto.SerializeToString(), options).get_inputs()[0].shape)
""",
    "a vector for a scalar": """
model = session("g (float x, int64 i) => (float y, float k) <float[2] t={5,6}> {y = Neg(x) k = Gather(t, i)}")
for shape in ([1], []):
    print(model.run(None, {"x": np.ones(shape, "f"), "i": np.ones(shape, np.int64)}))
""",
    "bytes with a folder": """
proto, path = parse("g (float[2,2] x) => (float[2,2] y) { y = Add(x, w) }"), FOLDER / "model.onnx"
proto.graph.initializer.append(onnx.numpy_helper.from_array(X, "w"))
onnx.save(proto, path, save_as_external_data=True, size_threshold=0)
options = ort.SessionOptions()
options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(FOLDER))
print(ort.InferenceSession(path.read_bytes(), options).run(None, {"x": X}))
print(ort.InferenceSession(path)._model_path == str(path))
(FOLDER / "elsewhere").mkdir(exist_ok=True)
(FOLDER / "elsewhere/model.onnx").write_bytes(path.read_bytes())
print(ort.InferenceSession(FOLDER / "elsewhere/model.onnx", options).run(None, {"x": X}))
""",
    "seeds": """
def draws(seed):
    ort.set_seed(seed)
    model = session("g (float[2,2] x) => (float[2,2] y) { y = RandomNormalLike(x) }")
    return [model.run(None, {"x": X})[0].tolist() for _ in range(2)]
print(draws(1) == draws(1), draws(1) == draws(2), draws(1)[0] == draws(1)[1])
""",
    "its tools": """
from onnxruntime.quantization import QuantType
from onnxruntime.tools.onnx_model_utils import optimize_model
onnx.save(parse("g (float[2] x) => (float[2] y) { a = Identity(x) y = Relu(a) }"), FOLDER / "in.onnx")
(FOLDER / "out.onnx").write_text("stale")
optimize_model(FOLDER / "in.onnx", FOLDER / "out.onnx")
print(QuantType.QInt8, [node.op_type for node in onnx.load(FOLDER / "out.onnx").graph.node])
""",
    "a subclass that pickles itself": """
import pickle
class Own(ort.InferenceSession):
    def __init__(self, path):
        super().__init__(path, providers=["CPUExecutionProvider"])
    def __getstate__(self):
        return self._model_path
    def __setstate__(self, path):
        self.__init__(path)
onnx.save(parse(RELU), FOLDER / "relu.onnx")
copy = pickle.loads(pickle.dumps(Own(FOLDER / "relu.onnx")))
print(copy._providers, copy._provider_options, copy.run(["y"], {"x": X}))
""",
}


def printed(*words):
    result = run_program([sys.executable, *words], cwd=ROOT)
    assert_status(result, 0)
    return result.stdout


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_prints_the_same(name, tmp_path):
    script = ["-c", START + SCRIPTS[name], tmp_path]
    assert printed("-m", "nnferry.as_onnxruntime", *script) == printed(*script) != ""


def test_replacing_works_after_the_real_one_was_imported():
    script = """if True:
        import judges.no_telemetry, nnferry, onnxruntime as real
        nnferry.replace_onnxruntime()
        import onnxruntime as ours
        nnferry.replace_onnxruntime()
        from onnxruntime import InferenceSession
        print([issubclass(each.InferenceSession, nnferry.InferenceSession) for each in (real, ours)])
        print(InferenceSession is ours.InferenceSession)"""
    assert printed("-c", script) == "[False, True]\nTrue\n"


@pytest.mark.parametrize(
    "call",
    [
        lambda options: options.add_session_config_entry("optimization.enable_gelu_approximation", "1"),
        lambda options: options.add_initializer("w", nnferry.OrtValue.ortvalue_from_numpy(np.ones(1))),
        lambda options: options.register_custom_ops_library("libops.so"),
    ],
)
def test_an_option_that_would_change_results_is_refused(call):
    with pytest.raises(nnferry.UnsupportedError):
        call(nnferry.SessionOptions())


def test_convert_version_keeps_references_to_external_data(tmp_path):
    model = parse(
        "g (float[2,3] x) => (float[3] y) { a = Mul(x, w) y = ReduceMean<axes = [0], keepdims = 0>(a) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([1, 2, 3]), "w"))
    onnx.save(model, tmp_path / "old.onnx", save_as_external_data=True, size_threshold=0)
    moved = nnferry.version_converter.convert_version(
        onnx.load(tmp_path / "old.onnx", load_external_data=False), 18
    )
    assert [port.name for port in moved.graph.input] == ["x"] and moved.opset_import[0].version == 18
    (tmp_path / "new.onnx").write_bytes(moved.SerializeToString())
    onnx.checker.check_model(tmp_path / "new.onnx", full_check=True)
    assert nnferry.diff(tmp_path / "old.onnx", tmp_path / "new.onnx")


def test_the_supported_mxnet_operators_are_listed():
    assert {"Convolution", "_contrib_box_nms"} <= set(nnferry.mxnet.get_operator_support(13))


def test_onnxsims_command_line(tmp_path):
    onnx.save(
        parse("g (float[n,2] x) => (float[n,2] y) { a = Identity(x) y = Relu(a) }"), tmp_path / "in.onnx"
    )
    printed(
        "-m",
        "nnferry.onnxsim",
        tmp_path / "in.onnx",
        tmp_path / "out.onnx",
        1,
        "--overwrite-input-shape",
        "x:3,2",
    )
    graph = onnx.load(tmp_path / "out.onnx").graph
    assert [node.op_type for node in graph.node] == ["Relu"]
    assert graph.output[0].type.tensor_type.shape.dim[0].dim_value == 3
    assert nnferry.onnxsim.__version__ in printed("-m", "nnferry.onnxsim", "--version")
