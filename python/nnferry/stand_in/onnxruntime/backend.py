"""nnferry's `onnx.backend`."""

from nnferry.backend import *  # noqa: F403
