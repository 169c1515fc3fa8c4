"""Whichever step of saving fails or is interrupted, the folder is as before, or as after a success."""

import itertools
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from judges.files.saving import X, contents_of, restore, save_model
from judges.paths import PROGRAM
from judges.program import nnferry

# The command, with {} for the model, and its output.
OUTPUTS = {
    "onnx": ("convert {}-inside.onnx -o", "out.onnx"),
    "onnx with data": ("convert {}.onnx -o", "out.onnx"),
    "text": ("convert {}.onnx -o", "out.onnxtxt"),
    "checkpoint": ("convert {}.onnx -o", "out-symbol.json"),
    "npz": ("run {}.onnx --threads 1 --inputs x.npy -o", "out.npz"),
    "npy": ("run {}.onnx --threads 1 --inputs x.npy --outputs y -o", "out.npy"),
    "test data": ("run {}.onnx --threads 1 --inputs x.npy -o", "out/set"),
    "drawing": ("inspect {}.onnx --graph", "out.dot"),
}
IN_PLACE = {
    "onnx": "simplify out.onnx --outputs y -o out.onnx",
    "onnx with data": "simplify out.onnx --outputs y -o out.onnx",
    "text": "simplify out.onnxtxt --outputs y -o out.onnxtxt",
    "checkpoint": "convert out-symbol.json --shape 1,32 --no-verify -o out-symbol.json",
}
CASES = [*itertools.product(OUTPUTS, ["new", "replacing"]), *((kind, "in place") for kind in IN_PLACE)]
PAIRS = ["onnx with data", "checkpoint", "test data"]


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "failing_calls.so"
    source = Path(__file__).with_name("failing_calls.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


def prepare(folder, kind, situation):
    """Fills the folder, and returns the command to run in it."""
    np.save(folder / "x.npy", X)
    for name, value in [("old", 1), ("new", 2)]:
        save_model(folder / f"{name}.onnx", value, f"{name}.weights")
        save_model(folder / f"{name}-inside.onnx", value)
    command, output = OUTPUTS[kind]
    if situation != "new":
        nnferry(*command.format("old").split(), output, cwd=folder)
    if (kind, situation) == ("test data", "replacing"):
        (folder / output / "output_2.pb").write_bytes(b"stale")
    words = IN_PLACE[kind].split() if situation == "in place" else [*command.format("new").split(), output]
    return [PROGRAM, *words]


def runs_with_faults(command, folder, shim, arrange=lambda: None, **settings):
    """For each call in turn: its name, the result, and the folder before, now, and after a success."""
    before = contents_of(folder)
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = contents_of(folder)
    log = shim.with_name("call")
    environment = os.environ | {name: str(int(value)) for name, value in settings.items()}
    environment |= {"LD_PRELOAD": str(shim), "FAULT_LOG": str(log)}
    for number in itertools.count(1):
        restore(folder, before)
        arrange()
        log.unlink(missing_ok=True)
        result = subprocess.run(
            command,
            cwd=folder,
            env=environment | {"FAULT_AT": str(number)},
            capture_output=True,
            text=True,
            check=False,
        )
        if not log.exists():
            assert number > 4 and result.returncode == 0 and contents_of(folder) == after
            return
        yield f"{log.read_text()} {number}", result, before, contents_of(folder), after


def without_leftovers(contents):
    return {name: data for name, data in contents.items() if "nnferry-" not in name}


@pytest.mark.parametrize(
    ("kind", "situation", "no_tmpfile"),
    [(*case, False) for case in CASES] + [(kind, "replacing", True) for kind in ["onnx", *PAIRS]],
)
def test_a_failed_call_loses_nothing(kind, situation, no_tmpfile, shim, tmp_path):
    command = prepare(tmp_path, kind, situation)
    for call, result, before, now, after in runs_with_faults(command, tmp_path, shim, NO_TMPFILE=no_tmpfile):
        if call.startswith("remove"):  # what cannot be removed stays
            now = without_leftovers(now)
        if result.returncode == 0:
            assert now == after, call
        else:
            assert result.returncode == 2 and "No space left" in result.stderr, (call, result.stderr)
            assert now == before, call


@pytest.mark.parametrize(
    ("kind", "situation", "number", "no_tmpfile"),
    [(*case, signal.SIGINT, False) for case in CASES]
    + [(kind, "replacing", signal.SIGTERM, True) for kind in ["onnx", *PAIRS]]
    + [("onnx with data", "in place", signal.SIGHUP, True)],
)
def test_a_signal_loses_nothing_and_ends_the_program(kind, situation, number, no_tmpfile, shim, tmp_path):
    command = prepare(tmp_path, kind, situation)
    runs = runs_with_faults(command, tmp_path, shim, FAULT_SIGNAL=number, NO_TMPFILE=no_tmpfile)
    for call, result, before, now, after in runs:
        assert result.returncode == -number, call
        assert now in (before, after), call


@pytest.mark.parametrize("situation", ["replacing", "in place"])
def test_the_old_or_the_new_checkpoint_loads_after_sigkill(situation, shim, tmp_path):
    command = prepare(tmp_path, "checkpoint", situation)
    for call, _, before, now, after in runs_with_faults(command, tmp_path, shim, FAULT_SIGNAL=signal.SIGKILL):
        assert without_leftovers(now) in (before, after), call
        nnferry(*command[1:], cwd=tmp_path)
        assert not any(path.is_symlink() for path in tmp_path.iterdir()), call


def test_so_does_a_checkpoint_of_links_and_their_targets_stay(shim, tmp_path):
    folder, blobs = tmp_path / "snapshot", tmp_path / "blobs"
    folder.mkdir()
    blobs.mkdir()
    command = prepare(folder, "checkpoint", "in place")

    def link():
        for path in folder.glob("out-*"):
            path.replace(blobs / path.name)
            path.symlink_to(f"../blobs/{path.name}")

    for call, _, before, now, after in runs_with_faults(
        command, folder, shim, link, FAULT_SIGNAL=signal.SIGKILL
    ):
        assert without_leftovers(now) in (before, after), call
        assert contents_of(blobs).items() <= before.items() and len(contents_of(blobs)) == 2, call


@pytest.mark.parametrize(("kind", "no_symlink"), [("test data", False), ("checkpoint", True)])
def test_sigkill_never_mixes_old_and_new_and_keeps_one_of_them_whole(kind, no_symlink, shim, tmp_path):
    command = prepare(tmp_path, kind, "replacing")
    runs = runs_with_faults(command, tmp_path, shim, FAULT_SIGNAL=signal.SIGKILL, NO_SYMLINK=no_symlink)
    for call, _, before, now, after in runs:
        visible = without_leftovers(now)
        assert visible.items() <= before.items() or visible.items() <= after.items(), call
        assert visible == after or set(before.values()) <= set(now.values()), call


@pytest.mark.parametrize("situation", ["replacing", "in place"])
def test_the_old_or_the_new_model_loads_after_sigkill(situation, shim, tmp_path):
    def contents():
        graph = onnx.load(tmp_path / "out.onnx").graph
        return len(graph.output), *(onnx.numpy_helper.to_array(each).tobytes() for each in graph.initializer)

    command = prepare(tmp_path, "onnx with data", situation)
    old = contents()
    found = {contents() for _ in runs_with_faults(command, tmp_path, shim, FAULT_SIGNAL=signal.SIGKILL)}
    assert found == {old, contents()} and len(found) == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_python_loses_nothing_to_a_signal(number, shim, tmp_path):
    pytest.importorskip("nnferry")
    prepare(tmp_path, "onnx with data", "replacing")
    command = [sys.executable, "-B", "-c", "import nnferry; nnferry.load('new.onnx').save('out.onnx')"]
    before = contents_of(tmp_path)
    subprocess.run(command, cwd=tmp_path, check=True)
    after = contents_of(tmp_path)
    # Python is slow to start, so one process forks for each call, and waits while the folder is looked at.
    script = """if True:
        import ctypes, os, sys, nnferry
        model = nnferry.load('new.onnx')
        for number in range(1, 100):
            if (child := os.fork()) == 0:
                os.environ['FAULT_AT'] = str(ctypes.c_int.in_dll(ctypes.CDLL(None), 'calls').value + number)
                try:
                    model.save('out.onnx')
                    os._exit(0)
                except KeyboardInterrupt:
                    os._exit(1)
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            sys.stdin.readline()"""
    environment = os.environ | {"LD_PRELOAD": str(shim), "FAULT_LOG": os.devnull, "NO_TMPFILE": "1"}
    restore(tmp_path, before)
    with subprocess.Popen(
        [sys.executable, "-B", "-c", script],
        cwd=tmp_path,
        env=environment | {"FAULT_SIGNAL": str(int(number))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        interruptions = 0
        try:
            while (status := int(process.stdout.readline())) != 0:
                assert status == (1 if number == signal.SIGINT else -number)
                assert contents_of(tmp_path) in (before, after)
                restore(tmp_path, before)
                interruptions += 1
                print(file=process.stdin, flush=True)
        finally:
            process.kill()
    assert interruptions > 10 and contents_of(tmp_path) == after


def test_an_input_that_shrinks_leaves_no_temporary_file(shim, tmp_path, monkeypatch):
    command = prepare(tmp_path, "onnx with data", "replacing")
    monkeypatch.setenv("FAULT_EMPTIES", "new.weights")
    refusals = 0
    for call, result, before, now, after in runs_with_faults(command, tmp_path, shim, NO_TMPFILE=True):
        assert now == (after if result.returncode == 0 else before) | {"new.weights": b""}, call
        refusals += "shrank" in result.stderr
    assert refusals > 0


@pytest.mark.parametrize("kind", OUTPUTS)
def test_a_size_limit_loses_nothing(kind, tmp_path):
    command = prepare(tmp_path, kind, "replacing")
    before = contents_of(tmp_path)
    limit = 1000 if kind in ("onnx with data", "checkpoint") else 100  # the graph fits, its weights do not
    result = nnferry(
        *command[1:],
        cwd=tmp_path,
        status=2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert "File too large" in result.stderr
    assert contents_of(tmp_path) == before


def test_a_full_disk_loses_nothing(tmp_path):
    disk, copy = tmp_path / "disk", tmp_path / "copy"
    disk.mkdir()
    copy.mkdir()
    save_model(copy / "m.onnx", 1, "m.onnx.data")
    before = contents_of(copy)
    in_own_mounts = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size={3 * resource.getpagesize()} none disk"
    if not shutil.which("unshare") or subprocess.call([*in_own_mounts, mount], cwd=tmp_path) != 0:
        pytest.skip("mounting is not allowed")
    script = f'{mount} && mv copy/* disk && "$0" convert disk/m.onnx -o disk/m.onnx; cp -r disk/. copy'
    result = subprocess.run(
        [*in_own_mounts, script, PROGRAM], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "No space left" in result.stderr
    assert contents_of(copy) == before
