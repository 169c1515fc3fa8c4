"""Runs a script with nnferry in place of ONNX Runtime.

Usage: python -m nnferry.as_onnxruntime SCRIPT [ARGUMENT...]

It takes the arguments of `python`, such as `-m MODULE`. Child processes get the stand-in too.
"""

import itertools
import os
import sys

from ._replacement import STAND_IN

if __name__ == "__main__":
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(__doc__)
        sys.exit(0 if sys.argv[1:] else 2)
    if any(
        word in ("-E", "-I") for word in itertools.takewhile(lambda word: word.startswith("-"), sys.argv[1:])
    ):
        sys.exit(
            "error: with -E or -I, Python would not find the stand-in; call nnferry.replace_onnxruntime()"
        )
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [STAND_IN, os.environ.get("PYTHONPATH")]))
    os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
