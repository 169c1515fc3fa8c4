"""Tests of the built program against outside judges: onnx, ONNX Runtime, NumPy and MXNet."""

import pytest

pytest.register_assert_rewrite("support", "properties")
