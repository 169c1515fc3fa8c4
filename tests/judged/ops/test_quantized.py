"""Quantized operators with random attributes and shapes. The values must equal ONNX Runtime's."""

import numpy as np
import pytest

from judges.generators.agreement import assert_agrees
from judges.generators.quantized import (
    GENERATORS,
    dequantize_packed,
    pack,
    reference_outputs,
    unpack,
)


@pytest.mark.parametrize("generator", GENERATORS)
def test_agrees_with_onnxruntime(generator, tmp_path):
    assert_agrees(generator, tmp_path, count=60)


@pytest.mark.parametrize("generator", [pack, unpack, dequantize_packed])
def test_packing_equals_the_reference(generator, tmp_path):
    def assert_equal(actual, expected, what):
        np.testing.assert_array_equal(actual, expected, what, strict=True)

    assert_agrees(generator, tmp_path, count=120, judge=reference_outputs, compare=assert_equal)
