"""Records real MXNet's answers for the graphs of cases/. Needs mxnet 1.9.1 and numpy<1.24.

python -m tools.record_mxnet.operators [MODULE]...
"""

import importlib
import json
import lzma
import os
import pkgutil
import sys
from typing import Any

import mxnet as mx
import numpy as np
from numpy.typing import NDArray

from judges.in_mxnet.run_checkpoint import Arrays, Shapes, forward, seeded_inputs, seeded_weights
from tools.record_mxnet import cases
from tools.record_mxnet.cases import DATA, SIZES, Case


def encoded(array: NDArray[Any]) -> dict[str, Any]:
    numbers = array.astype("uint8") if array.dtype == bool else array
    return {"dtype": array.dtype.name, "shape": array.shape, "values": " ".join(map(str, numbers.flat))}


def save_answers(name: str, answers: dict[str, Any]) -> None:
    (DATA / f"{name}.json.xz").write_bytes(lzma.compress(json.dumps(answers).encode()))
    print(f"{name}: recorded {len(answers)} graphs with MXNet {mx.__version__}")


def with_sizes(shapes: str, sizes: dict[str, int]) -> Shapes:
    pairs = (word.split("=") for word in shapes.split())
    return {name: tuple(sizes.get(dim) or int(dim) for dim in dims.split(",")) for name, dims in pairs}


def feeds_for(case: Case, sizes: dict[str, int]) -> Arrays:
    shapes = with_sizes(f"{case.shapes} {case.labels}", sizes)
    random = np.random.RandomState(3)
    drawn = {name: draw(random, shapes[name]) for name, draw in case.values.items()}
    return seeded_inputs(shapes, case.dtype) | drawn


def record(case: Case) -> dict[str, Any]:
    symbol = mx.sym.Group(case.heads)
    weights = seeded_weights(symbol, feeds_for(case, SIZES[0]))
    runs = []
    for sizes in SIZES:
        feeds = feeds_for(case, sizes)
        runs.append(
            {
                "inputs": {name: encoded(feeds[name]) for name in with_sizes(case.shapes, sizes)},
                "outputs": [encoded(output) for output in forward(symbol, weights, feeds)],
            }
        )
    return {
        "symbol": json.loads(symbol.tojson(remove_amp_cast=False)),
        "shapes": case.shapes.split(),
        "weights": {name: encoded(array) for name, array in weights.items()},
        "output_names": symbol.list_outputs(),
        "runs": runs,
    }


def main() -> None:
    # The portable kernels have every attribute, and give the same answers on any processor.
    os.environ["MXNET_MKLDNN_ENABLED"] = "0"
    os.environ["MXNET_USE_MKLDNN_RNN"] = "0"
    os.environ["MXNET_STORAGE_FALLBACK_LOG_VERBOSE"] = "0"
    for name in sys.argv[1:] or [module.name for module in pkgutil.iter_modules(cases.__path__)]:
        families = importlib.import_module(f"{cases.__name__}.{name}").FAMILIES
        answers = {}
        for case in (case for family in families for case in family()):
            with mx.np_shape(case.numpy_shapes):
                answers[case.name] = record(case)
        save_answers(f"answers/{name}", answers)


if __name__ == "__main__":
    main()
