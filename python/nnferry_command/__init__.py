"""The `nnferry` command: the native program, which lies beside this file.

It is kept out of the package `nnferry`, so that starting it imports neither that nor NumPy.
"""

import os
import signal
import sys

PROGRAM = os.path.join(os.path.dirname(__file__), "nnferry")


def main() -> None:
    """Become the program."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.execv(PROGRAM, ["nnferry", *sys.argv[1:]])
