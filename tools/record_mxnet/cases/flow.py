"""Recurrent layers, sequences, attention and control flow."""

from collections.abc import Iterator
from typing import Any

import mxnet as mx
from numpy.typing import NDArray

from tools.record_mxnet.cases import C, Case, Random, S, Shape, x, y


def lengths(random: Random, shape: Shape) -> NDArray[Any]:
    return random.randint(1, 7, shape).astype("float32")


def fused(mode: str, layers: int, directions: int, **attributes: int) -> Any:
    name = f"{mode}{layers}{directions}{len(attributes)}"
    states = {"state": S.zeros((layers * directions, 0, attributes.get("projection_size", 3)))}
    if mode == "lstm":
        states["state_cell"] = S.zeros((layers * directions, 0, 3))
    sizes = {"num_layers": layers, "bidirectional": directions == 2, "state_size": 3}
    return S.RNN(x, S.var(f"{name}_parameters"), mode=mode, name=name, **sizes, **states, **attributes)


def recurrent() -> Iterator[Case]:
    modes = ["rnn_relu", "rnn_tanh", "gru", "lstm"]
    heads = [fused(mode, 1, 1) for mode in modes] + [fused(mode, 2, 2, state_outputs=True) for mode in modes]
    yield Case("rnn", heads, "data=h,n,4")
    projected = [fused("lstm", size, size, projection_size=2, state_outputs=True) for size in (1, 2)]
    yield Case("rnn-projection", projected, "data=h,n,4")
    layer = mx.gluon.rnn.LSTM(3, 2, layout="NTC", bidirectional=True, input_size=4, prefix="gluon_")
    output, states = layer(x, [y, S.var("cell")])
    yield Case("rnn-gluon", [output, *states], "data=n,h,4 other=4,n,3 cell=4,n,3")


def sequences() -> Iterator[Case]:
    operators = [S.SequenceMask, S.SequenceLast, S.SequenceReverse]
    heads = [operator(x) for operator in operators]
    heads += [operator(x, y, use_sequence_length=True) for operator in operators]
    turned = S.swapaxes(x, 0, 1)
    heads += [
        S.SequenceMask(turned, y, use_sequence_length=True, axis=1, value=-9),
        S.SequenceMask(S.sum(x, axis=2), y, use_sequence_length=True),
        S.SequenceLast(turned, y, use_sequence_length=True, axis=1),
        S.SequenceLast(turned, axis=1),
    ]
    yield Case("sequence", heads, "data=h,n,2 other=n", values={"other": lengths})


def attention() -> Iterator[Case]:
    own = C.interleaved_matmul_selfatt_qk(x, heads=2)
    cross = C.interleaved_matmul_encdec_qk(y, x, heads=2)
    heads = [
        own,
        cross,
        C.interleaved_matmul_selfatt_valatt(x, own, heads=2),
        C.interleaved_matmul_encdec_valatt(x, cross, heads=2),
        C.div_sqrt_dim(x),
        C.div_sqrt_dim(cross),
    ]
    yield Case("attention", heads, "data=h,n,12 other=w,n,6")


def for_each() -> Iterator[Case]:
    weight = S.var("step_weight", shape=(3, 3))

    def cell(steps: list[Any], states: list[Any]) -> tuple[list[Any], list[Any]]:
        hidden = S.tanh(S.FullyConnected(states[0], weight, num_hidden=3, no_bias=True) + steps[0])
        return [hidden * steps[1]], [hidden, states[1] + steps[1] * y]

    def outer(step: Any, state: Any) -> tuple[Any, Any]:
        rows, _ = C.foreach(lambda row, _: (row * 2, []), step + state, [], name="inner")
        return rows, state - rows

    outputs, states = C.foreach(cell, [x, x * 2], [y, y + 1], name="cell")
    nested = C.foreach(outer, x, y, name="outer")
    scalars, _ = C.foreach(lambda step, _: (step + 1, []), S.sum(x, axis=(1, 2)), [], name="scalars")
    yield Case("foreach", [*outputs, *states, *nested, scalars], "data=h,n,3 other=n,3")


def conditions() -> Iterator[Case]:
    def loop(limit: int, name: str) -> Any:
        return C.while_loop(
            lambda count, _: 3 - count,
            lambda count, total: ([total * y], [count + 1, total + x]),
            [S.zeros((1,)), x * 2],
            max_iterations=limit,
            name=name,
        )

    cut_short, finished = loop(2, "cut_short"), loop(5, "finished")
    heads = [*cut_short[0], *cut_short[1], S.slice_axis(finished[0][0], 0, 0, 3), *finished[1]]
    yield Case("while-loop", heads, "data=n,3 other=n,3")
    heads = [
        head
        for factor in (0, 1)
        for head in C.cond(
            S.max(x) * factor, lambda: [x + y, x * 2], lambda: [y * 3, x - y], name=f"if{factor}"
        )
    ]
    yield Case("cond", heads, "data=n,3 other=n,3")


FAMILIES = [recurrent, sequences, attention, for_each, conditions]
