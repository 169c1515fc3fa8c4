"""Marks for the tests that need more than a checkout."""

import pytest

from judges.paths import MXNET_PYTHON, SHARED

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the corpora in ../shared are absent")
needs_mxnet = pytest.mark.skipif(not MXNET_PYTHON, reason="NNFERRY_MXNET_PYTHON names no Python with MXNet")
