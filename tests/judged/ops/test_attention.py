"""Attention, and the retired and vendor operators, against ONNX Runtime."""

import pytest

from judges.generators import attention, nonstandard
from judges.generators.agreement import assert_agrees


@pytest.mark.parametrize("generator", attention.GENERATORS + nonstandard.GENERATORS)
def test_agrees_with_onnxruntime(generator, tmp_path):
    assert_agrees(generator, tmp_path)
