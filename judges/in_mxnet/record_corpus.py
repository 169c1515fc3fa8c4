"""MXNet's side of judges/mxnet/corpus.py. Needs mxnet 1.9.1 and numpy<1.24.

    python -m judges.in_mxnet.record_corpus describe|run|export FOLDER...

Each FOLDER holds job.json, inputs.npz and runnable.json, which is the graph as MXNet 1.9 accepts it.
`describe` writes variables.json, `run` writes outputs.npz, and `export` writes mx2onnx.onnx. What goes wrong
is written to ACTION.log.
"""

import json
import multiprocessing
import os
import sys
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np

from judges.in_mxnet.run_checkpoint import Arrays, bind, fill, save_arrays
from judges.in_mxnet.scaled_weights import draw, scale_layers

SAMPLER_RUNS = 200
V3_RECORD = bytes.fromhex("cafa93f9")  # starts an array that was saved with NumPy's shapes


def load_job(folder: Path) -> tuple[dict[str, Any], Any, Arrays]:
    job = json.loads((folder / "job.json").read_text())
    os.environ["MXNET_MKLDNN_ENABLED"] = str(int(job["mkldnn"]))
    mx.set_np_shape(job["numpy_shapes"])
    symbol, inputs = mx.sym.load(str(folder / "runnable.json")), np.load(folder / "inputs.npz")
    return job, symbol, {name: inputs[name] for name in set(inputs) & set(symbol.list_inputs())}


def load_weights(path: str) -> Arrays:
    with open(path, "rb") as file:
        has_numpy_shapes = file.read(28).endswith(V3_RECORD)
    with mx.np_shape(has_numpy_shapes):
        return {name.split(":")[-1]: array.asnumpy() for name, array in mx.nd.load(path).items()}


def other_variables(symbol: Any, inputs: Arrays) -> dict[str, tuple[tuple[int, ...], str]]:
    shapes, _, aux_shapes = symbol.infer_shape(**{name: array.shape for name, array in inputs.items()})
    names = symbol.list_arguments() + symbol.list_auxiliary_states()
    return {
        name: (shape, "int8" if name.endswith("_quantize") else "float32")
        for name, shape in zip(names, shapes + aux_shapes, strict=True)
        if name not in inputs
    }


def describe(folder: Path) -> None:
    _, symbol, inputs = load_job(folder)
    (folder / "variables.json").write_text(json.dumps(other_variables(symbol, inputs)))


def seed(symbol: Any, inputs: Arrays, path: str) -> Arrays:
    random = np.random.default_rng(1)
    variables = other_variables(symbol, inputs)
    weights = {name: draw(name, shape, dtype, random) for name, (shape, dtype) in variables.items()}
    for name in symbol.list_auxiliary_states()[1::2]:  # variances, whatever they are called
        weights[name] = draw("_var", *variables[name], random)
    scale_layers(symbol, weights, inputs)
    weights = {name: array for name, array in weights.items() if not name.endswith("label")}
    roles = dict.fromkeys(symbol.list_auxiliary_states(), "aux")
    named = {f"{roles.get(name, 'arg')}:{name}": array for name, array in weights.items()}
    mx.nd.save(path, {name: mx.nd.array(array, dtype=array.dtype) for name, array in named.items()})
    return weights


def run(folder: Path) -> None:
    """Each saved output has the runs on its first axis."""
    job, symbol, inputs = load_job(folder)
    weights = load_weights(job["params"]) if job["trained"] else seed(symbol, inputs, job["params"])
    integers = {name: array for name, array in weights.items() if array.dtype == np.int8}
    executor = bind(symbol, inputs | integers)
    fill(executor, weights | inputs)

    feeds = [inputs] * (SAMPLER_RUNS if job["kind"] == "sampler" else 1)
    if job["kind"] == "int8":
        # Inputs that differ by less than one step show how far rounding alone moves the outputs.
        feeds.append({name: np.where(x == x.round(), x, x * 1.002) for name, x in inputs.items()})
    mx.random.seed(1)
    runs = [[output.asnumpy() for output in executor.forward(is_train=False, **feed)] for feed in feeds]
    stacks = {str(place): np.stack(outputs) for place, outputs in enumerate(zip(*runs, strict=True))}
    save_arrays(folder / "outputs.npz", stacks)


def adjust_mx2onnx() -> None:
    import onnx

    # It writes the newest opset of the installed package, and was made for 13.
    onnx.defs.onnx_opset_version = lambda: 13
    onnx.checker.DEFAULT_CONTEXT.opset_imports = {"": 13}
    translations = mx.onnx.mx2onnx._export_onnx.MXNetGraph.registry_[12]
    translate_variable = translations["null"]

    def store_as_bytes(node: dict[str, Any], **context: Any) -> Any:
        """Stores weights as raw data. mx2onnx makes Python lists of them, which takes minutes."""
        if context["is_input"]:
            return translate_variable(node, **context)
        array = context["weights"][node["name"]]
        tensor = onnx.numpy_helper.from_array(array, node["name"])
        context["initializer"].append(tensor)
        return [onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, array.shape)], (
            array.dtype,
        )

    translations["null"] = store_as_bytes


def export(folder: Path) -> None:
    adjust_mx2onnx()
    job, runnable, inputs = load_job(folder)
    symbol = mx.sym.load(job["symbol"])
    # It fails on a label that is named after the last layer, unless that comes as a weight.
    arrays = {name: np.zeros(*each) for name, each in other_variables(runnable, inputs).items()}
    arrays |= {name: array for name, array in load_weights(job["params"]).items() if name not in inputs}
    arrays |= {name: array for name, array in inputs.items() if name == f"{symbol.name}_label"}
    weights = {name: mx.nd.array(array, dtype=array.dtype) for name, array in arrays.items()}
    shapes = [inputs[name].shape for name in symbol.list_inputs() if name not in weights]
    mx.onnx.export_model(symbol, weights, shapes, np.float32, str(folder / "mx2onnx.onnx"))


def logged(action: str, folder: Path) -> None:
    with (folder / f"{action}.log").open("w") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
        {"describe": describe, "run": run, "export": export}[action](folder)


def main() -> None:
    action, *folders = sys.argv[1:]
    for folder in folders:
        if Path(folder, f"{action}.log").exists():  # another process has taken this folder
            continue
        # Fork, because MXNet can abort on a graph and a new import would be slow.
        process = multiprocessing.get_context("fork").Process(target=logged, args=(action, Path(folder)))
        process.start()
        process.join()


if __name__ == "__main__":
    main()
