"""Seeded weights for a deep graph, scaled layer by layer. Needs mxnet 1.9.1 and numpy<1.24.

With unscaled weights, activations die out or explode, and a fault in an early layer would go unseen.
"""

import json
from collections import Counter
from typing import Any

import mxnet as mx
import numpy as np
from numpy.typing import NDArray

from judges.in_mxnet.run_checkpoint import Arrays

Json = dict[str, Any]

# Their second input is a weight that scales the output.
LAYERS = {"Convolution", "Deconvolution", "FullyConnected", "_sg_mkldnn_conv"}
DEVIATIONS_IN_RANGE = 6


def draw(name: str, shape: tuple[int, ...], dtype: str, random: np.random.Generator) -> NDArray[Any]:
    centred = random.random(shape, np.float32) * 2 - 1
    if dtype == "int8":
        return (centred * 127).astype(dtype)
    if name.endswith(("_min", "_max")):  # the range of a stored int8 weight
        return np.full(shape, -0.5 if name.endswith("_min") else 0.5, dtype)
    if "anchor" in name and shape[-1] == 4:  # valid as corners, and as centre and size
        return (centred * 32 + [32, 32, 128, 128]).astype(dtype)
    if name.endswith(("_var", "_gamma")):
        return (1 + centred / 4).astype(dtype)
    spread = (3 / float(np.prod(shape[1:]))) ** 0.5 if len(shape) > 1 else 0.1
    return (centred * spread).astype(dtype, copy=False)


def run_node(graph: Json, node: Json, operands: list[NDArray[Any]], output_count: int) -> list[NDArray[Any]]:
    arrays = {str(index): mx.nd.array(array, dtype=array.dtype) for index, array in enumerate(operands)}
    places = list(range(len(operands)))
    variables = [{"op": "null", "name": name, "inputs": []} for name in arrays]
    alone = {
        "nodes": [*variables, node | {"inputs": [[place, 0] for place in places]}],
        "arg_nodes": places,
        "heads": [[len(places), output] for output in range(output_count)],
        "attrs": graph["attrs"],
    }
    symbol = mx.sym.load_json(json.dumps(alone))
    executor = symbol.bind(mx.cpu(), arrays, grad_req="null", aux_states=arrays)
    return [output.asnumpy() for output in executor.forward(is_train=False)]


def magnitude(outputs: list[NDArray[Any]]) -> float:
    """The root mean square of a layer's output, which comes with its range if it is quantized."""
    data, *limits = outputs
    step = 1 if data.dtype.kind == "f" else float(np.abs(limits).max()) / np.iinfo(data.dtype).max
    return step * float(np.sqrt(np.square(data, dtype=np.float32).mean()))


def run_scaled(
    graph: Json, node: Json, operands: list[NDArray[Any]], output_count: int
) -> list[NDArray[Any]]:
    """Scales the layer's weight in place, until its output is about 1 or fills its calibrated range."""
    limit = node.get("attrs", {}).get("max_calib_range")
    wanted = float(limit) / DEVIATIONS_IN_RANGE if limit else 1
    outputs = run_node(graph, node, operands, output_count)
    if not operands[0].any():  # a zero input, such as an RNN's first state, gives no scale
        return outputs
    for _ in range(3):
        found = magnitude(outputs)
        if found == 0 or 2 / 3 < found / wanted < 3 / 2:
            break
        factor = wanted / found
        operands[1] *= factor
        if node["op"] != "_sg_mkldnn_conv" and 1 / 3 < factor < 3:
            return [outputs[0] * factor]  # near enough, since biases are small
        outputs = run_node(graph, node, operands, output_count)
    return outputs


def scale_layers(symbol: Any, weights: Arrays, inputs: Arrays) -> None:
    graph = json.loads(symbol.tojson())
    nodes = graph["nodes"]
    edges = [tuple(edge[:2]) for node in nodes for edge in node["inputs"]]
    uses = Counter(edges)
    output_counts = {source: output + 1 for source, output in sorted(edges)}

    # MXNet infers the shape of `_zeros` from its consumers, so that needs the whole graph.
    zeros = [index for index, node in enumerate(nodes) if node["op"] == "_zeros"]
    probe = mx.sym.load_json(json.dumps(graph | {"heads": [[index, 0] for index in zeros] + graph["heads"]}))
    _, shapes, _ = probe.infer_shape(**{name: array.shape for name, array in inputs.items()})
    values = {(index, 0): np.zeros(shape, np.float32) for index, shape in zip(zeros, shapes, strict=False)}

    unscaled = set(weights)
    layers = [index for index, node in enumerate(nodes) if node["op"] in LAYERS]
    for index, node in enumerate(nodes[: max(layers, default=-1) + 1]):
        if node["op"] == "null":
            values[index, 0] = (inputs if node["name"] in inputs else weights)[node["name"]]
        elif index not in zeros:
            sources = [tuple(edge[:2]) for edge in node["inputs"]]
            weight = nodes[sources[1][0]]["name"] if node["op"] in LAYERS else ""
            run = run_scaled if weight in unscaled else run_node
            unscaled.discard(weight)
            outputs = run(graph, node, [values[source] for source in sources], output_counts.get(index, 1))
            values.update({(index, place): output for place, output in enumerate(outputs)})
            uses.subtract(sources)
            for source in {source for source in sources if uses[source] == 0}:
                del values[source]
