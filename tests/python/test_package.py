"""The package as a whole: its command, its symbols, and its neighbours in a process."""

import itertools
import os
import signal
import subprocess
import sys

import pytest
from onnx.parser import parse_model

import nnferry
from judges.paths import PROGRAM, ROOT

# A Python of this version that has torch.
TORCH_PYTHON = os.environ.get("NNFERRY_TORCH_PYTHON")

COMMAND = [sys.executable, "-c", "from nnferry_command import main; main()"]

USES = {
    "nnferry": "assert nnferry.InferenceSession(MODEL).run(None, FEEDS)[0] == 2",
    "onnx": "onnx.checker.check_model(onnx.load_from_string(MODEL))",
    "onnxruntime": "assert onnxruntime.InferenceSession(MODEL).run(None, FEEDS)[0] == 2",
    "torch": "assert torch.tensor(-2.0).abs() == 2",
}


def outcome(*words):
    result = subprocess.run(words, capture_output=True, text=True, cwd=ROOT)
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize("arguments", [["--version"], ["inspect", "absent.onnx"], ["unheard"]])
def test_the_command_is_the_program(arguments):
    expected = outcome(PROGRAM, *arguments)
    assert outcome(*COMMAND, *arguments) == expected
    assert outcome(sys.executable, "-m", "nnferry", *arguments) == expected


def test_the_command_imports_no_numpy():
    _, _, imports = outcome(COMMAND[0], "-X", "importtime", *COMMAND[1:], "--version")
    assert "nnferry_command" in imports and "numpy" not in imports


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, "ops"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")


def test_the_package_has_the_programs_version():
    assert nnferry.__version__ in outcome(PROGRAM, "--version")[1].split()


def test_the_module_exports_only_its_init_function():
    _, symbols, _ = outcome("nm", "--dynamic", "--defined-only", nnferry._native.__file__)
    assert [line.split()[-1] for line in symbols.splitlines()] == ["PyInit__native"]


def test_importing_leaves_no_static_to_be_built_during_a_fork():
    """A child would wait forever for the guard of a C++ static that another thread was building."""
    _, listing, _ = outcome("nm", "--defined-only", nnferry._native.__file__)
    offsets = {name: int(offset, 16) for offset, _, name in map(str.split, listing.splitlines())}
    guards = {
        name: at for name, at in offsets.items() if name.startswith(("_ZGVZN7nnferry", "_ZGVZNK7nnferry"))
    }
    if not guards:
        pytest.skip("the module is stripped")
    script = f"""if True:
        import ctypes, os, nnferry
        if os.fork() == 0:  # its handlers may build some too
            os._exit(0)
        entry = ctypes.cast(ctypes.CDLL(nnferry._native.__file__).PyInit__native, ctypes.c_void_p)
        base = entry.value - {offsets["PyInit__native"]}
        print([name for name, at in {guards}.items() if not ctypes.c_uint8.from_address(base + at).value])
    """
    assert outcome(sys.executable, "-c", script) == (0, "[]\n", "")


def assert_work_together(modules, folders=()):
    model = parse_model('<ir_version: 8, opset_import: ["": 17]> g (float[1] x) => (float[1] y) {y = Abs(x)}')
    lines = [
        f"import sys; sys.path += {list(folders)}",
        f"import {', '.join(modules)}, numpy",
        f"MODEL, FEEDS = {model.SerializeToString()}, {{'x': numpy.float32([-2])}}",
        *(USES[module] for module in modules),
    ]
    status, _, errors = outcome(sys.executable, "-c", "\n".join(lines))
    assert status == 0, errors


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["nnferry", "onnx", "onnxruntime"])), ids="-".join
)
def test_imports_beside_onnx_and_onnxruntime(order):
    assert_work_together(order)


@pytest.mark.skipif(not TORCH_PYTHON, reason="NNFERRY_TORCH_PYTHON names no Python with torch")
@pytest.mark.parametrize("order", list(itertools.permutations(USES)), ids="-".join)
def test_imports_beside_torch_too(order):
    _, folder, _ = outcome(TORCH_PYTHON, "-c", "import site; print(site.getsitepackages()[0])")
    assert_work_together(order, [folder.strip()])
