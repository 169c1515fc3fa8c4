import numpy as np
import pytest

from judges.compiled import compile_model
from judges.paths import ROOT

DIGITS = ROOT / "examples" / "digits"


@pytest.fixture(scope="session")
def digits(tmp_path_factory):
    """The report of the example, compiled for batches of 1 and 4."""
    options = ["--name", "digits", "--shape", "batch,1,8,8", "--sizes", "batch=1,4"]
    return compile_model(DIGITS, tmp_path_factory.mktemp("digits"), *options)


@pytest.fixture(scope="session")
def images():
    return np.load(DIGITS / "inputs.npz")["data"]


@pytest.fixture(scope="session")
def mxnets_scores():
    return np.load(DIGITS / "mxnet-outputs.npz")["softmax_output"]
