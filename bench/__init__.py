"""The benchmarks. Start one from the project's root, for example with `python -m bench.inference`."""

import judges.no_telemetry  # noqa: F401
