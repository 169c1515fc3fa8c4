"""Where the project, the corpora and the programs under test are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "tests" / "judged" / "data"
SHARED = ROOT.parent / "shared"

PROGRAM = Path(os.environ.get("NNFERRY", ROOT / "build" / "release" / "nnferry")).resolve()
MXNET_PYTHON = os.environ.get("NNFERRY_MXNET_PYTHON")
# Has a virtual environment for each target, under its name.
RUNTIMES = Path(os.environ.get("NNFERRY_RUNTIMES", ROOT / "build" / "venv")).absolute()
