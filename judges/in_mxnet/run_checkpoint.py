"""Runs a checkpoint on real MXNet with seeded inputs. Needs mxnet 1.9.1 and numpy<1.24.

python -m judges.in_mxnet.run_checkpoint net-symbol.json OUT --params net-0000.params --run data=1,3,112,112

Each --run writes OUT/inputs-N.npz and OUT/outputs-N.npz. Without --params, the weights are seeded too and
written to OUT/seeded.params.
"""

import argparse
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
Shapes = dict[str, tuple[int, ...]]


def seeded_weight(name: str, shape: tuple[int, ...], random: np.random.RandomState) -> NDArray[Any]:
    """Values that keep the activations of a deep network finite, and that make every weight matter."""
    if name.endswith("_var"):
        return random.uniform(0.75, 1.5, shape)
    if name.endswith("_gamma"):
        return random.uniform(0.25, 1, shape)
    spread = 1 / np.sqrt(np.prod(shape[1:])) if len(shape) > 1 else 0.2
    return random.normal(0, spread, shape)


def bind(symbol: Any, inputs: Arrays) -> Any:
    if any(f'"op": "{op}"' in symbol.tojson() for op in ("_cond", "_while_loop")):
        # MXNet infers no shapes through these, so every variable must be an input.
        arrays = {name: mx.nd.array(array, dtype=array.dtype) for name, array in inputs.items()}
        return symbol.bind(mx.cpu(), arrays, grad_req="null")
    types = {name: array.dtype for name, array in inputs.items()}
    shapes = {name: array.shape for name, array in inputs.items()}
    return symbol.simple_bind(mx.cpu(), grad_req="null", type_dict=types, **shapes)


def seeded_weights(symbol: Any, inputs: Arrays) -> Arrays:
    """An array for each variable that is not in `inputs`, named as in a checkpoint."""
    executor = bind(symbol, inputs)
    random = np.random.RandomState(1)
    return {
        f"{role}:{name}": seeded_weight(name, array.shape, random).astype(array.dtype)
        for role, arrays in (("arg", executor.arg_dict), ("aux", executor.aux_dict))
        for name, array in arrays.items()
        if name not in inputs and not name.endswith("label")
    }


def seeded_inputs(shapes: Shapes, dtype: str = "float32") -> Arrays:
    """Odd sixteenths in (-2, 2), or odd integers: exact in every type, and never zero."""
    random = np.random.RandomState(2)
    unit = 1 / 16 if dtype.startswith("float") else 1
    return {
        name: ((2 * random.randint(-16, 16, shape) + 1) * unit).astype(dtype)
        for name, shape in shapes.items()
    }


def fill(executor: Any, values: Arrays) -> None:
    """Variables without a value, such as labels, become zero."""
    for name, array in (executor.arg_dict | executor.aux_dict).items():
        array[:] = values.get(name, 0)


def forward(symbol: Any, weights: Arrays, inputs: Arrays) -> list[NDArray[Any]]:
    executor = bind(symbol, inputs)
    fill(executor, {name.split(":")[-1]: array for name, array in weights.items()} | inputs)
    return [output.asnumpy() for output in executor.forward(is_train=False)]


def parse_shapes(text: str) -> Shapes:
    """From "left=2,3 right=2,3"."""
    pairs = (word.split("=") for word in text.split())
    return {name: tuple(map(int, sizes.split(","))) for name, sizes in pairs}


def save_arrays(path: Path, arrays: dict[str, Any]) -> None:
    np.savez(path, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("symbol")
    parser.add_argument("out", type=Path)
    parser.add_argument("--params")
    parser.add_argument("--run", action="append", type=parse_shapes, required=True)
    arguments = parser.parse_args()

    symbol = mx.sym.load(arguments.symbol)
    if arguments.params:
        weights = {name: array.asnumpy() for name, array in mx.nd.load(arguments.params).items()}
    else:
        weights = seeded_weights(symbol, seeded_inputs(arguments.run[0]))
        saved = {name: mx.nd.array(array, dtype=array.dtype) for name, array in weights.items()}
        mx.nd.save(str(arguments.out / "seeded.params"), saved)
    for index, shapes in enumerate(arguments.run):
        inputs = seeded_inputs(shapes)
        outputs = dict(zip(symbol.list_outputs(), forward(symbol, weights, inputs), strict=True))
        for kind, arrays in (("inputs", inputs), ("outputs", outputs)):
            save_arrays(arguments.out / f"{kind}-{index}.npz", arrays)


if __name__ == "__main__":
    main()
