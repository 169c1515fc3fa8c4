"""Graphs of any size for bench/scaling.py. Each function gives the text of a model of about `count` nodes."""

import json
from collections.abc import Callable, Iterable

OPSET = 13
TENSOR = "float[1,4]"
HEADER = f'<ir_version: 8, opset_import: ["" : {OPSET}, "local" : 1]>\n'
FLAGGED = f"{TENSOR} x0, bool flag"


def graph(inputs: str, outputs: Iterable[str], nodes: Iterable[str], weights: Iterable[str] = ()) -> str:
    results = ", ".join(f"{TENSOR} {name}" for name in outputs)
    return f"{HEADER}g ({inputs}) => ({results}) <{', '.join(weights)}> {{\n" + "\n".join(nodes) + "\n}\n"


def weight(name: str, seed: int) -> str:
    return f"{TENSOR} {name} = {{1, 0.5, 0.25, {1 + seed * 1e-6:.6f}}}"


def chain(count: int) -> str:
    """Every fourth operator changes between the opsets."""
    operators = ["Tanh", "Neg", "Softmax", "Relu"]
    nodes = (f"x{n + 1} = {operators[n % 4]}(x{n})" for n in range(count))
    return graph(f"{TENSOR} x0", [f"x{count}"], nodes)


def fan(count: int) -> str:
    """One value that all nodes use, and one node that uses them all."""
    nodes = [f"y{n} = LeakyRelu<alpha = {n * 1e-6:.6f}>(x)" for n in range(count)]
    return graph(f"{TENSOR} x", ["z"], [*nodes, f"z = Max({', '.join(f'y{n}' for n in range(count))})"])


def ports(count: int) -> str:
    """An input, an initializer and an output for every four nodes."""
    lanes = range(count // 4)
    nodes = (
        f"a{n} = Mul(x{n}, w{n}) b{n} = Tanh(a{n}) c{n} = Neg(b{n}) y{n} = Identity(c{n})" for n in lanes
    )
    inputs = ", ".join(f"{TENSOR} x{n}" for n in lanes)
    return graph(inputs, (f"y{n}" for n in lanes), nodes, (weight(f"w{n}", n) for n in lanes))


def foldable(count: int) -> str:
    """Constants to fold, layers to fuse, repeats to merge, and nodes that do nothing or that nothing uses."""
    blocks = count // 10
    nodes = (
        f"k{n} = Neg(w{n}) p{n} = MatMul(x{n}, matrix) q{n} = Add(p{n}, k{n}) unused{n} = Exp(q{n}) "
        f"t{n} = Transpose(q{n}) u{n} = Transpose(t{n}) a{n} = Tanh(u{n}) b{n} = Tanh(u{n}) "
        f"c{n} = Mul(a{n}, b{n}) x{n + 1} = Identity(c{n})"
        for n in range(blocks)
    )
    matrix = f"float[4,4] matrix = {{{', '.join(['0.1'] * 16)}}}"
    weights = [matrix, *(weight(f"w{n}", n) for n in range(blocks))]
    return graph(f"{TENSOR} x0", [f"x{blocks}"], nodes, weights)


def branch(result: str, then_nodes: str, then_result: str, source: str) -> str:
    return (
        f"{result} = If(flag) <then_branch = yes () => ({TENSOR} {then_result}) {{ {then_nodes} }}, "
        f"else_branch = no () => ({TENSOR} {result}_no) {{ {result}_no = Neg({source}) }}>"
    )


def branches(count: int) -> str:
    """Many small subgraphs that use outer values."""
    blocks = count // 5
    nodes = (
        branch(f"x{n + 1}", f"a{n} = Tanh(x{n}) b{n} = Add(a{n}, x0) c{n} = Softmax(b{n})", f"c{n}", f"x{n}")
        for n in range(blocks)
    )
    return graph(FLAGGED, [f"x{blocks}"], nodes)


def nested_branches(count: int, depth: int) -> str:
    """A chain inside `depth` branches."""
    nodes = "\n".join(f"x{n + 1} = {'Softmax' if n % 2 else 'Tanh'}(x{n})" for n in range(count))
    result = f"x{count}"
    for level in range(depth):
        nodes, result = branch(f"y{level}", nodes, result, "x0"), f"y{level}"
    return graph(FLAGGED, [result], [nodes])


def nested_loops(count: int, depth: int) -> str:
    """A chain inside `depth` loops of one iteration."""
    nodes = "\n".join(f"x{n + 1} = {'Softmax' if n % 2 else 'Tanh'}(x{n})" for n in range(count))
    result, state = f"x{count}", "x0"
    for level in range(depth):
        body = f"(int64 i{level}, bool go{level}, {TENSOR} {state}) => (bool on{level}, {TENSOR} {result})"
        result, state = f"y{level}", f"state{level}"
        nodes = f"on{level} = Identity(go{level}) {nodes}"
        nodes = f"{result} = Loop(once, always, {state}) <body = body {body} {{ {nodes} }}>"
    return graph(f"{TENSOR} {state}", [result], [nodes], ["int64 once = {1}", "bool always = {1}"])


def functions(count: int) -> str:
    """A function of five nodes for every two calls."""
    calls = count // 5
    nodes = (f"x{n + 1} = local.f{n // 2}(x{n})" for n in range(calls))
    body = "a = Tanh(x) b = Neg(a) c = Softmax(b) d = Add(c, x) y = Tanh(d)"
    header = f'<domain: "local", opset_import: ["" : {OPSET}]>'
    definitions = (f"{header} f{n} (x) => (y) {{ {body} }}\n" for n in range((calls + 1) // 2))
    return graph(f"{TENSOR} x0", [f"x{calls}"], nodes) + "".join(definitions)


def symbol(nodes: list[tuple[str, list[int]]]) -> str:
    """An MXNet graph of operators and the positions of their inputs. The input comes first."""
    entries: list[object] = [{"op": "null", "name": "data", "attrs": {"__shape__": "(1, 4)"}, "inputs": []}]
    for n, (operator, sources) in enumerate(nodes):
        attributes = {"num_args": str(len(sources))} if operator == "add_n" else {}
        inputs = [[source, 0, 0] for source in sources]
        entries.append({"op": operator, "name": f"n{n}", "attrs": attributes, "inputs": inputs})
    return json.dumps({"nodes": entries, "heads": [[len(nodes), 0, 0]]})


def mxnet_chain(count: int) -> str:
    return symbol([("tanh" if n % 2 else "negative", [n]) for n in range(count)])


def mxnet_fan(count: int) -> str:
    return symbol([*[("tanh", [0])] * count, ("add_n", list(range(1, count + 1)))])


SHAPES: dict[str, Callable[[int], str]] = {
    shape.__name__: shape
    for shape in (chain, fan, ports, foldable, branches, functions, mxnet_chain, mxnet_fan)
}
NESTINGS: dict[str, Callable[[int, int], str]] = {
    shape.__name__: shape for shape in (nested_branches, nested_loops)
}
