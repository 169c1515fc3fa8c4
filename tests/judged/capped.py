"""Running the program under a cap on memory and processor time."""

import resource

from support import nnferry

MAX_BYTES = 1 << 30
MAX_SECONDS = 30


def apply_caps():
    resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))


def capped(*arguments, status=0):
    """All that the program prints."""
    result = nnferry(*arguments, status=status, preexec_fn=apply_caps)
    return result.stdout + result.stderr
