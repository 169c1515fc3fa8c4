"""Real packages give the same answers on nnferry as on ONNX Runtime."""

import json
import os

import pytest

from judges.packages.jobs import JOBS
from judges.paths import ROOT, RUNTIMES
from judges.program import assert_status, run_program

WITH_SOUND = {"silero_vad", "basic_pitch", "openwakeword"}


def python_for(package):
    folder = RUNTIMES / ("audio-packages" if package in WITH_SOUND else "packages")
    return os.environ.get("NNFERRY_PACKAGES_PYTHON", folder / "bin/python")


def outcome(python, *words):
    result = run_program([python, *words], cwd=ROOT)
    assert_status(result, 0)
    return json.loads(result.stdout.splitlines()[-1])


def leaves(answer):
    if isinstance(answer, dict):
        answer = list(answer.items())
    return (
        [leaf for part in answer for leaf in leaves(part)] if isinstance(answer, list | tuple) else [answer]
    )


@pytest.mark.parametrize("package", [job.__name__ for job in JOBS])
def test_the_main_job_gives_the_same_answer(package):
    find = f"import importlib.util as u; print(int(bool(u.find_spec('{package}'))))"
    python = python_for(package)
    if not os.path.exists(python) or not outcome(python, "-c", find):
        pytest.skip(f"NNFERRY_PACKAGES_PYTHON names no Python with {package}")
    job = ["-m", "judges.packages.jobs", package]
    real, ours = outcome(python, *job), outcome(python, "-m", "nnferry.as_onnxruntime", *job)
    assert "nnferry" in ours["runtime"] and "nnferry" not in real["runtime"]
    assert any(leaves(real["answer"]))
    for found, expected in zip(leaves(ours["answer"]), leaves(real["answer"]), strict=True):
        assert found == (
            pytest.approx(expected, rel=1e-3, abs=1e-3) if isinstance(expected, float) else expected
        )
