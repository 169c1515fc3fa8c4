"""Assertions on arrays and messages."""

from typing import Any

import numpy as np


def assert_close(actual: Any, expected: Any, what: str = "") -> None:
    """Within 1e-3 relative plus 1e-4 of the expected peak; equal where they are not floats."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), what
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected, err_msg=what)
        return
    peak = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    rtol, atol = 1e-3, 1e-4 * peak
    if not np.allclose(actual, expected, rtol, atol):  # the same comparison, but faster without the message
        np.testing.assert_allclose(actual, expected, rtol, atol, err_msg=what)


def assert_mentions(message: str, *parts: str) -> None:
    assert [part for part in parts if part not in message] == [], message
