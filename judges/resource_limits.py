"""Runs the program with limited memory and processor time."""

import resource

from judges.program import nnferry

MAX_BYTES = 1 << 30
MAX_SECONDS = 30


def apply_limits():
    resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))


def run_limited(*arguments, status=0):
    """Returns stdout followed by stderr."""
    result = nnferry(*arguments, status=status, preexec_fn=apply_limits)
    return result.stdout + result.stderr
