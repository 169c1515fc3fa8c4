"""Importing this switches off the usage reports of other runtimes, also in child processes.

They read these variables when they load, so this import must come first. ruff sorts it there.
"""

import os

os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    CI="true",  # OpenVINO has no variable of its own, but sends nothing from continuous integration
)
