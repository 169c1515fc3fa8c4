"""A runtime that hangs, in a mock of ONNX Runtime."""

import os
import select
import signal
import subprocess
import sys

import pytest

from judges.paths import PROGRAM, ROOT
from judges.program import TIMEOUT_SECONDS

# It holds a pipe open, so the test learns of its start and of its end without polling.
HUNG_RUNTIME = """
import os, time

__version__ = "1.15.1"

def disable_telemetry_events():
    pass

class InferenceSession:
    def __init__(self, path, providers):
        self.pipe = open(os.environ["LIFELINE"], "w")
        print("started", file=self.pipe, flush=True)
        time.sleep({seconds})
        print("survived", file=self.pipe, flush=True)
"""


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_it_ends_with_nnferry(tmp_path, stop):
    (tmp_path / "onnxruntime.py").write_text(HUNG_RUNTIME.format(seconds=TIMEOUT_SECONDS))
    os.mkfifo(tmp_path / "lifeline")
    settings = {"PYTHONPATH": str(tmp_path), "LIFELINE": str(tmp_path / "lifeline"), "TMPDIR": str(tmp_path)}
    command = [PROGRAM, "convert", ROOT / "examples/models/encoder.onnxtxt", "-o", tmp_path / "out.onnx"]
    command += ["--target", "onnxruntime-1.15", "--python", sys.executable]
    reader = os.open(tmp_path / "lifeline", os.O_RDONLY | os.O_NONBLOCK)
    with subprocess.Popen(command, env=os.environ | settings) as program, open(reader) as lifeline:
        assert select.select([lifeline], [], [], TIMEOUT_SECONDS)[0], "the runtime did not start"
        os.set_blocking(reader, True)
        assert lifeline.readline() == "started\n"
        program.send_signal(stop)
        assert lifeline.read() == ""
    assert not (tmp_path / "out.onnx").exists()
