"""`--ir-version` and `--external-data`, judged by the onnx package and ONNX Runtime."""

import numpy as np
import onnx
import pytest

from judges.edited import edit, parse, refusal
from judges.program import nnferry

W = np.random.default_rng(0).normal(size=(32, 32)).astype(np.float32)
X = np.ones((1, 32), np.float32)


def model_of(opset=17, ir_version=8):
    listed = ", float[32,32] w" if ir_version == 3 else ""
    model = parse(f"(float[1,32] x {listed}) => (float[1,32] y) {{ y = MatMul(x, w) }}", opset, ir_version)
    model.graph.initializer.append(onnx.numpy_helper.from_array(W, "w"))
    return model


@pytest.mark.parametrize(("opset", "before", "after"), [(17, 10, 8), (17, 8, 10), (8, 3, 7), (8, 7, 3)])
def test_ir_version(opset, before, after, tmp_path):
    result = edit(model_of(opset, before), tmp_path, "--ir-version", after)
    assert result.model.ir_version == after
    assert [port.name for port in result.model.graph.input] == (["x", "w"] if after == 3 else ["x"])
    np.testing.assert_allclose(result.run({"x": X})["y"], X @ W, atol=1e-5)


def test_an_ir_version_too_low_names_an_opset_that_works(tmp_path):
    message = refusal(model_of(21, 10), tmp_path, "--ir-version", "8", status=3)
    assert "add --opset 18, or choose --ir-version 10" in message
    assert edit(model_of(21, 10), tmp_path, "--ir-version", "8", "--opset", "18").model.ir_version == 8


def test_weights_move_out_and_back_in(tmp_path):
    outside = edit(model_of(), tmp_path, "--external-data", "yes", verdict=None)
    assert (tmp_path / "out.onnx.data").read_bytes() == W.tobytes()
    np.testing.assert_allclose(outside.run({"x": X})["y"], X @ W, atol=1e-5)

    (tmp_path / "inside").mkdir()
    inside = edit(outside.path, tmp_path / "inside", "--external-data", "no", verdict=None)
    assert list((tmp_path / "inside").iterdir()) == [inside.path]
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(inside.model.graph.initializer[0]), W)


def test_one_file_cannot_pass_two_gigabytes(tmp_path):
    size = 2**31
    with (tmp_path / "big.data").open("wb") as file:
        file.truncate(size)  # a sparse file, which takes no space
    model = parse("(int64[1] i) => (uint8[1] y) { y = Gather(w, i) }")
    weight = model.graph.initializer.add(name="w", data_type=onnx.TensorProto.UINT8, dims=[size])
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value="big.data")
    (tmp_path / "big.onnx").write_bytes(model.SerializeToString())
    assert "--external-data yes" in refusal(
        tmp_path / "big.onnx", tmp_path, "--external-data", "no", status=3
    )


@pytest.mark.parametrize(
    ("name", "option", "message"),
    [
        ("out.onnxtxt", "--external-data=yes", "beside an .onnx file"),
        ("out.onnx", "--external-data=maybe", "choose yes or no"),
        ("out.onnx", "--ir-version=2", "from 3 to"),
        ("out-symbol.json", "--ir-version=8", "for ONNX results"),
    ],
)
def test_mistakes(name, option, message, tmp_path):
    onnx.save(model_of(), tmp_path / "in.onnx")
    assert message in nnferry("convert", tmp_path / "in.onnx", "-o", tmp_path / name, option, status=2).stderr
