"""Runs code in MXNet's own Python."""

import subprocess

from judges.paths import MXNET_PYTHON, ROOT


def mxnet_python(*arguments):
    command = [MXNET_PYTHON, *map(str, arguments)]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
