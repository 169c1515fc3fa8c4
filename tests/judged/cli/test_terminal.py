"""Output as terminals, pipes and other programs get it."""

import json
import os
import pty
import signal
import subprocess
import termios
import unicodedata

import onnx
import pytest
from onnx import helper

from judges.paths import PROGRAM
from judges.program import nnferry, read_until_closed


def on_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    with subprocess.Popen([PROGRAM, *arguments], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        return read_until_closed(ours)


def write_model(folder, names):
    """Each name is an input, a node and a free size, and with "!" an output."""
    nodes = [helper.make_node("Relu", [name], [name + "!"], name) for name in names]
    inputs, outputs = (
        [helper.make_tensor_value_info(name + mark, onnx.TensorProto.FLOAT, [name]) for name in names]
        for mark in ["", "!"]
    )
    graph = helper.make_graph(nodes, "g", inputs, outputs)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    (folder / "model.onnx").write_bytes(model.SerializeToString().replace(b"BAD", b"\xff\xc3("))
    return folder / "model.onnx"


def columns_of_types(text):
    def width(letter):
        return 0 if unicodedata.combining(letter) else 2 if unicodedata.east_asian_width(letter) == "W" else 1

    inputs = text.replace("\r", "").split("inputs\n")[1].split("\n\n")[0]
    return [sum(map(width, line.split("float[")[0])) for line in inputs.splitlines() if "float[" in line]


@pytest.mark.parametrize(
    ("environment", "is_coloured"),
    [
        ({"TERM": "xterm"}, True),
        ({"NO_COLOR": ""}, True),
        ({"NO_COLOR": "0"}, False),
        ({"TERM": "dumb"}, False),
    ],
)
def test_colour_obeys_the_environment(tmp_path, environment, is_coloured):
    model = write_model(tmp_path, ["x"])
    for call in [["diff", model, model], ["launch"]]:
        assert ("\x1b[" in on_terminal(*call, **environment)) == is_coloured
        piped = nnferry(*call, status=None, env=environment)
        assert "\x1b" not in piped.stdout + piped.stderr


def test_tables_align_wide_and_combining_characters(tmp_path):
    model = write_model(tmp_path, ["plain", "入力画像", "e\u0301e\u0301", "größe"])
    assert columns_of_types(nnferry("inspect", model).stdout) == [12] * 4


def test_a_long_name_widens_a_table_only_in_a_pipe(tmp_path):
    model = write_model(tmp_path, ["x", "long" * 15])
    assert columns_of_types(nnferry("inspect", model).stdout) == [64, 64]
    assert columns_of_types(on_terminal("inspect", model)) == [5, 5]


@pytest.mark.parametrize(
    "call",
    [
        "convert -o o.onnx",
        "simplify -o o.onnx",
        "infer -o o.onnx",
        "extract -o o.onnx --to x!",
        "diff model.onnx",
        "run",
        "bench --runs 1 --profile",
        "inspect",
        "check",
    ],
)
def test_any_name_gives_valid_json_and_plain_text(tmp_path, call):
    command, *options = call.split()
    model = write_model(tmp_path, ["x", 'a"\\\n\x1b[2J', "BAD", "层\u202e"])
    assert json.loads(nnferry(command, model, *options, "--json", cwd=tmp_path).stdout)
    text = nnferry(command, model, *options, cwd=tmp_path)
    assert not {"\x1b", "\u202e"} & set(text.stdout + text.stderr)


@pytest.mark.parametrize("handling", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_closed_pipe_is_quiet(handling):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [PROGRAM, "ops"],
        stdout=writer,
        stderr=subprocess.PIPE,
        check=False,
        preexec_fn=lambda: signal.signal(signal.SIGPIPE, handling),
    )
    os.close(writer)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")


def test_a_terminal_gets_whole_words_and_a_pipe_whole_lines():
    (line,) = nnferry("launch", status=2).stderr.splitlines()
    parts = on_terminal("launch", NO_COLOR="1").splitlines()
    assert max(map(len, parts)) <= 80 < len(line)
    assert " ".join(part.strip() for part in parts) == line
