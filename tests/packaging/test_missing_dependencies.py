"""A build that lacks something fetches it, or ends in the command that installs it."""

import os
import shutil
import subprocess

from judges.paths import ROOT


def configure(folder, *options, **environment):
    mirror = f"-DNNFERRY_FETCH_FROM=file://{folder}/mirror"
    words = ["cmake", "-G", "Ninja", "-S", ROOT, "-B", folder, "-DNNFERRY_TESTS=OFF", mirror, *options]
    return subprocess.run(words, env=os.environ | environment, capture_output=True, text=True)


def failed_configuration(folder, *options, **environment):
    result = configure(folder, *options, **environment)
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


def test_a_library_that_can_be_fetched(tmp_path):
    header = tmp_path / "protozero/include/protozero/pbf_reader.hpp"
    header.parent.mkdir(parents=True)
    header.touch()
    shutil.make_archive(
        tmp_path / "mirror/mapbox/protozero/archive/refs/tags/v1.8.1", "gztar", tmp_path, "protozero"
    )
    result = configure(tmp_path, "-Dprotozero_INCLUDE_DIR=OFF")
    assert result.returncode == 0, result.stderr
    assert "_deps/protozero-src/include" in (tmp_path / "compile_commands.json").read_text()
