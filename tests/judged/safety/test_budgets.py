"""Small files that demand unbounded work or memory. Every command ends, and says what it skipped."""

import functools
import resource

import pytest

from judges.program import nnferry
from judges.resource_limits import run_limited

HEAD = '<ir_version: 9, opset_import: ["": 19]> g (float[1] x) => (float[1] y)'
# Each iteration passes a million elements through many nodes, so a few use up the budget.
CHAIN = " ".join(f"f{step + 1} = Reshape(f{step}, s)" for step in range(100))
LOOP = """<int64 n = {{9000000000000000000}}, float[1] one = {{1}}, int64[1] s = {{1000000}}> {{
  z = Loop({exports}, "", {start}) <body = b (int64 i, bool c, float[1] a) => (bool d, float[1] e) {{
    d = Identity(c) f0 = Expand(i, s) {chain} e = Neg(a) }}>
  y = Add(x, z) }}"""
ENDLESS = {
    "endless": LOOP.format(exports='""', start="x", chain=CHAIN),
    "constant": LOOP.format(exports="n", start="one", chain=CHAIN),
    "samples": """<float[1,1,1,1] a = {1}, float[1,4] r = {0,0,1,1}, int64[1] n = {0}> {
      p = RoiAlign<sampling_ratio=60000>(a, r, n) q = ReduceSum<keepdims=0>(p) y = Add(x, q) }""",
}
LARGE = "<int64[1] s = {{{}}}> {{ [wide] e = Expand(x, s) c = Tan(e) y = ReduceMax(c) }}"


def written(folder, graph):
    path = folder / "model.onnxtxt"
    path.write_text(HEAD + graph)
    return path


@pytest.mark.parametrize("name", ENDLESS)
def test_no_command_hangs(tmp_path, name):
    model, output = written(tmp_path, ENDLESS[name]), tmp_path / "out.onnx"
    nnferry("check", model)
    nnferry("inspect", model)
    nnferry("infer", model, "-o", output)
    for call in (
        ["convert", "--opset", 21, "-o", output],
        ["convert", "--float16", "-o", output],
        ["simplify", "-o", output],
        ["extract", "--to", "y", "-o", output],
    ):
        report = nnferry(call[0], model, *call[1:]).stdout
        assert "budget of work" in report, call
    assert "budget of work" in nnferry("diff", model, model, status=None).stdout


def nested_loops(exports, depth, condition='""'):
    body = "a0 = Neg(v0)"
    for level in range(depth):
        ports = f"(int64 i{level}, bool c{level}, float[1] v{level}) => (bool d{level}, float[1] a{level})"
        result, start = ("y", "x") if level + 1 == depth else (f"a{level + 1}", f"v{level + 1}")
        inside = f"d{level} = Identity(c{level}) {body}"
        body = f"{result} = Loop(n, {condition}, {start}) <body = b {ports} {{ {inside} }}>"
    return f"<int64 n = {{{exports}}}, bool yes = {{1}}> {{ {body} }}"


def nested_scans(exports, depth):
    body = "a0 = Neg(v0)"
    for level in range(depth):
        ports = f"(float[1] v{level}, float[1] item{level}) => (float[1] a{level})"
        result, start = ("y", "x") if level + 1 == depth else (f"a{level + 1}", f"v{level + 1}")
        body = f"{result} = Scan({start}, items) <num_scan_inputs = 1, body = b {ports} {{ {body} }}>"
    return f"<int64[2] s = {{{exports}, 1}}> {{ items = Expand(x, s) {body} }}"


@pytest.mark.parametrize(
    "nested", [nested_loops, functools.partial(nested_loops, condition="yes"), nested_scans]
)
def test_loops_in_loops_are_written_out_only_so_far(tmp_path, nested):
    options = ["--without", "Loop,Scan", "-o", tmp_path / "out.onnx"]
    assert "verification passed" in nnferry("convert", written(tmp_path, nested(9, 3)), *options).stdout
    refusal = nnferry(
        "convert", written(tmp_path, nested(1000, 3)), *options, status=3, preexec_fn=allow_200_megabytes
    ).stderr
    assert "grows by more than 500000 nodes" in refusal


def allow_200_megabytes():
    """Too little memory to expand all the nodes, so the refusal must come first."""
    resource.setrlimit(resource.RLIMIT_DATA, (200 * 10**6, 200 * 10**6))


def test_advice_on_sizes_does_not_write_out_long_loops(tmp_path):
    model = tmp_path / "model.onnxtxt"
    model.write_text("""<ir_version: 8, opset_import: ["": 8]> g (float[b,t] x, float[s] first) => (y, all) {
      y, all = Scan("", first, x) <num_scan_inputs = 1, body = b (sum, item) => (next, seen)
        <float[1,0] c = {}> { next = Add(c, item) seen = Neg(next) }> }""")
    assert "cannot go to MXNet" in run_limited("convert", model, "-o", tmp_path / "net-symbol.json", status=3)


@pytest.mark.parametrize("executor", [[], ["--reference"]])
def test_max_memory_holds_on_both_sides(tmp_path, executor):
    model = written(tmp_path, LARGE.format(1_000_000))
    nnferry("run", model, "--max-memory", "40MB", *executor)
    refusal = nnferry("run", model, "--max-memory", "3MB", *executor, status=3).stderr
    assert "node " in refusal
    assert "of a budget of 3 MB" in refusal
    assert "--max-memory" in refusal


def test_a_free_volume_is_verified_at_small_sizes(tmp_path):
    model = tmp_path / "model.onnxtxt"
    model.write_text("""<ir_version: 9, opset_import: ["": 19]>
        g (float[n,3,d,h,w] x) => (float[n,3,d,h,w] y) { y = Relu(x) }""")
    report = nnferry(
        "convert", model, "--opset", 21, "--max-memory", "3MB", "-o", tmp_path / "out.onnx"
    ).stdout
    assert "verification passed" in report


def test_an_image_must_fit_before_it_is_decoded(tmp_path):
    """A JPEG file's header claims 10,000 by 10,000 gray pixels, and then the file ends."""
    header = bytes.fromhex("ffd8 ffc0000b08 27102710 01011100 ffda0008010100003f00")
    model = tmp_path / "model.onnxtxt"
    model.write_text(f"""<ir_version: 9, opset_import: ["": 20]> g () => (uint8[h,w,3] y)
        <uint8[{len(header)}] file = {{{", ".join(map(str, header))}}}> {{ y = ImageDecoder(file) }}""")
    assert "of a budget of 3 MB" in nnferry("run", model, "--max-memory", "3MB", status=3).stderr


def test_the_default_follows_the_address_space(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    result = nnferry("run", written(tmp_path, LARGE.format(10**9)), status=3, preexec_fn=limit)
    assert "of a budget of 900 MB" in result.stderr


def test_verification_says_that_memory_was_short(tmp_path):
    model = written(tmp_path, LARGE.format(1_000_000))
    call = ["convert", model, "--opset", 21, "-o", tmp_path / "out.onnx"]
    assert "--max-memory" in nnferry(*call, "--max-memory", "3MB").stdout
    assert "not verified" not in nnferry(*call).stdout
