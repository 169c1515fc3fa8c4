"""The limits on nodes, depth and rank in docs/limits.md: at the limit works, and one past it is refused."""

import io
import json
import struct
import subprocess
import sys

import numpy as np
import onnx
import pytest

from judges.resource_limits import run_limited

IMPORTS = 'opset_import: ["": 17, "l": 1]'
REWRITES = [["infer"], ["convert"], ["convert", "--opset", "18"], ["convert", "--opset", "11"], ["simplify"]]
RUNS = [["run", "--reference"], ["run", "--threads", "1"]]
COMMANDS = [["check"], ["inspect"], *REWRITES, *RUNS]


def write(folder, contents, name="model"):
    (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return folder / name


def apply(command, path, status=0):
    output = ["-o", path.with_name("out.onnx")] if command in REWRITES else []
    return run_limited(command[0], path, *command[1:], *output, status=status)


def assert_works(path):
    for command in COMMANDS:
        apply(command, path)


def assert_refused(path, message):
    """For a model that loads, so that `check` can diagnose it and `inspect` describe it."""
    assert message in apply(["check"], path, status=1)
    assert "the model has faults" in apply(["inspect"], path)
    for command in REWRITES + RUNS:
        assert message in apply(command, path, status=2), command
    assert message in run_limited("diff", path, path, status=2)
    assert message in run_limited("convert", path, "-o", path.with_name("out-symbol.json"), status=2)


def model(nodes, bodies=(), ports="(float[2] x, bool c) => (float[2] y)"):
    functions = (f'<domain: "l", {IMPORTS}> f{n} (x, c) => (y) {{ {body} }}' for n, body in enumerate(bodies))
    return f"<ir_version: 8, {IMPORTS}> g {ports} {{ {nodes} }} {' '.join(functions)}"


def in_branches(depth, operation):
    """Nodes that give y by the operation, `depth` subgraphs down."""
    nodes = f"y{depth or ''} = {operation}"
    for level in range(depth, 0, -1):
        nodes = f"""y{level - 1 or ""} = If(c) <then_branch = t () => (float[2] y{level}) {{ {nodes} }},
            else_branch = e () => (float[2] n{level}) {{ n{level} = Abs(x) }}>"""
    return nodes


def call_chain(calls, branches_in=lambda position: 0):
    operations = [f"l.f{n + 1}(x, c)" for n in range(calls - 1)] + ["Neg(x)"]
    return model("y = l.f0(x, c)", [in_branches(branches_in(n), each) for n, each in enumerate(operations)])


def field(number, payload):
    length, size = b"", len(payload)
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + payload


def binary_model(graph):
    return b"\x08\x08" + field(7, graph) + field(8, b"\x10\x11")


def test_a_doubling_chain_of_functions_is_refused(tmp_path):
    bodies = [f"t = l.f{n + 1}(x, c) y = l.f{n + 1}(t, c)" for n in range(100)] + ["y = Neg(x)"]
    assert_refused(write(tmp_path, model("y = l.f0(x, c)", bodies)), "more nodes than the limit of 10000000")


# Each file has a fault before its nodes, which ends the loading of one that is within the limit.


def binary_of(count):
    """Half of the nodes lie in a subgraph, and one in a function."""
    inner = count // 2
    graph = field(1, field(5, field(6, field(1, b"") * inner))) + field(1, b"") * (count - inner - 2)
    function = b"\xca\x01\x02" + field(7, b"")
    return field(1, b"") + binary_model(graph) + function, "field 1 does not hold an integer"


def text_of(count):
    first = 'y = If<a = 1, b = g (float x = {1}) => () { y = F("=}") }>() # = \n'
    return f"<fault: 1> g () => () {{ {first} {'=' * (count - 2)} }}", "found 'fault'"


def json_of(count):
    first = r'{"name": "nodes", "inputs": [[0, 0]], "op": "\",", "subgraphs": [{"\u006eodes": [{}]}]}'
    return f'{{"a": fault, "nodes": [{first}{",0" * (count - 2)}]}}', "not valid JSON"


@pytest.mark.parametrize("file_of", [binary_of, text_of, json_of])
@pytest.mark.parametrize("count", [10_000_000, 10_000_001])
def test_the_nodes_of_a_file_are_counted_before_any_is_made(tmp_path, file_of, count):
    contents, fault = file_of(count)
    expected = fault if count == 10_000_000 else "more nodes than the limit of 10000000"
    assert expected in run_limited("check", write(tmp_path, contents), status=2)


def test_recursion_is_refused(tmp_path):
    bodies = [in_branches(1, "l.f1(x, c)"), "t = l.f0(x, c) y = l.f0(t, c)"]
    assert_refused(write(tmp_path, model("y = l.f0(x, c)", bodies)), "'f0' calls itself")


def test_calls_nest_128_deep(tmp_path):
    assert_works(write(tmp_path, call_chain(128)))
    assert_refused(write(tmp_path, call_chain(129)), "deeper than the limit of 128")


def test_subgraphs_nest_64_deep(tmp_path):
    assert_works(write(tmp_path, model(in_branches(64, "Neg(x)"))))
    assert_works((tmp_path / "out.onnx").rename(tmp_path / "binary.onnx"))
    text = model(in_branches(65, "Neg(x)"))
    assert "deeper than the limit of 64" in run_limited("check", write(tmp_path, text), status=2)


@pytest.mark.parametrize(("depth", "status"), [(64, 0), (65, 2), (5000, 2)])
def test_subgraphs_in_a_binary_file(tmp_path, depth, status):
    graph = b""
    for _ in range(depth):
        graph = field(1, field(4, b"Custom") + field(5, field(1, b"body") + field(6, graph)))
    printed = run_limited("inspect", write(tmp_path, binary_model(graph)), status=status)
    assert ("deeper than the limit of 64" in printed) == (status != 0)


def test_subgraphs_add_up_through_calls(tmp_path):
    assert_works(write(tmp_path, call_chain(128, lambda position: position % 2)))
    for too_deep in (call_chain(65, lambda _: 1), call_chain(128, lambda _: 64)):
        assert_refused(write(tmp_path, too_deep), "subgraphs are nested deeper than the limit of 64")


IN_A_THREAD = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import nnferry, numpy

def use(path):
    nnferry.check(path)
    nnferry.simplify(nnferry.convert(path, opset=18))
    feeds = {"x": numpy.ones(2, "f"), "c": numpy.array(True)}
    return nnferry.InferenceSession(path).run(None, feeds)[0].tolist()

threading.stack_size(1 << 20)
print(ThreadPoolExecutor().submit(use, sys.argv[1]).result())
"""


def test_the_deepest_model_fits_the_stack_of_a_python_thread(tmp_path):
    pytest.importorskip("nnferry")
    path = write(tmp_path, call_chain(128, lambda position: position % 2))
    assert subprocess.check_output([sys.executable, "-c", IN_A_THREAD, path], text=True) == "[-1.0, -1.0]\n"


def mxnet_graph(operator, **more):
    data = {"op": "null", "name": "data", "attrs": {"__shape__": "(1,)"}, "inputs": []}
    return {"nodes": [data, {"op": operator, "name": "y", "inputs": [[0, 0]], **more}], "heads": [[1, 0]]}


@pytest.mark.parametrize(("depth", "status"), [(64, 0), (65, 2)])
def test_mxnet_subgraphs_nest_64_deep(tmp_path, depth, status):
    graph = leaf = mxnet_graph("relu")
    attributes = {f"{part}_input_locs": "[0]" for part in ("cond", "then", "else")} | {"num_outputs": "1"}
    for _ in range(depth):
        graph = mxnet_graph("_cond", attrs=attributes, subgraphs=[leaf, graph, leaf])
    printed = run_limited(
        "convert", write(tmp_path, json.dumps(graph)), "-o", tmp_path / "o.onnx", status=status
    )
    assert ("deeper than the limit of 64" in printed) == (status != 0)


@pytest.mark.parametrize(("depth", "status"), [(512, 0), (513, 2), (10_000_000, 2)])
def test_json_nests_512_deep(tmp_path, depth, status):
    lists = "[" * (depth - 1) + r'"\"[{"' + "]" * (depth - 1)
    text = json.dumps(mxnet_graph("relu"))[:-1] + f', "extra": {lists}}}'
    printed = run_limited("check", write(tmp_path, text), status=status)
    assert ("deeper than the limit of 512" in printed) == (status != 0)


@pytest.mark.parametrize(("depth", "status"), [(64, 0), (65, 2)])
def test_types_nest_64_deep(tmp_path, depth, status):
    text = model("", ports=f"({'seq(' * depth}float{')' * depth} x) => ()")
    encoded = field(1, b"\x08\x01")
    for _ in range(depth):
        encoded = field(4, field(1, encoded))
    for contents in (text, binary_model(field(11, field(1, b"x") + field(2, encoded)))):
        printed = run_limited("inspect", write(tmp_path, contents), status=status)
        assert ("deeper than the limit of 64" in printed) == (status != 0)


def ones(count):
    return ",".join("1" * count)


RANKS = pytest.mark.parametrize(("rank", "status"), [(64, 0), (65, 2)])


@RANKS
@pytest.mark.parametrize(
    "graph",
    [
        "(float[ONES] x) => (float[ONES] y) { y = Neg(x) }",
        "() => (float[] y) { y = Constant<value = float[ONES] {1}>() }",
        "(float x) => (float[] y) { s = Constant<value_ints = [ONES]>() y = Reshape(x, s) }",
        "(float x) => (float[] y) { s = Constant<value_ints = [ONES]>() y = Expand(x, s) }",
    ],
    ids=["declared", "stored", "reshaped", "expanded"],
)
def test_rank_is_at_most_64(tmp_path, graph, rank, status):
    text = f"<ir_version: 8, {IMPORTS}> g {graph.replace('ONES', ones(rank))}"
    for contents in (text, onnx.parser.parse_model(text).SerializeToString()):
        printed = apply(["infer"], write(tmp_path, contents), status)
        assert ("above the limit of 64" in printed) == (status != 0)


@RANKS
@pytest.mark.parametrize("command", RUNS)
def test_rank_at_run_time(tmp_path, command, rank, status):
    path = write(tmp_path, model("y = ConstantOfShape(s)", ports="(int64[n] s) => (float[] y)"))
    np.save(tmp_path / "s.npy", np.ones(rank, np.int64))
    printed = apply([*command, "--inputs", tmp_path / "s.npy"], path, status)
    assert ("rank 65" in printed) == (status != 0)


@RANKS
def test_rank_in_npy_and_params(tmp_path, rank, status):
    npy = io.BytesIO()
    np.lib.format.write_array_header_1_0(npy, {"descr": "<f4", "fortran_order": False, "shape": (1,) * rank})
    path = write(tmp_path, model("y = Neg(x)", ports="(float[] x) => (float[] y)"))
    printed = run_limited(
        "run", path, "--inputs", write(tmp_path, npy.getvalue() + bytes(4), "x.npy"), status=status
    )
    assert ("rank 65" in printed) == (status != 0)

    record = struct.pack(f"<Iii{rank}qiiif", 0xF993FAC9, 0, rank, *[1] * rank, 1, 0, 0, 0)
    params = struct.pack("<3Q", 0x112, 0, 1) + record + struct.pack("<2Q", 1, 5) + b"arg:w"
    path = write(tmp_path, json.dumps(mxnet_graph("relu")))
    printed = run_limited("check", path, "--params", write(tmp_path, params, "w.params"), status=status)
    assert ("rank 65" in printed) == (status != 0)
