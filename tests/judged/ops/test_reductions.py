"""Reductions, Softmax, normalizations and matrix products, at every version, against ONNX Runtime."""

import pytest

from judges.generators.agreement import assert_agrees
from judges.generators.reductions import GENERATORS


@pytest.mark.parametrize("generator", GENERATORS)
def test_agrees_with_onnxruntime(generator, tmp_path):
    assert_agrees(generator, tmp_path, GENERATORS[generator])
