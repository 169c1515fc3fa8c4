"""Settings for all Python tests."""

import gc
import os
import signal

import judges.no_telemetry  # noqa: F401

import pytest

# pytest-xdist already uses every core, and idle BLAS threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

pytest.register_assert_rewrite("judges.compare", "judges.generators", "judges.program")


def pytest_configure():
    """A background job ignores these signals, and the programs under test would inherit that."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)  # unlike SIG_IGN, a handler is not inherited


def pytest_addoption(parser):
    parser.addoption("--no-fork-server", action="store_true", help="load the program anew for each run")


def pytest_collection_finish():
    gc.freeze()  # the garbage collector need not visit the collected tests again and again
