"""Sizes that a trace has put into the graph. The judge is the same network, exported at the other size."""

import numpy as np
import onnx
import pytest

from judges.compare import assert_close
from judges.program import nnferry
from judges.runtime import run_onnxruntime


def ints(name, *values):
    return f"{name} = Constant<value=int64[{len(values)}] {{{','.join(map(str, values))}}}>() "


def floats(name, array):
    shape, values = ",".join(map(str, array.shape)), ",".join(map(str, array.ravel()))
    return f"{name} = Constant<value=float[{shape}] {{{values}}}>() "


def draw(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


SCORES = "t = Transpose<perm=[0,2,1]>(x) s = MatMul(x, t) "

# Each takes the batch size and the length of x, float[n,length,4].
NETWORKS = {
    "reshape": lambda n, length: ints("s", n, length, 2, 2) + "y = Reshape(x, s)",
    "dense layer": lambda n, length: (
        ints("s", n * length, 4)
        + ints("back", n, length, 3)
        + floats("w", draw(4, 3))
        + "a = Reshape(x, s) b = Gemm(a, w) y = Reshape(b, back)"
    ),
    "heads behind time": lambda n, length: (
        ints("s", length, n * 2, 2)
        + ints("rows", length * n, 4)
        + ints("back", length, n, 4)
        + "t = Transpose<perm=[1,0,2]>(x) h = Reshape(t, s) a = Softmax<axis=0>(h) r = Reshape(a, rows) "
        "b = Softmax(r) c = Reshape(b, back) y = Transpose<perm=[1,0,2]>(c)"
    ),
    "group normalization": lambda n, length: (
        ints("groups", n, 2, -1)
        + ints("back", n, 4, length)
        + "t = Transpose<perm=[0,2,1]>(x) g = Reshape(t, groups) a = Softmax(g) y = Reshape(a, back)"
    ),
    "an open number of heads": lambda n, length: (
        ints("s", n, length, -1, 2)
        + ints("merged", n * length * 2, 2)
        + ints("back", n, length, 4)
        + "h = Reshape(x, s) m = Reshape(h, merged) a = Softmax(m) b = Reshape(a, back) y = Add(x, b)"
    ),
    "class token": lambda n, length: (
        floats("c", draw(1, 1, 4)) + ints("s", n, 1, 4) + "e = Expand(c, s) y = Concat<axis=1>(e, x)"
    ),
    "expanded feature": lambda n, length: (
        ints("s", n, length, 4) + "m = ReduceMax<axes=[1]>(x) e = Expand(m, s) y = Concat<axis=2>(e, x)"
    ),
    "causal mask": lambda n, length: (
        floats("m", np.triu(np.full((1, length, length), -1e4), 1)) + SCORES + "a = Add(s, m) y = Softmax(a)"
    ),
    "computed mask": lambda n, length: (
        ints("sides", length, length)
        + floats("low", np.array([-9.0]))
        + "o = ConstantOfShape<value=float[1] {1}>(sides) u = Trilu<upper=0>(o) m = Cast<to=9>(u) "
        + SCORES
        + "y = Where(m, s, low)"
    ),
    "padding mask": lambda n, length: (
        ints("sides", n, length, length)
        + SCORES
        + "p = ReduceMax<axes=[1]>(t) e = Expand(p, sides) m = Neg(e) y = Add(s, m)"
    ),
    "position embedding": lambda n, length: (
        floats("table", draw(32, 4)) + ints("k", *range(length)) + "p = Gather(table, k) y = Add(x, p)"
    ),
    "resize": lambda n, length: ints("s", n, length, 8) + 'y = Resize(x, "", "", s)',
}


def network(nodes, shape, result=None):
    rank = 4 if nodes.endswith("y = Reshape(x, s)") else 3
    graph = f"g (float[{shape}] x) => (float[{result or ','.join('?' * rank)}] y) {{ {nodes} }}"
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}')


def convert(model, folder, *options, status=0):
    onnx.save(model, folder / "traced.onnx")
    result = nnferry("convert", folder / "traced.onnx", "-o", folder / "out.onnx", *options, status=status)
    return result.stdout + result.stderr


def assert_same_as(expected_model, folder, x):
    onnx.checker.check_model(folder / "out.onnx", full_check=True)
    expected = run_onnxruntime(expected_model, {"x": x})["y"]
    assert_close(run_onnxruntime(folder / "out.onnx", {"x": x})["y"], expected)


@pytest.mark.parametrize("declared", ["1,6,4", "N,6,4", "N,L,4", "?,?,4"])
@pytest.mark.parametrize("name", NETWORKS)
def test_batch_and_length_are_freed(name, declared, tmp_path):
    result = declared.replace(",4", ",8") if name == "resize" and "?" not in declared else None
    if name == "resize" and result is None:
        declared = "?,6,4"  # only names can tell that the output should follow the input
    convert(network(NETWORKS[name](1, 6), declared, result), tmp_path, "--shape", "batch,length,4")
    assert_same_as(network(NETWORKS[name](3, 9), "3,9,4"), tmp_path, draw(3, 9, 4))


@pytest.mark.parametrize("traced", [1, 2])
def test_another_number_repairs_too(traced, tmp_path):
    report = convert(network(NETWORKS["dense layer"](traced, 6), "N,6,4"), tmp_path, "--shape", "5,6,4")
    assert f"declared free but held at {traced}" in report
    assert_same_as(network(NETWORKS["dense layer"](5, 6), "5,6,4"), tmp_path, draw(5, 6, 4))


# Each takes the batch size of x, float[n,6,4].
BATCHES = {
    "a position of each sample": lambda n: (
        ints("starts", *range(0, 6 * n, 6))
        + ints("axes", 1)
        + "m = ReduceMax<axes=[2], keepdims=0>(x) p = ArgMax<axis=1, keepdims=0>(m) f = Flatten<axis=2>(x) "
        "k = Add(p, starts) g = Gather(f, k) y = Unsqueeze(g, axes)"
    ),
    "fixed coordinates": lambda n: (
        ints("pairs", *(number for sample in range(n) for number in (sample, 3)))
        + ints("s", n, 1, 2)
        + "k = Reshape(pairs, s) g = GatherND(x, k) y = Add(x, g)"
    ),
    "initial state": lambda n: (
        floats("zeros", np.zeros((1, n, 2)))
        + floats("w", draw(1, 2, 4))
        + floats("r", draw(1, 2, 2))
        + ints("one", 1)
        + "t = Transpose<perm=[1,0,2]>(x) n = Shape<end=1>(x) s = Concat<axis=0>(one, n, one) "
        'h = Expand(zeros, s) all, last = RNN<hidden_size=2>(t, w, r, "", "", h) '
        "y = Transpose<perm=[1,0,2]>(last)"
    ),
    "sampling grid": lambda n: (
        floats("grid", np.tile(draw(1, 2, 2, 2), (n, 1, 1, 1)))
        + ints("axes", 1)
        + "u = Unsqueeze(x, axes) g = GridSample(u, grid) y = Squeeze(g, axes)"
    ),
}


@pytest.mark.parametrize(("traced", "declared"), [(1, "N"), (2, "N"), (2, 2)])
@pytest.mark.parametrize("name", BATCHES)
def test_constants_for_each_traced_sample(name, traced, declared, tmp_path):
    convert(network(BATCHES[name](traced), f"{declared},6,4"), tmp_path, "--shape", "batch,6,4")
    assert_same_as(network(BATCHES[name](3), "3,6,4"), tmp_path, draw(3, 6, 4))


def test_a_picture_that_is_not_square(tmp_path):
    def shuffle(n, height, width, shape):
        nodes = ints("s", n, 2, 2, height, width) + ints("back", n, 4, height, width)
        nodes += "a = Reshape(x, s) t = Transpose<perm=[0,2,1,3,4]>(a) y = Reshape(t, back)"
        return network(nodes, shape, shape)

    convert(shuffle(1, 2, 8, "N,4,H,W"), tmp_path, "--shape", "N,4,H,W")
    assert_same_as(shuffle(3, 5, 7, "3,4,5,7"), tmp_path, draw(3, 4, 5, 7))


@pytest.mark.parametrize("declared", ["N,24", "1,24"])
def test_a_flattening_that_would_join_the_samples(declared, tmp_path):
    model = network(ints("s", 1, -1) + "a = Reshape(x, s) y = Relu(a)", "N,6,4", declared)
    convert(model, tmp_path, "--shape", "N,6,4")
    x = draw(3, 6, 4)
    assert_close(run_onnxruntime(tmp_path / "out.onnx", {"x": x})["y"], np.maximum(x, 0).reshape(3, 24))


@pytest.mark.parametrize("options", [[], ["--opset", 13], ["--float16"], ["--simplify"]])
def test_without_a_shape_a_note_names_the_node_and_the_option(options, tmp_path):
    report = convert(network(NETWORKS["reshape"](1, 6), "N,6,4"), tmp_path, *options)
    (note,) = (line for line in report.splitlines() if "declared free" in line)
    assert "'y' (Reshape-" in note
    assert "--shape x=N,6,4" in note


def test_what_cannot_be_repaired_is_refused(tmp_path):
    model = network(floats("p", draw(6, 4)) + "y = Add(x, p)", "N,L,4")
    assert "holds it at 6" in convert(model, tmp_path, "--shape", "batch,length,4", status=3)
    assert "declared free" not in convert(model, tmp_path, "--shape", "batch,6,4")


FAR = 2**63 - 1
TRULY_FREE = {
    "open target": ints("s", 0, -1, 2) + "a = Reshape(x, s) y = Relu(a)",
    "last position": ints("s", -1) + ints("e", FAR) + ints("a", 1) + "z = Slice(x, s, e, a) y = Add(x, z)",
    "limited positions": floats("table", draw(8, 4))
    + ints("s", 0)
    + "e = Shape<start=1, end=2>(x) p = Slice(table, s, e) y = Add(x, p)",
    "even lengths": "t = Transpose<perm=[0,2,1]>(x) p = MaxPool<kernel_shape=[2], strides=[2]>(t) "
    + floats("f", np.array([1, 1, 2]))
    + 'u = Resize(p, "", f) y = Concat<axis=1>(t, u)',
    "a mean of the batch": "m = ReduceMean<axes=[0]>(x) y = Sub(x, m)",
}


@pytest.mark.parametrize("name", TRULY_FREE)
def test_a_size_that_is_free_is_left_alone(name, tmp_path):
    model = network(TRULY_FREE[name], "N,L,4")
    assert "declared free" not in convert(model, tmp_path, "--shape", "batch,length,4")
    assert len(onnx.load(tmp_path / "out.onnx").graph.node) == len(model.graph.node)


@pytest.mark.parametrize("declared", ["1,2,13,13", "N,2,H,W"])
@pytest.mark.parametrize("is_inner", [False, True])
def test_a_resize_to_the_size_of_another_value_follows_it(is_inner, declared, tmp_path):
    def pyramid(height, width, shape):
        nodes = ints("s", 1, 2, height, width) + "p = MaxPool<kernel_shape=[1,1], strides=[4,4]>(x) "
        resize = 'Resize<mode="linear">(p, "", "", s)'
        return network(nodes + (f"r = {resize} y = Add(r, x)" if is_inner else f"y = {resize}"), shape, shape)

    convert(pyramid(13, 13, declared), tmp_path, "--shape", "1,2,H,W")
    assert_same_as(pyramid(17, 21, "1,2,17,21"), tmp_path, draw(1, 2, 17, 21))
