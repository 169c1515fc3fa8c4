"""tools/check_batches.py, on small made-up batches."""

import subprocess
import sys

import pytest

from judges.paths import ROOT


def check(folder, *sources):
    paths = [folder / f"{number}.cpp" for number in range(len(sources))]
    for path, source in zip(paths, sources, strict=True):
        path.write_text(source)
    batch = folder / "unity.cxx"
    batch.write_text("".join(f'#include "{path}"\n' for path in paths))
    command = [sys.executable, ROOT / "tools" / "check_batches.py", batch]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.returncode, result.stdout


def local(code):
    return f"namespace {{\n{code}\n}}  // namespace\n"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("double mean(double x) { return x; }", "float mean(float x) { return x; }"),
        ("std::map<int, std::vector<int>> mean(int x) {\n}", "const Value* mean(Node& node) {\n}"),
        ("struct mean {\n};", "constexpr int mean[] = {1};"),
    ],
)
def test_refuses_one_local_name_in_two_files(tmp_path, first, second):
    status, printed = check(tmp_path, local(first), local(second))
    assert status == 1 and "'mean' is defined in" in printed


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("int mean(int x);\nint mean(float x);", "int sum(int x);"),
        ("struct A {\n  int size();\n};", "struct B {\n  int size();\n};"),
        ("namespace fs = std::filesystem;", "namespace fs = std::filesystem;"),
        ('auto a = R"(\ng (x) => (y)\nfloat f(x))";', 'auto b = R"(\nfloat f(x))";'),
    ],
)
def test_accepts_names_that_cannot_clash(tmp_path, first, second):
    assert check(tmp_path, local(first), local(second)) == (0, "")


def test_refuses_an_unused_using_declaration(tmp_path):
    assert check(tmp_path, "using std::vector;\nvector<int> list;\n") == (0, "")
    status, printed = check(
        tmp_path, "#include <vector>\nusing std::vector;\nstd::vector<int> a;  // vector\n"
    )
    assert status == 1 and "'vector' is unused" in printed


def test_refuses_a_local_overload_of_a_function_that_another_file_calls(tmp_path):
    overload = local("void poll_interrupt(int count = 1) {}")
    assert check(tmp_path, overload, "void wait() {}") == (0, "")
    status, printed = check(tmp_path, overload, "void wait() { poll_interrupt(); }")
    assert status == 1 and "'poll_interrupt' is also in a header" in printed
