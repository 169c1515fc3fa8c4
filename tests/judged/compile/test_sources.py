"""`compile --source`, built by a cross compiler and run under emulation."""

import platform
import shutil
import subprocess

import numpy as np
import pytest

from judges.compare import assert_close
from judges.compiled import compile_model
from judges.paths import ROOT
from judges.program import assert_status, nnferry, run_program

DIGITS = ROOT / "examples" / "digits"
ARM = "aarch64-linux-gnu"

FILTER = """
#include <stdio.h>
#include "digits.h"

int main(void) {
  static float pixels[DIGITS_INPUT_0_ELEMENTS], scores[DIGITS_OUTPUT_0_ELEMENTS];
  if (fread(pixels, sizeof pixels, 1, stdin) != 1) return 1;
  if (digits_run(digits_create(2), NULL, (const void*[]){pixels}, (void*[]){scores}) != DIGITS_OK) return 2;
  return fwrite(scores, sizeof scores, 1, stdout) != 1;
}
"""

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="Arm is not foreign here")


def test_another_architecture_needs_sources(tmp_path):
    result = nnferry("compile", DIGITS, "-o", tmp_path, "--shape", "1,1,8,8", "--cpu", "aarch64", status=3)
    assert "--source" in result.stderr


@pytest.mark.skipif(
    not (shutil.which(f"{ARM}-g++") and shutil.which("qemu-aarch64")), reason="no tools for Arm"
)
def test_cross_compiles_for_arm(images, mxnets_scores, tmp_path):
    report = compile_model(DIGITS, tmp_path, "--shape", "4,1,8,8", "--cpu", "aarch64", "--source")
    assert any("this machine cannot run" in gap for gap in report["not_verified"])
    assert not list(tmp_path.glob("**/attention.cpp"))

    build = tmp_path / "build"
    compilers = [f"-DCMAKE_C_COMPILER={ARM}-gcc", f"-DCMAKE_CXX_COMPILER={ARM}-g++"]
    (tmp_path / "main.c").write_text(FILTER)
    for command in (
        ["cmake", "-S", tmp_path, "-B", build, "-DCMAKE_SYSTEM_NAME=Linux", *compilers],
        ["cmake", "--build", build],
        [
            f"{ARM}-gcc",
            "-static",
            tmp_path / "main.c",
            build / "libdigits.a",
            "-lm",
            "-pthread",
            "-o",
            build / "main",
        ],
    ):
        assert_status(run_program(command), 0)
    # A Raspberry Pi 4 has this core.
    scores = subprocess.check_output(
        ["qemu-aarch64", "-cpu", "cortex-a72", build / "main"], input=images[:4].tobytes()
    )
    assert_close(np.frombuffer(scores, "f").reshape(4, 10), mxnets_scores[:4])
