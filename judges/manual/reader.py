"""Runs the shell and Python blocks of the manual, and compares what they print."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from judges.manual.pages import shows
from judges.paths import PROGRAM, ROOT

BLOCK_DONE = "<block done>\n"

# Runs each line of stdin, the repr of a block, in __main__. An exception ends the process.
PYTHON_LOOP = f"""
def _serve():
    import ast, faulthandler, sys
    faulthandler.dump_traceback_later(300, exit=True)
    for line in sys.stdin:
        exec(ast.literal_eval(line), globals())
        print({BLOCK_DONE!r}, end="", flush=True)
_serve()
"""

DOCTEST = """
import doctest as _doctest
_test = _doctest.DocTestParser().get_doctest({!r}, {{}}, "block", None, 0)
_test.globs = globals()
_runner = _doctest.DocTestRunner(optionflags=_doctest.ELLIPSIS | _doctest.NORMALIZE_WHITESPACE)
assert _runner.run(_test, clear_globs=False).failed == 0
"""


def assert_shows(shown, printed):
    assert shows(shown, printed), f"the page shows:\n{shown}\nbut this is printed:\n{printed}"


class Reader:
    """Works in a folder with a copy of examples/, and with `nnferry` and `python` on the PATH."""

    def __init__(self, scratch: Path):
        self.folder = scratch / "work"
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        (scratch / "bin").mkdir()
        (scratch / "bin" / "nnferry").symlink_to(PROGRAM)
        path = [scratch / "bin", Path(sys.executable).parent, os.environ["PATH"]]
        self.environment = os.environ | {
            "PATH": os.pathsep.join(map(str, path)),
            "PYTHONPATH": os.pathsep.join(os.path.abspath(each) for each in sys.path),
            "NNFERRY": str(PROGRAM),
        }
        self.python_errors = scratch / "python-errors.txt"
        self.python = None

    def close(self):
        if self.python:
            self.python.communicate(timeout=60)

    def type(self, commands, folder=None):
        return subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", commands],
            cwd=folder or self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )

    def run_shell(self, commands, folder=None):
        result = self.type(commands, folder)
        assert result.returncode == 0, f"{commands}\n{result.stdout}"
        return result.stdout

    def run_console(self, transcript):
        """A command must succeed, unless `$ echo $?` shows its status."""
        before, *turns = re.split(r"^\$ (?!echo \$\?$)", transcript, flags=re.MULTILINE)
        assert turns and not before, "a console block starts with `$ `"
        for turn in turns:
            turn, _, status = turn.partition("$ echo $?\n")
            command, shown = re.split(r"(?<!\\)\n", turn, maxsplit=1)
            result = self.type(command)
            assert result.returncode == int(status or 0), f"{command}\n{result.stdout}"
            if shown.strip():
                assert_shows(shown, result.stdout)

    def run_python(self, code):
        """All blocks of a page share one interpreter. Returns what this one printed."""
        if not self.python:
            with self.python_errors.open("w") as errors:
                self.python = subprocess.Popen(
                    [sys.executable, "-c", PYTHON_LOOP],
                    cwd=self.folder,
                    env=self.environment,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    text=True,
                )
        print(repr(code), file=self.python.stdin, flush=True)
        printed = ""
        for line in self.python.stdout:
            printed += line
            if printed.endswith(BLOCK_DONE):
                return printed.removesuffix(BLOCK_DONE)
        raise AssertionError(printed + self.python_errors.read_text())

    def run_doctest(self, transcript):
        self.run_python(DOCTEST.format(transcript))
