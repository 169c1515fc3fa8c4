"""The engine on quantized networks, which it computes in integers."""

import numpy as np
import onnx
import pytest

from judges.models.quantized_graphs import draw_quantized_model
from judges.program import run_nnferry
from judges.runtime import run_onnxruntime


@pytest.mark.parametrize("seed", range(50))
def test_gives_onnxruntimes_bits(seed, tmp_path):
    model, feeds = draw_quantized_model(seed)
    onnx.save(model, tmp_path / "model.onnx")
    actual = run_nnferry(tmp_path / "model.onnx", feeds, tmp_path, "--threads", 1 + seed % 3)
    for name, expected in run_onnxruntime(model, feeds).items():
        np.testing.assert_array_equal(actual[name], expected, name, strict=True)
