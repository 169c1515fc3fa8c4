"""Narrow weights and --precision, beside ONNX Runtime."""

import json

import ml_dtypes
import numpy as np
import onnx
import pytest

from judges.models.session_models import dense, model_of
from judges.program import nnferry
from judges.runtime import run_onnxruntime


@pytest.fixture
def product(tmp_path):
    """The arguments that run a MatMul, its input and its weights."""
    model, weights = dense(64)
    x = np.random.default_rng(1).standard_normal((5, 64), np.float32)
    onnx.save(model, tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", x)
    return [tmp_path / "model.onnx", "--inputs", tmp_path / "x.npy", "-o", tmp_path / "y.npy"], x, weights


def rounded(array):
    return array.astype(ml_dtypes.bfloat16).astype(np.float64)


@pytest.mark.parametrize("command", [["run"], ["bench", "--runs", 1]], ids=["run", "bench"])
def test_bf16_reports_the_error_that_it_costs(product, tmp_path, command):
    arguments, x, weights = product
    report = json.loads(nnferry(*command, *arguments, "--precision", "bf16", "--json").stdout)
    y = np.load(tmp_path / "y.npy")
    if report["precision"] == "f32":
        assert "runs in float32" in report["notes"][0]
        np.testing.assert_allclose(y, x @ weights, atol=1e-6)
        return
    np.testing.assert_allclose(y, rounded(x) @ rounded(weights), atol=1e-6)
    [error] = report["precision_errors"]
    assert error["largest_error"] == pytest.approx(np.abs(y - x @ weights).max(), rel=0.01)
    assert "error of bf16" in nnferry(*command, *arguments, "--precision", "bf16").stdout


def test_a_processor_without_bf16_says_so_and_computes_in_float32(product, tmp_path):
    arguments, x, weights = product
    plainest = nnferry("bench", arguments[0], "--instruction-set", "MMX", status=2).stderr.split()[-1]
    result = nnferry("bench", *arguments, "--runs", 1, "--precision", "bf16", "--instruction-set", plainest)
    assert "runs in float32" in result.stderr
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), x @ weights, atol=1e-6)


@pytest.mark.parametrize("options", [["fp16"], ["bf16", "--reference"]])
def test_a_precision_that_cannot_be_had_is_refused(product, options):
    assert "--precision" in nnferry("run", *product[0], "--precision", *options, status=2).stderr


def test_a_bfloat16_model_runs_on_optimized_kernels(tmp_path):
    weights = np.random.default_rng(2).standard_normal((32, 32)).astype(ml_dtypes.bfloat16)
    x = np.random.default_rng(3).standard_normal((4, 32), np.float32)
    signature = "(float[4,32] x) => (float[4,32] y)"
    narrow = model_of(signature + "{ b = Cast<to=16>(x) p = MatMul(b, w) r = Relu(p) y = Cast<to=1>(r) }")
    narrow.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    wide = model_of(signature + "{ p = MatMul(x, w) y = Relu(p) }")
    wide.graph.initializer.append(onnx.numpy_helper.from_array(weights.astype(np.float32), "w"))
    onnx.save(narrow, tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", x)
    call = ["bench", tmp_path / "model.onnx", "--inputs", tmp_path / "x.npy", "-o", tmp_path / "y.npy"]
    profile = json.loads(nnferry(*call, "--runs", 1, "--profile", "--json").stdout)["profile"]
    kernels = {step["kernel"] for step in profile}
    assert "gemm, bfloat16 weights" in kernels and "reference" not in kernels
    expected = run_onnxruntime(wide, {"x": rounded(x).astype(np.float32)})["y"]
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), expected, rtol=2**-8, atol=1e-5)
