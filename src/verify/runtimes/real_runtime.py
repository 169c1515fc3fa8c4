"""Runs ONNX files for real_runtime.cpp. It is built into the program, and must run on Python 3.6.

A driver from drivers/ imports the runtime and defines `VERSION` and `run(path, samples, output_names)`, which
yields the outputs for each sample. It runs in a fork, in the model's temporary folder, where it may write.
"""

import io
import os
import pickle
import re
import select
import signal
import sys
from typing import Any, Dict, List

# Runtimes read these when they load. OpenVINO sends no usage reports from continuous integration.
os.environ.update(ORT_DISABLE_TELEMETRY="1", CI="true", RUST_BACKTRACE="0")

import numpy as np  # noqa: E402

LONGEST_MESSAGE = 400
LOG, REPLY = "nnferry.log", "nnferry.reply"

driver: Dict[str, Any] = {"__name__": "nnferry_driver"}


def start(source: bytes) -> List[bytes]:
    exec(compile(source, "<nnferry driver>", "exec"), driver)
    return [driver["VERSION"].encode()]


def as_array(output: Any) -> Any:
    """See `as_runtime_output` in real_runtime.h."""
    if isinstance(output, dict):
        return np.asarray([output[key] for key in sorted(output)])
    if not isinstance(output, list):
        return np.asarray([] if output is None else output)
    if not output or isinstance(output[0], dict):
        return np.asarray([as_array(row) for row in output])
    return np.concatenate([np.ravel(item) for item in output])


def encode(output: Any) -> bytes:
    array = as_array(output)
    contents = io.BytesIO()
    np.save(contents, array.astype(str) if array.dtype == object else array)
    return contents.getvalue()


def one_line(text: str, folder: str) -> bytes:
    """Without colours, and without the folder, whose name differs from run to run."""
    text = " ".join(re.sub(r"\x1b\[[\d;]*m", "", text).replace(folder + "/", "").split())
    if len(text) > LONGEST_MESSAGE:  # runtimes put the cause first or last
        text = text[: LONGEST_MESSAGE // 2] + " ... " + text[-LONGEST_MESSAGE // 2 :]
    return text.encode(errors="replace")


def last_printed(folder: str) -> str:
    with open(os.path.join(folder, LOG), errors="replace") as log:
        lines = [line.strip() for line in log if line.strip()]
    return ", after printing: " + " ".join(lines[-2:]) if lines else ""


def run_in_fork(path: str, samples: List[Dict[str, Any]], output_names: List[str]) -> None:
    folder = os.path.dirname(path)
    os.chdir(folder)
    os.environ["TMPDIR"] = folder
    log = os.open(LOG, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    os.dup2(log, 1)
    os.dup2(log, 2)
    reply = [b"ran"]
    try:
        for outputs in driver["run"](path, samples, output_names):
            if len(outputs) != len(output_names):
                raise ValueError(f"it gives {len(outputs)} outputs instead of {len(output_names)}")
            reply.extend(map(encode, outputs))
    except ChildProcessError as error:  # of a converter that the driver started
        reply = [b"crashed", one_line(str(error) + last_printed(folder), folder)]
    except (Exception, SystemExit) as error:
        sys.stdout.flush()
        # A driver raises a plain RuntimeError where the runtime only prints its reason.
        printed = last_printed(folder) if type(error) in (RuntimeError, SystemExit) else ""
        reply = [b"refused", one_line((str(error) or type(error).__name__) + printed, folder)]
    with open(os.path.join(folder, REPLY), "wb") as file:
        pickle.dump(reply, file)


def describe_end(status: int) -> str:
    if os.WIFSIGNALED(status):
        return signal.Signals(os.WTERMSIG(status)).name
    return f"exit status {os.WEXITSTATUS(status)}"


def end_if_abandoned(*_: Any) -> None:
    """nnferry keeps the time limit, so once it is killed, nothing else would stop a runtime that hangs."""
    errors = select.poll()
    errors.register(2, select.POLLHUP)
    if errors.poll(0):
        os.killpg(0, signal.SIGKILL)  # nnferry gave this Python a process group of its own


def wait_for(child: int) -> int:
    signal.signal(signal.SIGALRM, end_if_abandoned)
    signal.setitimer(signal.ITIMER_REAL, 1, 1)
    status = os.waitpid(child, 0)[1]
    signal.setitimer(signal.ITIMER_REAL, 0)
    return status


def run(
    path: bytes, input_count: bytes, output_count: bytes, sample_count: bytes, *rest: bytes
) -> List[bytes]:
    """`rest` has the inputs' names, the outputs' names and each sample's arrays.

    Returns b"ran" and each sample's outputs, or b"refused" or b"crashed" and a message.
    """
    parts = iter(rest)
    input_names = [next(parts).decode() for _ in range(int(input_count))]
    output_names = [next(parts).decode() for _ in range(int(output_count))]
    samples = [
        {name: np.load(io.BytesIO(next(parts))) for name in input_names} for _ in range(int(sample_count))
    ]
    folder = os.path.dirname(os.fsdecode(path))
    child = os.fork()
    if child == 0:
        status = 1
        try:
            run_in_fork(os.fsdecode(path), samples, output_names)
            status = 0
        finally:
            os._exit(status)
    status = wait_for(child)
    if status != 0 or not os.path.exists(os.path.join(folder, REPLY)):
        return [b"crashed", one_line(describe_end(status) + last_printed(folder), folder)]
    with open(os.path.join(folder, REPLY), "rb") as file:
        reply: List[bytes] = pickle.load(file)
    return reply
