import copy
import multiprocessing
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest

import nnferry
from judges.models.example_models import assert_same_results, example, parsed, sample


def with_external_data(path):
    model = parsed("g (float[300] x) => (float[300] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(sample(300), "w"))
    onnx.save(copy.deepcopy(model), path, save_as_external_data=True, location="weights.bin")
    return model


def test_a_model_describes_itself():
    model = nnferry.load(
        parsed("g (float[N, 3, ?] x, seq(int64[2]) s, float w = {1}) => (float[] y) { y = Add(x, w) }")
    )
    assert [(port.name, port.dtype, port.shape) for port in model.inputs + model.outputs] == [
        ("x", "float", ("N", 3, None)),
        ("s", None, None),
        ("y", "float", None),
    ]
    assert (model.opset, model.opsets) == (17, {"": 17, "own": 1})
    assert "'s': seq(int64[2])" in repr(model) and "opset 17" in repr(model)


def test_bytes_protos_and_files_hold_the_same_model(tmp_path):
    original = example("pooled")
    model = nnferry.load(original)
    model.save(tmp_path / "model.onnx")
    assert model.to_proto() == onnx.load(tmp_path / "model.onnx") == original
    assert model.to_bytes() == (tmp_path / "model.onnx").read_bytes()
    assert copy.copy(model).to_proto() == copy.deepcopy(model).to_proto() == original


def test_a_pickle_needs_no_files(tmp_path):
    original = with_external_data(tmp_path / "model.onnx")
    model = nnferry.simplify(tmp_path / "model.onnx")
    pickled = pickle.dumps(model)
    for path in list(tmp_path.iterdir()):
        path.unlink()
    twin = pickle.loads(pickled)
    assert twin.report == model.report
    assert_same_results(twin.to_proto(), original, {"x": sample(300)})


@pytest.mark.parametrize("make", [nnferry.load, nnferry.simplify])
def test_a_model_outlives_the_overwriting_of_its_files(make, tmp_path):
    original = with_external_data(tmp_path / "model.onnx")
    model = make(tmp_path / "model.onnx")
    for path in tmp_path.iterdir():
        path.write_bytes(b"")
    assert_same_results(model.to_proto(), original, {"x": sample(300)})


def test_external_data_that_was_not_loaded_is_not_taken_from_the_current_folder(tmp_path, monkeypatch):
    with_external_data(tmp_path / "model.onnx")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(nnferry.BadInputError, match="weights.bin.*give the model's path"):
        nnferry.simplify(onnx.load("model.onnx", load_external_data=False))


def test_a_model_past_2_gib_loads_but_says_why_it_does_not_pickle(tmp_path):
    count = 2**29 + 1
    model = parsed(f"g (float x) => (float[{count}] y) {{ y = Add(x, w) }}")
    weight = model.graph.initializer.add(name="w", dims=[count], data_type=onnx.TensorProto.FLOAT)
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value="weights.bin")
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    with (tmp_path / "weights.bin").open("wb") as sparse:
        sparse.truncate(count * np.float32().nbytes)
    loaded = copy.deepcopy(nnferry.load(tmp_path / "model.onnx"))
    with pytest.raises(nnferry.UnsupportedError, match="2 GiB; save it"):
        pickle.dumps(loaded)


def lowered(model, opset):
    return nnferry.convert(model, opset=opset)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_models_and_errors_cross_forked_processes():
    model = lowered(nnferry.load(example("encoder")), 13)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        result = pool.apply_async(lowered, (model, 11)).get(60)
        with pytest.raises(nnferry.UnsupportedError, match="TopK"):
            pool.apply_async(lowered, (nnferry.load(example("ranking")), 9)).get(60)
    assert result.report and result.to_bytes() == lowered(model, 11).to_bytes()


def test_onnx_is_imported_only_for_a_proto(tmp_path):
    onnx.save(example("encoder"), tmp_path / "model.onnx")
    script = """if True:
        import pickle, sys, nnferry
        pickle.dumps(nnferry.convert("model.onnx", opset=11))
        assert "numpy" not in sys.modules
        nnferry.mxnet.export_model, nnferry.onnxsim.simplify, nnferry.version_converter.convert_version
        assert not {"onnx", "mxnet", "google.protobuf"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
