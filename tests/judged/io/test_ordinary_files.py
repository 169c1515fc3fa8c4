"""Files work however they were saved, named or handed over."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from judges.files.pipes import fifo_of
from judges.files.small_files import WEIGHT, Y, commands_on, model_with_data, write_small_files
from judges.paths import PROGRAM
from judges.program import nnferry

MODELS = ["m.onnx", "m.onnxtxt", "net-symbol.json"]


@pytest.fixture
def folder(tmp_path):
    return write_small_files(tmp_path)


def assert_runs(model, folder, *options, **process):
    nnferry("run", model, "--inputs", folder / "x.npz", "--expect", folder / "y.npy", *options, **process)


@pytest.mark.parametrize("name", MODELS[1:])
def test_byte_order_mark_and_crlf(folder, name):
    (folder / name).write_bytes(b"\xef\xbb\xbf\r\n" + (folder / name).read_bytes().replace(b"\n", b"\r\n"))
    assert_runs(folder / name, folder)


def test_upper_case_extensions(folder):
    for name in ("A.ONNX", "A.ONNXTXT", "A-SYMBOL.JSON"):
        nnferry("convert", folder / "m.onnx", "-o", folder / name)
    (folder / "A-0000.params").rename(folder / "A-0000.PARAMS")
    (folder / "x.npz").rename(folder / "X.NPZ")
    for name in ("A.ONNX", "A.ONNXTXT", "A-SYMBOL.JSON"):
        nnferry("run", folder / name, "--inputs", folder / "X.NPZ", "-o", folder / "Y.NPZ")
        with np.load(folder / "Y.NPZ") as outputs:
            np.testing.assert_array_equal(*outputs.values(), Y)


@pytest.mark.parametrize("name", ["my models", "模型 модель", os.fsdecode(b"caf\xe9")])
@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "xx_XX.absent"])
def test_any_path_in_any_locale(folder, name, locale):
    (folder / name).mkdir()
    (folder / name / "m.onnx").write_bytes(model_with_data())
    (folder / name / "w.data").write_bytes(WEIGHT.tobytes())
    environment = {**os.environ, "LC_ALL": locale}
    for end in (".onnx", "-symbol.json"):
        nnferry("convert", folder / name / "m.onnx", "-o", folder / name / (name + end), env=environment)
        assert_runs(folder / name / (name + end), folder, env=environment)


@pytest.mark.parametrize("name", MODELS)
def test_pipes_are_read_once(folder, name):
    inner = "fc" if name.endswith(".json") else "y"
    for command in commands_on("MODEL", folder, inner):
        model = fifo_of(folder / name)
        words = [model if word == "MODEL" else word for word in command]
        if name.endswith(".json"):
            params = fifo_of(folder / "net-0000.params")
            words += ["--params", params, *(["--other-params", params] if command[0] == "diff" else [])]
        if command[0] not in ("infer", "check", "inspect"):
            words += ["--inputs", fifo_of(folder / "x.npz")]
        is_unverified = command[0] == "diff" and name.endswith(".json")
        nnferry(*words, status=4 if is_unverified else 0)


def test_standard_input_and_process_substitution(folder):
    script = 'cat m.onnx | "$0" run /dev/stdin --inputs <(cat x.npz) --expect <(cat y.npy)'
    subprocess.run(["bash", "-c", script, PROGRAM], cwd=folder, capture_output=True, check=True)


def test_a_read_only_folder():
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        folder = write_small_files(Path(name))
        program = shutil.copy(PROGRAM, folder)
        (folder / "out").mkdir()
        (folder / "out").chmod(0o777)
        folder.chmod(0o555)
        user = 65534 if os.geteuid() == 0 else None
        for model in MODELS:
            command = [program, "convert", model, "-o", "out/m.onnx", "--opset", "13", "--inputs", "x.npz"]
            subprocess.run(command, cwd=folder, user=user, capture_output=True, check=True)
            assert_runs(folder / "out/m.onnx", folder)


def test_the_hugging_face_cache(folder):
    (folder / "blobs").mkdir()
    snapshot = folder / "snapshots/main/onnx"
    snapshot.mkdir(parents=True)
    files = {"model.onnx": model_with_data(), "w.data": WEIGHT.tobytes()}
    files |= {name: (folder / name).read_bytes() for name in ("net-symbol.json", "net-0000.params")}
    for number, (name, contents) in enumerate(files.items()):
        (folder / f"blobs/{number}").write_bytes(contents)
        (snapshot / name).symlink_to(f"../../../blobs/{number}")
    assert_runs(snapshot / "model.onnx", folder)
    assert_runs("model.onnx", folder, cwd=snapshot)
    assert_runs(snapshot / "net-symbol.json", folder)
