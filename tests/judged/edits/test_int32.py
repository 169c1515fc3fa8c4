"""`--int32`, judged by onnx's shape inference and ONNX Runtime."""

import numpy as np
import onnx
import pytest

from judges.edited import edit, parse, refusal
from judges.runtime import run_onnxruntime

FEEDS = {"x": np.arange(12, dtype=np.float32).reshape(4, 3) % 5, "i": np.array([3, 0, 2, 1])}
END = 2**63 - 1

# The outputs, the constants, the nodes, and the operators that may still read int64.
CASES = {
    "indices": ("float[4,3] y", "int64 one = {1}", "j = Mul(i, one) y = Gather(x, j)", set()),
    "an output that only int64 can give": ("int64[4,1] y", "", "y = ArgMax<axis=1>(x)", {"Cast"}),
    "a shape": (
        "float[?,?] y",
        "int64[1] last = {1}, int64[1] rest = {-1}",
        "s = Shape(x) n = Gather(s, last) t = Concat<axis=0>(n, rest) y = Reshape(x, t)",
        {"Cast", "Reshape"},
    ),
    "a constant that both kinds read": (
        "int64[1,4] y",
        "int64[1] zero = {0}",
        "j = Max(i, zero) y = Unsqueeze(j, zero)",
        {"Unsqueeze"},
    ),
    "the end of a slice": (
        "float[?,3] y",
        f"int64[1] from = {{1}}, int64[1] end = {{{END}}}",
        "y = Slice(x, from, end)",
        set(),
    ),
    "the end of a reversed slice, computed": (
        "float[?,3] y",
        f"int64[1] back = {{-1}}, int64[1] zero = {{0}}, int64 far = {{-{END}}}",
        "c = Cast<to=7>(far) end = Unsqueeze(c, zero) y = Slice(x, back, end, zero, back)",
        {"Unsqueeze"},
    ),
    "constant nodes": (
        "int64[4] y",
        "",
        "s = Constant<value_ints=[4]>() k = Constant<value_int=5>() "
        "f = ConstantOfShape<value=int64[1] {2}>(s) m = Mul(i, k) y = Add(m, f)",
        {"ConstantOfShape"},
    ),
    "a cast from floats": ("int64[4,3] y", "", "c = Cast<to=7>(x) y = Neg(c)", set()),
    "an output that needs both types": (
        "int64[2] y, float[?,?] z",
        "",
        "y = Shape(x) z = Reshape(x, y)",
        {"Cast", "Reshape"},
    ),
    "a loop": (
        "int64[4] y, int64[?,4] z",
        "int64 n = {3}, bool go = {1}",
        "y, z = Loop(n, go, i) <body = b (int64 t, bool c, int64[4] s) => (bool d, int64[4] r, int64[4] u) "
        "{ d = Identity(c) r = Add(s, i) u = Mul(t, s) }>",
        {"Loop"},
    ),
    "branches": (
        "int64[4] y",
        "float zero = {0}",
        "m = ReduceMean<keepdims=0>(x) c = Greater(m, zero) y = If(c) <"
        "then_branch = t () => (int64[4] a) { a = Neg(i) }, "
        "else_branch = e () => (int64[4] b) { b = Add(i, i) }>",
        set(),
    ),
    "a sequence": (
        "int64[8] y",
        "",
        "s = SequenceConstruct(i, i) y = ConcatFromSequence<axis=0>(s)",
        {"Cast", "SequenceConstruct"},
    ),
}


def model_of(outputs, constants, nodes):
    weights = f"<{constants}>" if constants else ""
    return parse(f"(float[4,3] x, int64[4] i) => ({outputs}) {weights} {{ {nodes} }}")


def readers_of_int64(model):
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    typed = (*graph.input, *graph.output, *graph.value_info)
    wide = {info.name for info in typed if info.type.tensor_type.elem_type == onnx.TensorProto.INT64}
    wide |= {weight.name for weight in graph.initializer if weight.data_type == onnx.TensorProto.INT64}
    return {node.op_type for node in graph.node if wide & set(node.input)}


@pytest.mark.parametrize(("outputs", "constants", "nodes", "readers"), CASES.values(), ids=CASES)
def test_int64_stays_only_where_onnx_needs_it(outputs, constants, nodes, readers, tmp_path):
    model = model_of(outputs, constants, nodes)
    result = edit(model, tmp_path, "--int32")
    assert readers_of_int64(result.model) == readers
    found = result.run(FEEDS | {"i": FEEDS["i"].astype(np.int32)})
    for name, expected in run_onnxruntime(model, FEEDS).items():
        narrow = expected.astype(np.int32) if expected.dtype == np.int64 else expected
        np.testing.assert_array_equal(found[name], narrow, strict=True)
    assert any("'i' is now int32[4]" in note for note in result.findings("interface-changed"))


def test_a_constant_out_of_range(tmp_path):
    model = model_of("int64[4] y", "int64 big = {4294967296}", "y = Mod(i, big)")
    message = refusal(model, tmp_path, "--int32", "--no-verify", status=3)
    assert "'big' holds 4294967296, which int32 cannot" in message
    assert "--dtype" in message


def test_a_limit_that_is_also_computed_with(tmp_path):
    constants = f"int64[1] from = {{1}}, int64[1] end = {{{END}}}"
    model = model_of("float[?,3] y, int64[4] z", constants, "y = Slice(x, from, end) z = Mod(end, i)")
    assert "'end' holds" in refusal(model, tmp_path, "--int32", status=3)


def test_an_overflow_that_the_output_hides(tmp_path):
    model = model_of(
        "int64[4] y", "int64 k = {65536}", "m = Mul(i, k) h = Mul(m, k) s = Add(h, i) y = Mod(s, k)"
    )
    np.savez(tmp_path / "x.npz", **FEEDS)
    for samples in ((), ("--inputs", tmp_path / "x.npz")):
        assert "'h' holds" in refusal(model, tmp_path, "--int32", *samples, status=3)


def test_a_given_input_out_of_range(tmp_path):
    np.savez(tmp_path / "x.npz", **FEEDS | {"i": np.full(4, 2**31)})
    model = model_of("float[4] y", "", "y = Cast<to=1>(i)")
    assert "input 'i': it holds 2147483648" in refusal(
        model, tmp_path, "--int32", "--inputs", tmp_path / "x.npz"
    )


def test_a_hash_is_verified_only_on_real_inputs(tmp_path):
    model = parse("""(int64[8] x) => (int64[8] y) <int64 prime = {1000003}, int64 buckets = {97}>
                     { h = Mul(x, prime) y = Mod(h, buckets) }""")
    assert edit(model, tmp_path, "--int32", verdict="not verified").findings("no-real-inputs")
    np.savez(tmp_path / "x.npz", x=np.arange(8))
    edit(model, tmp_path, "--int32", "--inputs", tmp_path / "x.npz")
    np.savez(tmp_path / "x.npz", x=np.arange(8) * 1000)
    assert "int32 cannot" in refusal(model, tmp_path, "--int32", "--inputs", tmp_path / "x.npz", status=3)
