import ast
import inspect
import os
import re
import subprocess
import sys

import nnferry
from judges.paths import ROOT

NANOBIND_HABITS = r"is not a function|metaclass differs|__init__ is inconsistent, stub does not have \*"


def test_the_stub_fits_the_native_module(tmp_path):
    config = tmp_path / "mypy.ini"
    config.write_text("[mypy]\nfollow_imports = skip\n")
    command = [
        sys.executable,
        "-m",
        "mypy.stubtest",
        "--concise",
        "--mypy-config-file",
        config,
        "nnferry._native",
    ]
    environment = {**os.environ, "MYPYPATH": str(ROOT / "python")}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert not done.stderr
    assert [line for line in done.stdout.splitlines() if not re.search(NANOBIND_HABITS, line)] == []


def test_native_functions_take_the_parameters_of_the_stub():
    """nanobind has no `inspect.signature`, so stubtest cannot tell."""

    def compare(stub, owner):
        for entry in stub.body:
            if isinstance(entry, ast.ClassDef):
                yield from compare(entry, getattr(owner, entry.name))
            elif isinstance(entry, ast.FunctionDef) and not entry.decorator_list:
                signature, _, _ = getattr(owner, entry.name).__nb_signature__[0]
                native = ast.parse(re.sub(r"\\\d+", "default", signature) + ": ...").body[0]
                yield entry.name, parameters(entry), parameters(native)

    def parameters(function):
        positional = [parameter for parameter in function.args.posonlyargs if parameter.arg != "self"]
        return len(positional), [parameter.arg for parameter in function.args.args if parameter.arg != "self"]

    stub = ast.parse((ROOT / "python" / "nnferry" / "_native.pyi").read_text())
    compared = list(compare(stub, nnferry._native))
    assert compared and [row for row in compared if row[1] != row[2]] == []


def test_everything_public_has_a_docstring():
    modules = (nnferry, nnferry.mxnet, nnferry.onnxsim, nnferry.version_converter)
    public = {name: getattr(module, name) for module in modules for name in module.__all__}
    public |= {name: member for name, member in vars(nnferry.Model).items() if not name.startswith("_")}
    assert [name for name, thing in public.items() if not inspect.getdoc(thing)] == []
