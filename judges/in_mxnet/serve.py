"""Runs checkpoints in MXNet, through Module and SymbolBlock.

    python -m judges.in_mxnet.serve FOLDER...

A folder holds net-symbol.json, its weights and feeds.npz. It gains LOADER.npz, or LOADER.txt with the error.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np


def through_module(prefix: str, feeds: dict[str, Any]) -> Any:
    symbol, weights, statistics = mx.model.load_checkpoint(prefix, 0)
    module = mx.mod.Module(symbol, data_names=list(feeds), label_names=None)
    # Module wants one batch size of all inputs whose layout has an N.
    layouts = ["N"] + [""] * len(feeds)
    inputs = [
        mx.io.DataDesc(name, array.shape, array.dtype, layout)
        for (name, array), layout in zip(feeds.items(), layouts, strict=False)
    ]
    module.bind(inputs, for_training=False)
    module.set_params(weights, statistics)
    module.forward(mx.io.DataBatch(list(feeds.values())), is_train=False)
    return module.get_outputs()


def through_symbol_block(prefix: str, feeds: dict[str, Any]) -> Any:
    block = mx.gluon.SymbolBlock.imports(f"{prefix}-symbol.json", list(feeds), f"{prefix}-0000.params")
    outputs = block(*feeds.values())
    return outputs if isinstance(outputs, list) else [outputs]


def serve(folder: Path) -> None:
    prefix = str(folder / "net")
    for loader in (through_module, through_symbol_block):
        try:
            symbol = mx.sym.load(f"{prefix}-symbol.json")
            with np.load(folder / "feeds.npz") as arrays:
                feeds = {name: mx.nd.array(array, dtype=array.dtype) for name, array in arrays.items()}
            outputs = zip(symbol.list_outputs(), loader(prefix, feeds), strict=True)
            np.savez(folder / loader.__name__, **{name: output.asnumpy() for name, output in outputs})
        except Exception as error:
            (folder / f"{loader.__name__}.txt").write_text(repr(error))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for argument in sys.argv[1:]:
        serve(Path(argument))
