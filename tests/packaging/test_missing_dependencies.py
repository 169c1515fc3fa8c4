"""A build that lacks something ends in the command that installs it."""

import os
import subprocess

from support import ROOT


def failed_configuration(folder, *options, **environment):
    nowhere = f"-DNNFERRY_FETCH_FROM=file://{folder}/nowhere"
    words = ["cmake", "-G", "Ninja", "-S", ROOT, "-B", folder, "-DNNFERRY_TESTS=OFF", nowhere, *options]
    result = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode != 0
    return result.stderr


def test_compiler(tmp_path):
    assert "sudo apt-get install g++\n" in failed_configuration(tmp_path, CXX="no-such-compiler")


def test_zlib(tmp_path):
    printed = failed_configuration(tmp_path, "-DCMAKE_DISABLE_FIND_PACKAGE_ZLIB=ON")
    assert "sudo apt-get install zlib1g-dev\n" in printed


def test_libraries_that_cannot_be_fetched(tmp_path):
    printed = failed_configuration(tmp_path, PKG_CONFIG_LIBDIR=str(tmp_path), PKG_CONFIG_PATH="")
    packages = "libfmt-dev libhwy-dev libzip-dev libarchive-dev libutf8proc-dev libre2-dev"
    assert f"sudo apt-get install {packages}\n" in printed


def test_python_headers(tmp_path):
    printed = failed_configuration(tmp_path, "-DNNFERRY_PYTHON=ON", "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON")
    assert "sudo apt-get install python3-dev\n" in printed
