"""Records real MXNet's answers for the graphs of mxnet_cases.py. Needs mxnet 1.9.1 and numpy<1.24.

python tools/record_mxnet.py
"""

import json
import lzma
import os
from typing import Any

import mxnet as mx
from mxnet_cases import DATA, FAMILIES, SIZES, Case
from numpy.typing import NDArray
from run_mxnet import Shapes, forward, seeded_inputs, seeded_weights


def encoded(array: NDArray[Any]) -> dict[str, Any]:
    return {"dtype": array.dtype.name, "shape": array.shape, "values": " ".join(map(str, array.flat))}


def with_sizes(shapes: str, sizes: dict[str, int]) -> Shapes:
    pairs = (word.split("=") for word in shapes.split())
    return {name: tuple(sizes.get(dim) or int(dim) for dim in dims.split(",")) for name, dims in pairs}


def record(case: Case) -> dict[str, Any]:
    symbol = mx.sym.Group(case.heads)
    variables = f"{case.shapes} {case.labels}"
    weights = seeded_weights(symbol, with_sizes(variables, SIZES[0]), case.dtype)
    runs = []
    for sizes in SIZES:
        feeds = seeded_inputs(with_sizes(variables, sizes), case.dtype)
        runs.append(
            {
                "inputs": {name: encoded(feeds[name]) for name in with_sizes(case.shapes, sizes)},
                "outputs": [encoded(output) for output in forward(symbol, weights, feeds)],
            }
        )
    return {
        "symbol": json.loads(symbol.tojson()),
        "shapes": case.shapes.split(),
        "weights": {name: encoded(array) for name, array in weights.items()},
        "output_names": symbol.list_outputs(),
        "runs": runs,
    }


def main() -> None:
    # The portable kernels have every attribute, and give the same answers on any processor.
    os.environ["MXNET_MKLDNN_ENABLED"] = "0"
    os.environ["MXNET_STORAGE_FALLBACK_LOG_VERBOSE"] = "0"
    answers = {case.name: record(case) for family in FAMILIES for case in family()}
    (DATA / "answers.json.xz").write_bytes(lzma.compress(json.dumps(answers).encode()))
    print(f"recorded {len(answers)} graphs with MXNet {mx.__version__}")


if __name__ == "__main__":
    main()
