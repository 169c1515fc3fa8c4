"""Runs a program many times, but loads it only once.

Loading nnferry's shared libraries takes longer than its work on a small model, and the tests run it over
20,000 times. The server forks a worker process, which calls the program's main() for each run until
`end_worker`. A crash or a hang ends only that worker. See preload.c.
"""

import os
import signal
import socket
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import IO

REPLY = struct.Struct("ii")


class ForkServer:
    """A run has the server's environment and an empty stdin. Its stdout and stderr are files."""

    def __init__(self, program: str | Path, seconds_per_run: int):
        self._seconds = seconds_per_run
        self._has_worker = False
        self._stdout, self._stderr = _file_in_memory(), _file_in_memory()
        self._socket, servers_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._folder = tempfile.TemporaryDirectory()
        library = Path(self._folder.name, "preload.so")
        source = Path(__file__).with_name("preload.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
        settings = {
            "LD_PRELOAD": str(library),
            "LD_BIND_NOW": "1",  # or each run would look up the same symbols again
            "FORK_SERVER_SOCKET": str(servers_end.fileno()),
            "FORK_SERVER_SECONDS": str(seconds_per_run),
        }
        with servers_end:
            self._process = subprocess.Popen(
                [program],
                env=os.environ | settings,
                stdin=subprocess.DEVNULL,
                stdout=self._stdout,
                stderr=self._stderr,
                pass_fds=[servers_end.fileno()],
            )

    def run(self, command: list[str]) -> subprocess.CompletedProcess[str]:
        status = self._request(os.getcwd(), *command)
        stdout, stderr = _take_text(self._stdout), _take_text(self._stderr)
        if status == -signal.SIGALRM:
            raise subprocess.TimeoutExpired(command, self._seconds, stdout, stderr)
        return subprocess.CompletedProcess(command, status, stdout, stderr)

    def end_worker(self) -> None:
        """Asserts that it exits cleanly. The next run gets a new process."""
        if self._has_worker:
            status = self._request("")
            printed = _take_text(self._stdout) + _take_text(self._stderr)
            assert (status, printed) == (0, ""), f"at its exit, the program gave status {status}:\n{printed}"

    def _request(self, *words: str) -> int:
        """Returns the exit status, or minus the number of a signal."""
        self._socket.send(os.fsencode("".join(f"{word}\0" for word in words)))
        reply = self._socket.recv(REPLY.size)
        if not reply:
            raise RuntimeError(f"the fork server has ended; try --no-fork-server\n{_take_text(self._stderr)}")
        worker_has_ended, wait_status = REPLY.unpack(reply)
        self._has_worker = not worker_has_ended
        return os.waitstatus_to_exitcode(wait_status)

    def close(self) -> None:
        self._socket.shutdown(socket.SHUT_RDWR)  # a forked Python process may hold the socket too
        self._socket.close()
        self._process.wait()
        self._stdout.close()
        self._stderr.close()
        self._folder.cleanup()


def _file_in_memory() -> IO[str]:
    return open(os.memfd_create("output"), "r+")


def _take_text(file: IO[str]) -> str:
    """Returns the contents, and empties the file."""
    file.seek(0)
    text = file.read()
    file.seek(0)
    file.truncate()
    return text
