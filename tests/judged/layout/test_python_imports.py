"""How the tests, benchmarks and tools import each other and other runtimes."""

import ast
import os
import subprocess
import sys

import pytest

from judges.paths import ROOT

REPORTING_USAGE = {"huggingface_hub", "onnxruntime", "openvino"}


def sources(*folders):
    """Each Python file's path and syntax tree."""
    paths = [path for folder in folders for path in sorted((ROOT / folder).rglob("*.py"))]
    assert paths
    return [(str(path.relative_to(ROOT)), ast.parse(path.read_text())) for path in paths]


def imports_of(tree):
    """Dotted names, the outermost statements first."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module or ''}.{alias.name}" for alias in node.names)


def is_test_code(name):
    return name.startswith(("tests.", "conftest")) or any(
        part.startswith("test_") for part in name.split(".")
    )


def changes_search_path(node):
    match node:
        case ast.Call(func=ast.Attribute(value=target)) | ast.AugAssign(target=target) | ast.Assign([target]):
            return ast.unparse(target).startswith("sys.path")
    return False


def test_nothing_imports_a_test_or_changes_the_search_path():
    for path, tree in sources("bench", "judges", "tests", "tools"):
        assert not list(filter(is_test_code, imports_of(tree))), f"{path}: move shared code to judges/"
        assert not any(map(changes_search_path, ast.walk(tree))), f"{path}: start it with `python -m`"


@pytest.mark.parametrize("line", ["sys.path.append(x)", "sys.path += x", "sys.path[:0] = x"])
def test_a_change_of_the_search_path_is_noticed(line):
    assert any(map(changes_search_path, ast.walk(ast.parse(line))))


def test_usage_reports_are_switched_off_before_a_runtime_is_imported():
    """For the tests themselves, conftest.py does that."""
    for path, tree in sources("bench", "judges", "tools"):
        names = list(imports_of(tree))
        for position, name in enumerate(names):
            if name.partition(".")[0] in REPORTING_USAGE:
                assert "judges.no_telemetry" in names[:position], f"{path} imports {name} too early"


def test_child_processes_of_a_benchmark_send_no_usage_reports():
    script = "import bench, os; os.system('echo $ORT_DISABLE_TELEMETRY $HF_HUB_DISABLE_TELEMETRY $CI')"
    environment = {"PATH": os.environ["PATH"]}
    shown = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment, text=True)
    assert shown == "1 1 true\n"
