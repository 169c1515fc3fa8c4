"""Imports MXNet once, which takes a second, and then runs modules on request, each in a child process.

A line of stdin is a JSON list: a log file, a module, and its arguments. The reply is the child's exit status.
An empty list ends this process.
"""

import json
import multiprocessing
import os
import runpy
import sys

import mxnet  # noqa: F401


def run_module(log: str, module: str, *arguments: str) -> None:
    with open(log, "w") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def main() -> None:
    for line in sys.stdin:
        if not (request := json.loads(line)):
            return
        process = multiprocessing.get_context("fork").Process(target=run_module, args=request)
        process.start()
        process.join()
        print(process.exitcode, flush=True)


if __name__ == "__main__":
    main()
