"""What `compile` refuses, writes and reports."""

import json
import os

import numpy as np
import onnx
import pytest

from judges.compare import assert_mentions
from judges.compiled import compile_model
from judges.models.controlled import CASES, parse
from judges.paths import ROOT
from judges.program import assert_status, nnferry, run_program

DIGITS = ROOT / "examples" / "digits"
RELU = "g (float[n,3] x) => (float[n,3] y) { y = Relu(x) }"


def refusal(text, folder, *options, status, **settings):
    onnx.save(parse(text), folder / "net.onnx")
    result = nnferry(
        "compile", folder / "net.onnx", "-o", folder / "lib", *options, status=status, **settings
    )
    assert not (folder / "lib").exists()
    return result.stderr


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_report_has_the_sizes_and_a_time_for_each_variant(digits):
    assert digits["files"] == ["digits.h", "libdigits.a", "libdigits.so"]
    assert sorted(os.listdir(digits["output"])) == digits["files"]
    assert [each["inputs"][0]["type"] for each in digits["variants"]] == ["float[1,1,8,8]", "float[4,1,8,8]"]
    assert all(each["milliseconds"] > 0 for each in digits["variants"])
    assert digits["arena_bytes"] > 0
    assert digits["code_bytes"] < 200_000
    assert digits["weight_bytes"] < 1.1 * (DIGITS / "digits-0020.params").stat().st_size


def test_a_checkpoint_passes_with_recorded_outputs(tmp_path):
    recorded = ["--inputs", DIGITS / "inputs.npz", "--expect", DIGITS / "mxnet-outputs.npz"]
    assert compile_model(DIGITS, tmp_path, "--shape", "36,1,8,8", *recorded)["verdict"] == "passed"
    nnferry("compile", DIGITS, "-o", tmp_path, "--shape", "36,1,8,8", "--strict", status=4)


def test_the_same_model_gives_the_same_bytes(tmp_path):
    for filling in ("1", "165"):  # of the memory that malloc returns
        options = ["-o", tmp_path / filling, "--shape", "1,1,8,8", "--no-verify"]
        nnferry("compile", DIGITS, *options, env=os.environ | {"MALLOC_PERTURB_": filling})
    assert contents(tmp_path / "1") == contents(tmp_path / "165")


def test_a_free_size_is_refused_with_the_options_that_would_do(tmp_path):
    assert_mentions(refusal(RELU, tmp_path, status=2), "--shape x=1,3", "--sizes n=1,4,8")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--sizes", "m=1"], "no input has a free size 'm', only 'n'"),
        (["--sizes", "n=1,x"], "cannot read the sizes"),
        (["--sizes", "n=" + ",".join(map(str, range(300)))], "more than 256"),
        (["--sizes", "n=1", "--name", "my-net"], "cannot start the names of C functions"),
        (["--sizes", "n=1", "--name", "timer"], "the C library has the name"),
        (["--sizes", "n=1", "--cpu", "pentium"], "x86-64-v3"),
    ],
)
def test_wrong_options_are_refused(options, words, tmp_path):
    assert words in refusal(RELU, tmp_path, *options, status=2)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("g (float[2] x) => (string[2] y) { [text] y = Cast<to = 8>(x) }", ["'text'", "strings"]),
        (
            "g (float[6] x, int64[2] s) => (float[?,?] y) { [fold] y = Reshape(x, s) }",
            ["'fold'", "--freeze s="],
        ),
        (
            "g (float[6] x) => (float[1,1] y) { i = NonZero(x) v = Gather(x, i) [mean] y = ReduceMean(v) }",
            ["'mean'", "true size"],
        ),
        (
            """g (float[6] x, bool c) => (int64[1] y) <int64[1] one = {1}> { y = If(c) <
              then_branch = a () => (int64[1] p) { i = NonZero(x) [single] p = Reshape(i, one) },
              else_branch = b () => (int64[1] q) { q = Identity(one) }> }""",
            ["'single'", "true size"],
        ),
    ],
)
def test_what_cannot_compile_is_refused_by_node(text, words, tmp_path):
    assert_mentions(refusal(text, tmp_path, status=3), *words)


def test_a_missing_toolchain_gets_the_command_that_installs_it(tmp_path):
    assert "apt install gcc" in refusal(
        RELU, tmp_path, "--shape", "1,3", status=3, env={"PATH": str(tmp_path)}
    )


def test_a_library_that_computes_something_else_is_not_delivered(tmp_path):
    spoiling = tmp_path / "cc"
    spoiling.write_text(
        '#!/bin/sh\nfor file in "$@"; do case $file in */weights.S)\n'
        'printf "\\0\\0\\300\\100" | dd of="${file%S}bin" conv=notrunc;; esac; done\nexec cc "$@"\n'
    )
    spoiling.chmod(0o755)
    text = "g (float[3] x) => (float[3] y) <float[3] w = {1, 2, 3}> { y = Mul(x, w) }"
    assert "nothing was written" in refusal(text, tmp_path, status=1, env=os.environ | {"CC": str(spoiling)})


def test_a_header_of_the_users_is_never_replaced(tmp_path):
    (tmp_path / "digits.h").write_text("int mine;\n")
    assert (
        "digits.h' exists"
        in nnferry("compile", DIGITS, "-o", tmp_path, "--shape", "1,1,8,8", status=2).stderr
    )
    assert contents(tmp_path) == {"digits.h": b"int mine;\n"}


def test_names_from_the_model_stay_text_in_the_header(tmp_path):
    model = parse(RELU)
    name = '*/ int injected = 1; /* ??/\n#error "here" \\'
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "*/n"
    onnx.save(model, tmp_path / "3 odd-names.onnx")
    report = compile_model(tmp_path / "3 odd-names.onnx", tmp_path / "a 'folder\"", "--sizes", "*/n=2")
    assert report["name"] == "model_3_odd_names"
    header = os.path.join(report["output"], report["files"][0])
    code = run_program(["cc", "-std=c99", "-Wall", "-Werror", "-E", "-P", header])
    assert_status(code, 0)
    assert "model_3_odd_names_run" in code.stdout and "injected" not in code.stdout


def test_samples_go_to_the_sizes_that_they_fit(tmp_path):
    onnx.save(parse(RELU), tmp_path / "net.onnx")
    np.savez(tmp_path / "in.npz", x=np.float32([[1, -2, 3], [4, 5, -6]]))
    options = [tmp_path / "net.onnx", "-o", tmp_path / "lib", "--inputs", tmp_path / "in.npz", "--json"]
    report = json.loads(nnferry("compile", *options, "--sizes", "n=2,5").stdout)
    assert report["verdict"] == "passed"
    assert ["generated" in line for line in report["checked"][-2:]] == [False, True]


def test_a_branch_that_no_sample_takes_is_not_verified(tmp_path):
    text, samples = CASES["if"]
    onnx.save(parse(text), tmp_path / "net.onnx")
    (tmp_path / "samples").mkdir()
    codes = []
    for number, feeds in enumerate(samples):
        np.savez(tmp_path / "samples" / f"{number}.npz", **feeds)
        report = compile_model(tmp_path / "net.onnx", tmp_path, "--inputs", tmp_path / "samples")
        codes.append([finding["code"] for finding in report["findings"] if finding["kind"] == "not_verified"])
    assert codes == [["branch-not-run"], []]


@pytest.mark.parametrize("changed", ["CMakeLists.txt", "digits-sources/mine.c"])
def test_sources_that_the_user_changed_are_never_replaced(changed, tmp_path):
    command = ["compile", DIGITS, "-o", tmp_path, "--shape", "1,1,8,8", "--source", "--no-verify"]
    nnferry(*command)
    nnferry(*command)
    with (tmp_path / changed).open("a") as file:
        file.write("# mine")
    assert "were changed" in nnferry(*command, status=2).stderr
    assert (tmp_path / changed).read_text().endswith("# mine")


def test_the_name_does_not_collide_with_the_librarys_own_labels(tmp_path):
    assert compile_model(DIGITS, tmp_path, "--shape", "1,1,8,8", "--name", "prepared")["errors"][0]["agrees"]
