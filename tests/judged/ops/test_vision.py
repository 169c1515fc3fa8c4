"""Sampling and region operators, on random attributes and shapes, against ONNX Runtime."""

import pytest

from judges.generators.agreement import assert_agrees
from judges.generators.vision import GENERATORS


@pytest.mark.parametrize("generator", GENERATORS)
def test_agrees_with_onnxruntime(generator, tmp_path):
    assert_agrees(generator, tmp_path, count=60)
