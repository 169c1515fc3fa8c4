"""The installed C++ library, as a project outside the build tree uses it."""

import re
import shutil
import subprocess

import numpy as np
import onnx
import pytest

from judges.compare import assert_close
from judges.paths import PROGRAM, ROOT
from judges.runtime import run_onnxruntime

BUILD = PROGRAM.parent
EXAMPLE = ROOT / "examples" / "cpp"
DIGITS = ROOT / "examples" / "digits"


def output_of(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    if not (BUILD / "libnnferry.so").exists():
        pytest.skip("no libnnferry.so beside the program; build the target nnferry_library")
    folder = tmp_path_factory.mktemp("prefix")
    for component in ("program", "library"):
        output_of("cmake", "--install", BUILD, "--prefix", folder, "--component", component)
    return folder


def test_example_builds_against_an_installation_and_reads_digits(prefix, tmp_path):
    source = shutil.copytree(EXAMPLE, tmp_path / "source")
    output_of("cmake", "-S", source, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", tmp_path)
    printed = output_of(tmp_path / "digits", DIGITS, tmp_path / "digits.onnx")

    recorded = np.load(DIGITS / "mxnet-outputs.npz")["softmax_output"]
    assert "digits: " + "".join(map(str, recorded.argmax(axis=1))) in printed
    assert "not verified: the numbers of the translation" in printed
    model = onnx.load(tmp_path / "digits.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert model.opset_import[0].version == 11
    (scores,) = run_onnxruntime(model, dict(np.load(DIGITS / "inputs.npz"))).values()
    assert_close(scores, recorded)


def test_installation_shows_only_the_public_api(prefix):
    assert output_of(prefix / "bin" / "nnferry", "--version").startswith("nnferry ")
    (library,) = prefix.rglob("libnnferry.so")
    symbols = output_of("nm", "--dynamic", "--defined-only", "--demangle", library).splitlines()
    assert symbols
    assert [line for line in symbols if not re.match(r"\w+ \w (\w[\w ]* for )?nnferry::v1::", line)] == []
    (header,) = (prefix / "include").rglob("*.h")
    assert all(re.fullmatch(r"<\w+>", name) for name in re.findall(r"#include (.*)", header.read_text()))
    assert not any("INTERFACE_LINK_LIBRARIES" in file.read_text() for file in prefix.rglob("*.cmake"))
