"""Lets the tests run the program through a fork server, which saves most of the time of a short run."""

from contextlib import closing
from pathlib import Path

import pytest

from judges import program
from judges.fork_server import ForkServer
from judges.paths import PROGRAM

# These test the process itself: its streams, signals, limits and environment. They start it as a user does.
STARTED_DIRECTLY = (
    "cli/",
    "docs/",
    "io/test_large_models.py",
    "io/test_ordinary_files.py",
    "io/test_wrong_files.py",
    "quantize/test_command.py",
    "safety/",
)


@pytest.fixture(scope="session")
def fork_server(pytestconfig):
    if pytestconfig.getoption("--no-fork-server"):
        yield None
        return
    with closing(ForkServer(PROGRAM, program.TIMEOUT_SECONDS)) as server:
        yield server


@pytest.fixture(autouse=True, scope="module")
def choose_how_the_program_starts(request):
    is_direct = str(request.path.relative_to(Path(__file__).parent)).startswith(STARTED_DIRECTLY)
    program.fork_server = None if is_direct else request.getfixturevalue("fork_server")
    yield
    program.fork_server = None


@pytest.fixture(autouse=True)
def no_process_outlives_its_test():
    """So no test depends on the ones before it."""
    if program.fork_server:
        program.fork_server.end_worker()  # that of a fixture with a wider scope
    yield
    if program.fork_server:
        program.fork_server.end_worker()
