"""Records MXNet's answers for fused and quantized graphs. Needs mxnet 1.9.1 with MKL-DNN and numpy<1.24.

The processor needs VNNI: without it MKL-DNN's sums of int8 products saturate.
"""

import json
import logging
from collections.abc import Iterator
from typing import Any

import mxnet as mx
from mxnet.contrib.quantization import quantize_model

from judges.in_mxnet.run_checkpoint import Arrays, seeded_inputs, seeded_weights
from tools.record_mxnet.cases import C, S, x
from tools.record_mxnet.operators import encoded, save_answers

IMAGE = seeded_inputs({"data": (2, 4, 6, 6)})
TOKENS = seeded_inputs({"data": (5, 2, 12)})
Graph = tuple[str, Any, dict[str, Any], Arrays]  # name, symbol, weights and inputs


def convolution(data: Any, name: str, **attributes: Any) -> Any:
    return S.Convolution(data, kernel=(3, 3), pad=(1, 1), num_filter=4, name=name, **attributes)


def relu(data: Any) -> Any:
    return S.Activation(data, act_type="relu")


def residual_net() -> Any:
    stem = relu(S.BatchNorm(convolution(x, "stem", no_bias=True), fix_gamma=False, name="stem_bn"))
    block = S.BatchNorm(convolution(stem, "block", num_group=2), name="block_bn")
    joined = relu(convolution(stem, "shortcut") + block)
    joined = relu(joined + convolution(stem, "second"))
    pooled = S.Pooling(joined, kernel=(2, 2), stride=(2, 2), pool_type="max")
    hidden = relu(S.FullyConnected(S.Flatten(pooled), num_hidden=8, name="hidden"))
    return S.FullyConnected(hidden, num_hidden=6, name="last")


def branched_net() -> Any:
    left, right = S.clip(convolution(x, "left"), 0, 6), convolution(x, "right")
    pooled = S.Pooling(S.Concat(left, right), kernel=(2, 2), pool_type="avg")
    return S.BatchNorm(pooled, fix_gamma=False, name="bn")


def attention_net() -> Any:
    projected = S.FullyConnected(x, num_hidden=12, flatten=False, name="project")
    weights = S.softmax(C.interleaved_matmul_selfatt_qk(projected, heads=2))
    return C.interleaved_matmul_selfatt_valatt(projected, weights, heads=2)


def made_by_mxnet(name: str, symbol: Any, inputs: Arrays, **variants: dict[str, str]) -> Iterator[Graph]:
    seeded = {key: mx.nd.array(array) for key, array in seeded_weights(symbol, inputs).items()}
    args, auxs = ({key[4:]: seeded[key] for key in seeded if key.startswith(role)} for role in ("arg", "aux"))
    yield f"{name}-fused", symbol.get_backend_symbol("MKLDNN"), args | auxs, inputs
    for variant, options in variants.items():
        batches = mx.io.NDArrayIter(inputs["data"], batch_size=len(inputs["data"]))
        settings = {"calib_mode": "naive", "quantized_dtype": "auto", "quantize_mode": "full"} | options
        fused = symbol.get_backend_symbol("MKLDNN_QUANTIZE")
        quantized, new_args, new_auxs = quantize_model(
            fused, args, auxs, label_names=(), calib_data=batches, logger=logging, **settings
        )
        yield (
            f"{name}-{variant}",
            quantized.get_backend_symbol("MKLDNN_QUANTIZE"),
            new_args | new_auxs,
            inputs,
        )


def calibrated(least: float, most: float) -> dict[str, float]:
    return {"min_calib_range": least, "max_calib_range": most}


def single_operators() -> Graph:
    signed = C.quantize_v2(x, **calibrated(-2.1, 1.9))
    unsigned = C.quantize_v2(x * x, out_type="auto", **calibrated(0, 3.3))
    measured = C.quantize_v2(x * x - 1)

    def pair(left: Any, right: Any) -> list[Any]:
        return [left[0], right[0], left[1], left[2], right[1], right[2]]

    def named(data: Any, weight: Any) -> dict[str, Any]:
        names = ["data", "weight", "min_data", "max_data", "min_weight", "max_weight"]
        return dict(zip(names, pair(data, weight), strict=True))

    rows = C.quantized_flatten(*signed)
    table = C.quantized_flatten(*measured)
    indices = S.clip(S.sum(x, axis=(2, 3)), 0, 1)
    results = [
        signed,
        unsigned,
        measured,
        C.quantize(x, S.min(x), S.max(x) * 1.1, out_type="int8"),
        C.quantized_act(*signed, act_type="relu"),
        C.quantized_elemwise_add(*pair(signed, measured), **calibrated(-3, 4)),
        C.quantized_elemwise_add(*pair(signed, unsigned), **calibrated(-2, 2)),
        C.requantize(*C.quantized_elemwise_add(*pair(signed, measured))),
        C.quantized_elemwise_mul(*pair(signed, measured), **calibrated(-6, 6)),
        C.requantize(*C.quantized_fully_connected(**named(rows, table), num_hidden=2, no_bias=True)),
        C.quantized_embedding(indices, *table, input_dim=2, output_dim=144),
    ]
    products = C.quantized_conv(**named(unsigned, signed), kernel=(6, 6), num_filter=2, no_bias=True)[0]
    heads = [C.dequantize(*result) for result in results]
    return "single-operators", S.Group([*heads, products]), {}, IMAGE


def record(symbol: Any, weights: dict[str, Any], inputs: Arrays) -> dict[str, Any]:
    arrays = weights | {name: mx.nd.array(array) for name, array in inputs.items()}
    saved = {name: encoded(array.asnumpy()) for name, array in weights.items()}
    args = {name: arrays[name] for name in symbol.list_arguments()}
    auxs = {name: arrays[name] for name in symbol.list_auxiliary_states()}
    outputs = symbol.bind(mx.cpu(), args, aux_states=auxs, grad_req="null").forward()
    return {
        "symbol": json.loads(symbol.tojson()),
        "weights": saved,
        "inputs": {name: encoded(array) for name, array in inputs.items()},
        "outputs": [encoded(output.asnumpy()) for output in outputs],
    }


def main() -> None:
    per_channel = {"quantize_granularity": "channel-wise"}
    graphs = [
        *made_by_mxnet("residual", residual_net(), IMAGE, int8={}, channels=per_channel),
        *made_by_mxnet("plain", relu(convolution(x, "only")), IMAGE, uncalibrated={"calib_mode": "none"}),
        *made_by_mxnet("branched", branched_net(), IMAGE, int8={}),
        *made_by_mxnet("attention", attention_net(), TOKENS, int8={}),
        single_operators(),
    ]
    answers = {name: record(*graph) for name, *graph in graphs}
    save_answers("int8", answers)


if __name__ == "__main__":
    main()
