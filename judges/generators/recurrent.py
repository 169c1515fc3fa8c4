"""Random nodes of RNN, GRU and LSTM."""

from dataclasses import replace

import numpy as np

from judges.generators.agreement import onnxruntime_outputs
from judges.generators.cases import Case, integer, pick, some_opset, tensor

WITH_ALPHA_AND_BETA = ("Affine", "ScaledTanh", "HardSigmoid")
WITH_ALPHA = (*WITH_ALPHA_AND_BETA, "LeakyRelu", "ThresholdedRelu", "Elu")
PLAIN = ("Relu", "Tanh", "Sigmoid", "Softsign", "Softplus")
STATES = (5, 6)  # the positions of initial_h and initial_c


def some_activations(rng, count, choices):
    names = [pick(rng, *choices) for _ in range(count)]

    def parameters(takers):
        return [float(rng.uniform(0.2, 0.9)) for name in names if name in takers] or None

    return {
        "activations": names,
        "activation_alpha": parameters(WITH_ALPHA),
        "activation_beta": parameters(WITH_ALPHA_AND_BETA),
    }


def recurrent(rng, operator, gates, functions, activations=PLAIN + WITH_ALPHA):
    steps, batch, width, hidden = (integer(rng, 1, 4) for _ in range(4))
    direction = pick(rng, None, "forward", "reverse", "bidirectional")
    passes = 2 if direction == "bidirectional" else 1
    opset = some_opset(rng, operator)

    def small(*shape):
        return tensor(rng, shape, low=-0.8, high=0.8)

    inputs = [
        small(steps, batch, width),
        small(passes, gates * hidden, width),
        small(passes, gates * hidden, hidden),
        pick(rng, None, small(passes, 2 * gates * hidden)),
        pick(rng, None, tensor(rng, [batch], np.int32, 0, steps)),
        pick(rng, None, small(passes, batch, hidden)),
    ]
    if operator == "LSTM":
        inputs += [pick(rng, None, small(passes, batch, hidden)), pick(rng, None, small(passes, 3 * hidden))]
    attributes = {
        "hidden_size": hidden,
        "direction": direction,
        "clip": pick(rng, None, 0.4),
        "layout": pick(rng, None, 1) if opset >= 14 else None,
        **pick(rng, {}, some_activations(rng, functions * passes, activations)),
    }
    if attributes["layout"]:
        inputs = in_other_layout(inputs)
    outputs = integer(rng, 1, 3 if operator == "LSTM" else 2)
    return Case(operator, opset, inputs, attributes, outputs, constants=pick(rng, (), (1, 2, 3)))


def in_other_layout(inputs):
    return [
        value.swapaxes(0, 1).copy() if position in (0, *STATES) and value is not None else value
        for position, value in enumerate(inputs)
    ]


def time_first_outputs(case):
    """ONNX Runtime has no kernel for layout 1, so it gets the same data in layout 0."""
    if not case.attributes["layout"]:
        return onnxruntime_outputs(case)
    attributes = case.attributes | {"layout": None}
    y, *states = onnxruntime_outputs(
        replace(case, inputs=in_other_layout(case.inputs), attributes=attributes)
    )
    return [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]


def rnn(rng):
    # ONNX Runtime's RNN takes alpha and beta by direction, the standard's order only if all take both.
    return recurrent(rng, "RNN", 1, 1, pick(rng, PLAIN, WITH_ALPHA_AND_BETA))


def gru(rng):
    case = recurrent(rng, "GRU", 3, 2)
    case.attributes["linear_before_reset"] = pick(rng, None, 1)
    return case


def lstm(rng):
    case = recurrent(rng, "LSTM", 4, 3)
    case.attributes["input_forget"] = pick(rng, None, None, 1)
    return case


GENERATORS = [rnn, gru, lstm]
