"""The keywords for edits, judged by ONNX Runtime and NumPy."""

import numpy as np
import onnx
import pytest

import nnferry
from judges.edited import parse
from judges.runtime import run_onnxruntime

MODEL = parse("""(float[1,3,2,2] x, float[1] k, int64[1] i) => (float[1,1,2,2] y)
                 { s = Mul(x, k) y = Gather<axis=1>(s, i) }""")
PICTURE = np.arange(12, dtype=np.uint8).reshape(1, 2, 2, 3)


@pytest.mark.parametrize("form", ["number", "array", "path"])
def test_all_edits_together(form, tmp_path):
    np.save(tmp_path / "k.npy", [2.5])
    feeds = {"image": PICTURE, "i": np.array([1], np.int32)}
    result = nnferry.simplify(
        MODEL,
        dtypes={"x": np.uint8},
        layouts={"x": "nhwc"},
        normalize={"x": ([1, 2, 3], 4)},
        freeze={"k": {"number": 2.5, "array": np.array([2.5]), "path": tmp_path / "k.npy"}[form]},
        rename={"x": "image"},
        int32=True,
        ir_version=9,
        inputs=feeds,
        strict=True,
    )
    assert result.ir_version == 9
    np.testing.assert_allclose(run_onnxruntime(result, feeds)["y"][:, 0], (PICTURE[..., 1] - 2.0) / 4 * 2.5)


def test_dequantizes_into_a_data_file(tmp_path):
    model = parse(
        "(float[512] x) => (float[512] y) <float s = {0.5}> { w = DequantizeLinear(q, s) y = Mul(x, w) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.full(512, 3, np.int8), "q"))
    inputs = {"x": np.linspace(0, 1, 512, dtype=np.float32)}
    nnferry.convert(model, tmp_path / "out.onnx", dequantize=True, external_data=True, inputs=inputs)
    assert (tmp_path / "out.onnx.data").read_bytes() == np.full(512, 1.5, np.float32).tobytes()


def test_messages_name_the_keywords():
    with pytest.raises(nnferry.BadInputError, match="`normalize` has a deviation of 0"):
        nnferry.convert(MODEL, normalize={"x": (0, 0)})
    with pytest.raises(nnferry.BadInputError, match="name one with `output`"):
        nnferry.convert(MODEL, external_data=True)


@pytest.mark.filterwarnings("ignore::nnferry.NotVerifiedWarning")
@pytest.mark.parametrize("options", [{"external_data": False}, {"target": "opencv-4.10"}])
def test_weights_stay_inside_when_the_result_is_saved_later(options, tmp_path):
    model = parse("(float[1,300] x) => (float[1,300] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.arange(300, dtype=np.float32), "w"))
    onnx.save(model, tmp_path / "in.onnx", save_as_external_data=True, location="in.data")
    nnferry.convert(tmp_path / "in.onnx", **options).save(tmp_path / "out.onnx")
    assert not onnx.load(tmp_path / "out.onnx", load_external_data=False).graph.initializer[0].external_data


@pytest.mark.parametrize("options", [{"normalize": {"x": 0.5}}, {"ir_version": 2**40}])
def test_a_wrong_value_is_bad_input(options):
    with pytest.raises(nnferry.BadInputError):
        nnferry.convert(MODEL, **options)
