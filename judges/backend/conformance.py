"""Selects backend cases by name, and compares outputs with those that a case stores."""

import re

import numpy as np
import pytest

from judges.backend.data_sets import fed_inputs, read_values
from judges.backend.suite import suite_cases

# These cases are random, so their distribution is tested.
BERNOULLI = "test_bernoulli(_double|_seed)?"
DROPOUT = "test_training_dropout(_default)?(_mask)?"
# The stored outputs of these cases are wrong, as test_conformance.py shows.
OUT_OF_RANGE = "test_cast(like)?_FLOAT(16)?_to_U?INT[24](_expanded)?"
OVERHANG = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
SWALLOWED = "test_logsoftmax_small_log_probability_.*_expanded(_ver18)?"
ROUNDED_STEPWISE = "test_attention_4d_causal_fp16_expanded"
NOISY_ZEROS = "test_dft_inverse(_opset19)?"
INVERTED = "test_bernoulli.*_expanded"

SET_APART = [BERNOULLI, DROPOUT, OUT_OF_RANGE, OVERHANG, SWALLOWED, ROUNDED_STEPWISE, NOISY_ZEROS, INVERTED]
ALL_OTHERS = f"(?!({'|'.join(SET_APART)})$).*"


def cases(pattern):
    matching = [case for case in suite_cases() if re.fullmatch(pattern, case.name)]
    assert matching, pattern
    return pytest.mark.parametrize("case", matching, ids=lambda case: case.name)


def stored(case):
    """The feeds by name, and the outputs."""
    model, [data_set] = case.model(), case.data_sets()
    infos = fed_inputs(model)
    feeds = dict(zip((info.name for info in infos), read_values(data_set, "input", infos), strict=True))
    return feeds, read_values(data_set, "output", model.graph.output)


def assert_matches(actual, expected, rtol, atol):
    if isinstance(expected, list):
        assert isinstance(actual, list)
        for pair in zip(actual, expected, strict=True):
            assert_matches(*pair, rtol, atol)
    elif expected is None:
        assert actual is None
    else:
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        if expected.dtype.kind in "biuO":
            np.testing.assert_array_equal(actual, expected)
            return
        if expected.dtype.name == "bfloat16":
            rtol = max(rtol, 2**-6)  # as in onnx.backend.test.runner
        np.testing.assert_allclose(actual.astype(np.complex128), expected.astype(np.complex128), rtol, atol)
