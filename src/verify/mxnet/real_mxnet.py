"""Runs a checkpoint in MXNet for real_mxnet.cpp. It is built into the program, and must run on Python 3.6.

MXNet reads the user's own files. The graph is changed in only two ways: nodes that inference does not need
are cut off, and operator names that this MXNet does not know are replaced.
"""

import ctypes
import io
import json
import os
from typing import Any, Dict, List

# MXNet's MKL-DNN kernels and fusions compute some graphs wrongly. Its plain engine reports errors at once.
os.environ.update(MXNET_MKLDNN_ENABLED="0", MXNET_ONEDNN_ENABLED="0", MXNET_SUBGRAPH_BACKEND="NONE")
os.environ.update(MXNET_USE_MKLDNN_RNN="0", MXNET_USE_ONEDNN_RNN="0", MXNET_ENGINE_TYPE="NaiveEngine")

import mxnet as mx  # noqa: E402
import numpy as np  # noqa: E402

Json = Dict[str, Any]
Arrays = Dict[str, Any]

VERSION: str = mx.__version__  # fails at once for another module of that name
LABEL = "nnferry label "  # and a number
NUMPY_SHAPED_RECORD = bytes.fromhex("cafa93f9")

graph: Json = {}
weights: Arrays = {}
results: List[Any] = []  # of the last run


def version() -> List[bytes]:
    return [VERSION.encode()]


def as_ndarray(array: Any) -> Any:
    return mx.nd.array(array, dtype=array.dtype)


def use_numpy_shapes(is_used: bool) -> None:
    if hasattr(mx, "npx"):
        mx.npx.reset_np()  # MXNet 2 starts with NumPy's arrays, which allow no other shapes
    if hasattr(mx, "set_np_shape"):  # from MXNet 1.5 on
        mx.set_np_shape(is_used)


def read_zip(contents: bytes) -> Arrays:
    """MXNet 2's format, which MXNet 1 does not read. A sparse array is a folder of its parts."""
    members = np.load(io.BytesIO(contents))
    arrays = {}
    for name in members:
        folder, _, part = name.rpartition("/")
        if folder + "/format" not in members:
            arrays[name] = as_ndarray(members[name])
        elif part == "data":
            keys = [folder + key for key in ("/data", "/indices", "/indptr") if folder + key in members]
            make = mx.nd.sparse.csr_matrix if len(keys) == 3 else mx.nd.sparse.row_sparse_array
            parts = tuple(members[key] for key in keys)
            arrays[folder] = make(
                parts, shape=tuple(members[folder + "/shape"].tolist()), dtype=parts[0].dtype
            )
    return arrays


def read_weights(contents: bytes) -> Arrays:
    is_zip = contents.startswith(b"PK")
    # MXNet reads an array only under the kind of shapes with which it was saved.
    use_numpy_shapes(is_zip or contents[24:28] == NUMPY_SHAPED_RECORD)
    if is_zip:
        return read_zip(contents)
    if not contents or contents.startswith(b"\x93NUMPY"):  # a lone array has no name
        return {}
    arrays = mx.nd.load_frombuffer(contents)
    return arrays if isinstance(arrays, dict) else {}


def variable(name: str) -> Json:
    return {"op": "null", "name": name, "inputs": []}


def keep_live_nodes(live: Dict[int, str]) -> None:
    """Loss heads get labels of their own, whose shapes MXNet can infer. Nodes keep their positions."""
    nodes = graph["nodes"]
    for position, node in enumerate(list(nodes)):
        if position not in live:
            nodes[position] = variable(node["name"])
            continue
        for edge in node["inputs"]:
            if edge[0] not in live:
                edge[:2] = len(nodes), 0
                nodes.append(variable(LABEL + str(len(nodes))))
    graph.pop("node_row_ptr", None)


def rename_unknown_operators(live: Dict[int, str]) -> None:
    """For graphs that are older or newer than this MXNet."""
    for position, standard_name in live.items():
        node = graph["nodes"][position]
        if node["op"] != standard_name and not is_operator(node["op"]):
            node["op"] = standard_name
        if node.get("param", {}).get("scalar_on_left") == "False":
            del node["param"]["scalar_on_left"]


def is_operator(name: str) -> bool:
    handle = mx.base.OpHandle()
    return bool(mx.base._LIB.NNGetOpHandle(name.encode(), ctypes.byref(handle)) == 0)


def load(symbol_file: bytes, weights_file: bytes, live_nodes: bytes) -> List[bytes]:
    """`live_nodes` has the position and the operator's standard name for each node that inference needs."""
    graph.clear()
    weights.clear()
    graph.update(json.loads(symbol_file.decode("utf-8-sig")))
    live = dict(json.loads(live_nodes.decode()))
    keep_live_nodes(live)
    rename_unknown_operators(live)
    if any(op.startswith(("_sg_", "_contrib_quantized_")) for op in live.values()):
        os.environ.update(MXNET_MKLDNN_ENABLED="1", MXNET_ONEDNN_ENABLED="1")  # these have no other kernels

    for name, array in read_weights(weights_file).items():
        weights[name] = array if array.stype == "default" else array.tostype("default")
    is_marked = graph.get("attrs", {}).get("is_np_shape") == ["int", 1]
    use_numpy_shapes(is_marked or any(op.startswith("_np") for op in live.values()))
    return []


def known_values(symbol: Any, inputs: Arrays) -> Arrays:
    """The values of all variables but the labels."""
    values = {}
    for role, names in (("arg:", symbol.list_arguments()), ("aux:", symbol.list_auxiliary_states())):
        for name in names:
            stored = [key for key in (role + name, name, "arg:" + name, "aux:" + name) if key in weights]
            if name in inputs:
                values[name] = inputs[name]
            elif stored:
                values[name] = weights[stored[0]]
            elif not name.startswith(LABEL):
                raise ValueError(f"it needs a value for {name!r}, which is neither an input nor a weight")
    return values


def zero_labels(symbol: Any, values: Arrays) -> Arrays:
    names = symbol.list_arguments() + symbol.list_auxiliary_states()
    if set(names) <= set(values):
        return {}
    shapes, _, state_shapes = symbol.infer_shape_partial(**{name: x.shape for name, x in values.items()})
    types, _, state_types = symbol.infer_type(**{name: x.dtype for name, x in values.items()})
    dtypes = types + state_types if types else ["float32"] * len(names)
    return {
        name: mx.nd.zeros(shape, dtype=dtype)
        for name, shape, dtype in zip(names, shapes + state_shapes, dtypes)
        if name not in values
    }


def run(heads: bytes, *names_and_arrays: bytes) -> List[bytes]:
    """Computes the outputs that `heads` lists as [node, output], for `result` to fetch."""
    results.clear()
    inputs = {
        name.decode(): as_ndarray(np.load(io.BytesIO(contents)))
        for name, contents in zip(names_and_arrays[::2], names_and_arrays[1::2])
    }
    edges = [[node, output, 0] for node, output in json.loads(heads.decode())]
    parse = mx.sym.load_json if hasattr(mx.sym, "load_json") else mx.sym.fromjson  # MXNet 2's name
    symbol = parse(json.dumps(dict(graph, heads=edges), ensure_ascii=False))  # it knows few of JSON's escapes
    values = known_values(symbol, inputs)
    values.update(zero_labels(symbol, values))
    arguments = [values[name] for name in symbol.list_arguments()]
    states = [values[name] for name in symbol.list_auxiliary_states()]
    bind = symbol.bind if hasattr(symbol, "bind") else symbol._bind  # MXNet 2 hides it
    results.extend(bind(mx.cpu(), arguments, aux_states=states, grad_req="null").forward(is_train=False))
    mx.nd.waitall()
    return []


def result(position: bytes) -> List[bytes]:
    contents = io.BytesIO()
    np.save(contents, results[int(position)].asnumpy())
    return [contents.getvalue()]
