"""Tests of the built program against outside judges: onnx, ONNX Runtime, NumPy and MXNet."""

import os

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

pytest.register_assert_rewrite("support", "properties")
