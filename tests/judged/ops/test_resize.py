"""Resize and Upsample, at every version, against ONNX Runtime."""

import pytest

from judges.generators.agreement import assert_agrees
from judges.generators.resize import (
    GENERATORS,
    aspect_ratio_along_negative_axes,
    crop_keeping_the_size,
    reference_outputs,
)


@pytest.mark.parametrize("generator", GENERATORS)
def test_agrees_with_onnxruntime(generator, tmp_path):
    assert_agrees(generator, tmp_path, GENERATORS[generator])


@pytest.mark.parametrize("generator", [crop_keeping_the_size, aspect_ratio_along_negative_axes])
def test_agrees_with_onnx_where_onnxruntime_departs(generator, tmp_path):
    assert_agrees(generator, tmp_path, 15, judge=reference_outputs)
