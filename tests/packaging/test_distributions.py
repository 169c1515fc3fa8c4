"""What `make wheel` leaves in build/dist, and an installation from git, in fresh environments."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from PIL import Image

from judges.paths import ROOT

DIGITS = ROOT / "examples" / "digits"

# What every Linux system has, by the manylinux policy.
SYSTEM_LIBRARY = re.compile(r"(libc|libm|libz|libgcc_s|libstdc\+\+)\.so")

# Each was checked to have a permissive licence: BSD, MIT, Apache-2.0, zlib's or the like.
PERMISSIVE_LIBRARIES = {
    "Lerc",
    "bz2",
    "deflate",
    "fmt",
    "jpeg",
    "lzma",
    "nnferry",  # the stub in OpenSSL's place
    "openjp2",
    "png16",
    "re2",
    "sharpyuv",
    "utf8proc",
    "webp",
    "zip",
    "zstd",
}

CONVERT_AND_RUN = """
import sys, numpy, nnferry, nnferry.mxnet
digits = sys.argv[1]
path = nnferry.mxnet.export_model(
    f"{digits}/digits-symbol.json", f"{digits}/digits-0020.params", [(1, 1, 8, 8)], numpy.float32, "one.onnx"
)
image = numpy.load(f"{digits}/inputs.npz")["data"][:1]
(expected,) = numpy.load(f"{digits}/mxnet-outputs.npz").values()
(actual,) = nnferry.InferenceSession(path).run(None, {"data": image})
numpy.testing.assert_allclose(actual, expected[:1], rtol=1e-4, atol=1e-5)
"""


def run(*words, **options):
    result = subprocess.run(words, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def built(pattern):
    found = list((ROOT / "build" / "dist").glob(pattern))
    assert len(found) == 1, "run `make wheel` first"
    return found[0]


def install(requirement, folder, python=sys.executable):
    run(python, "-m", "venv", "--without-pip", folder / "venv")  # installing pip takes seconds
    # pip builds in a temporary folder, where ccache must see the same relative paths as in the checkout.
    environment = os.environ | {"TMPDIR": str(folder), "CCACHE_BASEDIR": str(folder)}
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"]
    run(*pip, "install", "--no-compile", requirement, cwd=folder, env=environment)
    return folder / "venv"


def assert_converts_and_runs(venv):
    fresh = {"cwd": venv.parent, "env": {"PATH": str(venv / "bin")}}
    run(
        "nnferry",
        "convert",
        DIGITS / "digits-symbol.json",
        "-o",
        "all.onnx",
        "--shape",
        "data=n,1,8,8",
        **fresh,
    )
    answers = ["--inputs", DIGITS / "inputs.npz", "--expect", DIGITS / "mxnet-outputs.npz"]
    run("python", "-m", "nnferry", "run", "all.onnx", *answers, **fresh)
    run("python", "-c", CONVERT_AND_RUN, DIGITS, **fresh)

    target = ["-o", "old.onnx", "--shape", "1,1,8,8", "--target", "opencv-4.10"]
    run("nnferry", "convert", "all.onnx", *target, **fresh)
    samples = ["--inputs", DIGITS / "inputs.npz", "--tolerance", "0.1"]
    run("nnferry", "quantize", "all.onnx", "-o", "int8.onnx", *samples, **fresh)
    script = "import importlib.metadata as m, onnxruntime as o; print(m.version(o.__name__) == o.__version__)"
    assert run("python", "-m", "nnferry.as_onnxruntime", "-c", script, **fresh) == "True\n"

    fresh["env"]["PATH"] += os.pathsep + os.defpath  # for the C toolchain
    run("nnferry", "compile", DIGITS, "-o", ".", "--shape", "1,1,8,8", **fresh)
    run("python", "-c", "import nnferry; assert nnferry.compile('one.onnx', '.')", **fresh)
    run("cc", DIGITS / "read_digit.c", "-I.", "libdigits.a", "-lm", "-pthread", "-o", "read_digit", **fresh)
    assert run("./read_digit", **fresh) == "This is a 7.\n"


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    return install(built("*.whl"), tmp_path_factory.mktemp("wheel"))


def test_the_wheel_converts_and_runs(venv):
    assert_converts_and_runs(venv)


def test_an_installation_from_git_converts_and_runs(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    assert_converts_and_runs(install(f"git+file://{ROOT}", tmp_path))


@pytest.mark.parametrize("version", os.environ.get("NNFERRY_PYTHONS", "").split())
def test_another_python_installs_converts_and_runs(version, tmp_path):
    run(
        "micromamba",
        "create",
        "--yes",
        "--prefix",
        tmp_path / "python",
        "--channel",
        "conda-forge",
        f"python={version}",
    )
    assert_converts_and_runs(install(f"git+file://{ROOT}", tmp_path, tmp_path / "python/bin/python"))


def test_the_wheel_is_small_and_repaired():
    assert built("*manylinux*.whl").stat().st_size < 15_000_000


def test_the_wheel_needs_only_numpy(venv):
    installed = {path.name.split("-")[0] for path in venv.glob("lib/*/site-packages/*.dist-info")}
    assert installed == {"nnferry", "numpy"}


@pytest.mark.parametrize("binary", ["nnferry/_native*.so", "nnferry_command/nnferry"])
def test_the_wheel_brings_its_libraries(venv, binary):
    (path,) = venv.glob(f"lib/*/site-packages/{binary}")
    loaded = re.findall(r"(\S+) => (\S+)", run("ldd", path))
    outside = [name for name, found in loaded if not found.startswith(str(venv))]
    assert outside and all(SYSTEM_LIBRARY.match(name) for name in outside), outside


def test_the_wheel_has_the_licences_of_its_libraries():
    with zipfile.ZipFile(built("*.whl")) as wheel:
        names = "\n".join(wheel.namelist())
    libraries = re.findall(r"nnferry\.libs/(?!libnnferry).+", names)
    licences = re.findall(r"licenses/bundled/([^/\n]+)$", names, re.MULTILINE)
    assert {"libarchive-dev", "nanobind"} <= set(licences)
    assert len([name for name in licences if name.startswith("lib") and "-dev" not in name]) == len(libraries)


def test_the_wheel_holds_only_permissively_licensed_code():
    with zipfile.ZipFile(built("*.whl")) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    libraries = re.findall(r"nnferry\.libs/lib(\w+)", "\n".join(files))
    assert libraries and set(libraries) <= PERMISSIVE_LIBRARIES
    assert [name for name, contents in files.items() if re.search(rb"jbg_dec|nettle_[a-z]", contents)] == []
    (metadata,) = (
        contents for name, contents in files.items() if re.fullmatch("nnferry-[^/]+/METADATA", name)
    )
    assert b"License-Expression: Apache-2.0" in metadata


def test_the_wheel_reads_tiff_images_and_zip_archives(venv, tmp_path):
    pixels = np.arange(64, dtype=np.uint8).reshape(8, 8) * 4
    Image.fromarray(pixels).save(tmp_path / "digit.tif", compression="tiff_lzw")
    np.save(tmp_path / "digit.npy", pixels[None, None] / 255)
    archive = shutil.make_archive(tmp_path / "digits", "zip", DIGITS)
    command = [venv / "bin/nnferry", "run", archive, "--shape", "1,1,8,8", "--inputs"]
    run(*command, "digit.npy", "-o", "scores.npy", cwd=tmp_path)
    run(*command, "digit.tif", "--expect", "scores.npy", cwd=tmp_path)


def test_the_source_package_holds_what_the_build_reads_and_no_more(tmp_path):
    run("tar", "--extract", "--file", built("*.tar.gz"), cwd=tmp_path)
    (source,) = tmp_path.iterdir()
    folders = {path.name for path in source.iterdir() if path.is_dir()}
    assert {"cmake", "python", "src"} <= folders <= {"cmake", "include", "python", "src"}
    for folder in folders:
        run("diff", "--recursive", "--exclude=__pycache__", ROOT / folder, source / folder)
    options = ["-DNNFERRY_TESTS=OFF", "-DNNFERRY_PYTHON=ON", f"-DPython_EXECUTABLE={sys.executable}"]
    run("cmake", "-G", "Ninja", "-S", source, "-B", source / "build", *options)
