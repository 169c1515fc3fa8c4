"""Convolution and pooling in one to three dimensions, at every version, against ONNX Runtime."""

import numpy as np
import pytest

from judges.generators.agreement import assert_agrees
from judges.generators.windows import (
    GENERATORS,
    judge_with_explicit_pads,
    long_filter,
    max_pool_padded_to_same,
)


@pytest.mark.parametrize("generator", GENERATORS)
def test_agrees_with_onnxruntime(generator, tmp_path):
    assert_agrees(generator, tmp_path, GENERATORS[generator])


def test_padding_to_the_same_size_follows_the_formula(tmp_path):
    assert_agrees(max_pool_padded_to_same, tmp_path, 60, kept=0.5, judge=judge_with_explicit_pads)


def test_long_filters_keep_their_precision(tmp_path):
    def exact(case):
        x, weights = (values.ravel().astype(np.float64) for values in case.inputs)
        return [np.float32([[np.correlate(x, weights)]])]

    def within_six_ulps(actual, expected, _what):
        np.testing.assert_array_max_ulp(actual, expected, 6)

    assert_agrees(long_filter, tmp_path, 20, judge=exact, compare=within_six_ulps)
