"""The other side of python_child.cpp. It is built into the program, and must run on Python 3.6.

A message is a number of parts, and then each part's length and bytes. Numbers are 64 bits, little-endian.
A request is a function's name and its arguments. A reply is an error's text, or b"", and the results.
"""

import os  # Python has loaded these two already
import sys

# Before any other import. "" stands for the current folder, and so does an empty entry of PYTHONPATH.
sys.path = [folder for folder in sys.path if folder]
if "" in os.environ.get("PYTHONPATH", "unset").split(os.pathsep):
    sys.path = [folder for folder in sys.path if folder != os.getcwd()]

import re  # noqa: E402
import resource  # noqa: E402
from typing import Any, BinaryIO, Dict, List  # noqa: E402

functions: Dict[str, Any] = {"__name__": "nnferry_script"}


def load_script(source: bytes) -> List[bytes]:
    exec(compile(source, "<nnferry>", "exec"), functions)
    return []


def read_exactly(stream: BinaryIO, count: int) -> bytes:
    data = stream.read(count)
    if len(data) < count:  # nnferry has ended
        os._exit(0)
    return data


def read_number(stream: BinaryIO) -> int:
    return int.from_bytes(read_exactly(stream, 8), "little")


def receive(stream: BinaryIO) -> List[bytes]:
    return [read_exactly(stream, read_number(stream)) for _ in range(read_number(stream))]


def send(stream: BinaryIO, parts: List[bytes]) -> None:
    stream.write(len(parts).to_bytes(8, "little"))
    for part in parts:
        stream.write(len(part).to_bytes(8, "little"))
        stream.write(part)
    stream.flush()


def describe(error: Exception) -> bytes:
    """On one line, and without the stack trace that native libraries put into their messages."""
    lines = [
        line for line in str(error).splitlines() if not line.startswith((" ", "Traceback", "Stack trace"))
    ]
    kind = type(error).__name__ + ": "
    text = kind + " ".join(filter(None, lines)).replace(kind, "")
    text = re.sub(r"\[[\d:]+\] \S+:\d+: ", "", text)  # a time and a line of source code
    return text.encode(errors="replace")


def answer(name: bytes, *arguments: bytes) -> List[bytes]:
    try:
        return [b"", *functions[name.decode()](*arguments)]
    except Exception as error:
        return [describe(error)]


def serve() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crash leaves no file

    # Whatever the script and its libraries print or read must stay out of the messages.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    functions["load_script"] = load_script
    replies.write(b"nnferry is listening\n")
    replies.flush()
    while True:
        send(replies, answer(*receive(requests)))


if __name__ == "__main__":
    serve()
