"""Puts the package in stand_in/ in the place of ONNX Runtime."""

import importlib
import os
import sys

STAND_IN = os.path.join(os.path.dirname(__file__), "stand_in")


def replace_onnxruntime() -> None:
    """Make every later `import onnxruntime` in this process give nnferry's stand-in.

    Modules that have imported the real one keep it.
    """
    present = getattr(sys.modules.get("onnxruntime"), "__file__", None) or ""
    if present.startswith(STAND_IN):
        return
    for name in [name for name in sys.modules if name.partition(".")[0] == "onnxruntime"]:
        del sys.modules[name]
    sys.path.insert(0, STAND_IN)
    importlib.import_module("onnxruntime")  # so that a later change of the path does not matter
