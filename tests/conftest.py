"""Settings for all Python tests."""

import judges.no_telemetry  # noqa: F401

import pytest

pytest.register_assert_rewrite("judges.compare", "judges.generators", "judges.program")
