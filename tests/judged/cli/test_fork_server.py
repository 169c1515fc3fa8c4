"""The fork server, through which most tests run the program, gives the results of a normal start."""

import signal
import subprocess
from contextlib import closing

import pytest

from judges.files.small_files import write_small_files
from judges.fork_server import ForkServer
from judges.paths import PROGRAM
from judges.program import run_program


def outcome(result):
    return result.returncode, result.stdout, result.stderr


def test_statuses_messages_and_files_are_those_of_a_normal_start(fork_server, tmp_path, monkeypatch):
    if fork_server is None:
        pytest.skip("--no-fork-server is given")
    monkeypatch.chdir(write_small_files(tmp_path))
    for arguments in (["--help"], ["inspect", "m.onnx"], ["check", "no such 名.onnx"], [""], []):
        command = [str(PROGRAM), *arguments]
        assert outcome(fork_server.run(command)) == outcome(run_program(command))

    fork_server.run([str(PROGRAM), "convert", "m.onnx", "--opset=11", "-o", "forked.onnx"])
    run_program([PROGRAM, "convert", "m.onnx", "--opset=11", "-o", "normal.onnx"])
    fork_server.end_worker()
    assert (tmp_path / "forked.onnx").read_bytes() == (tmp_path / "normal.onnx").read_bytes()


def test_a_crash_or_a_hang_is_reported_and_ends_only_its_own_run():
    with closing(ForkServer("sh", seconds_per_run=1)) as server:
        assert server.run(["sh", "-c", "kill -KILL $$"]).returncode == -signal.SIGKILL
        with pytest.raises(subprocess.TimeoutExpired):
            server.run(["sh", "-c", "exec sleep 100"])
        assert outcome(server.run(["sh", "-c", "echo a; echo b >&2; exit 3"])) == (3, "a\n", "b\n")
