"""Runs the program with limited memory and processor time."""

from judges.paths import PROGRAM
from judges.program import assert_status, run_program

MAX_BYTES = 1 << 30
MAX_SECONDS = 30


def run_limited(*arguments, status=0):
    """Returns stdout followed by stderr."""
    # With preexec_fn, Python would copy its whole process for each run.
    result = run_program(["prlimit", f"--as={MAX_BYTES}", f"--cpu={MAX_SECONDS}", PROGRAM, *arguments])
    assert_status(result, status)
    return result.stdout + result.stderr
