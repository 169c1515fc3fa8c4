"""Records the graphs that MXNet 2 exports for NumPy formulas, and its answers. Needs mxnet 2.0.0b1.

python -m tools.record_mxnet.numpy_on_mxnet2
"""

import json
import os
from typing import Any

import mxnet as mx

from tools.record_mxnet.cases import SIZES, Case, between
from tools.record_mxnet.cases.numpy_operators import FORMULAS, Formulas
from tools.record_mxnet.operators import encoded, feeds_for, save_answers


def new_operators(np: Any, npx: Any, x: Any, y: Any) -> list[Any]:
    whole = (x * 16).astype("int32")
    heads = [op(x > 0, y) for op in [np.logical_and, np.logical_or, np.logical_xor]]
    heads += [op(np.floor(x), 1) for op in [np.logical_and, np.logical_or, np.logical_xor]]
    for each in [x, whole]:
        heads += [np.floor_divide(each, np.flip(each)), np.floor_divide(each, 3), np.floor_divide(7, each)]
    heads += [np.triu(x, 1), np.repeat(x, 2), np.repeat(x[:2], [2, 1], axis=0), np.sqrt(np.abs(whole))]
    # MXNet 1.9 has these too, but cannot infer their shapes in a graph.
    heads += [op([each, -each]) for op in [np.hstack, np.dstack] for each in [x, y]]
    return [
        *heads,
        *np.array_split(x, 3, axis=1),
        np.linspace(0.5, 1.5, 3),
        np.linspace(0, 1, 4),
        np.deg2rad(x),
    ]


NEW = Case("new-operators", [], "data=h,w other=w", values={"other": between(0, 5, "int64")})


def record(case: Case, formulas: Formulas) -> dict[str, Any]:
    runs = []
    for sizes in SIZES:
        feeds = feeds_for(case, sizes)
        arrays = {name: mx.np.array(feed, dtype=feed.dtype) for name, feed in feeds.items()}
        variables = [mx.sym.var(name) for name in arrays]
        mx._deferred_compute.set_variable(list(arrays.values()), variables)
        with mx._deferred_compute.context():
            heads = formulas(mx.np, mx.npx, arrays["data"], arrays.get("other"))
        symbol = mx._deferred_compute.get_symbol(heads, sym_cls=mx.sym.Symbol)
        inputs = {name: encoded(feeds[name]) for name in symbol.list_arguments()}
        runs.append({"inputs": inputs, "outputs": [encoded(head.asnumpy()) for head in heads]})
    return {
        "symbol": json.loads(symbol.tojson()),
        "shapes": case.shapes.split(),
        "weights": {},
        "output_names": symbol.list_outputs(),
        "runs": runs,
    }


def main() -> None:
    os.environ["MXNET_ONEDNN_ENABLED"] = "0"
    mx.npx.set_np()
    answers = {f"mxnet2-{case.name}": record(case, each) for case, each in [*FORMULAS, (NEW, new_operators)]}
    save_answers("answers/mxnet2", answers)


if __name__ == "__main__":
    main()
