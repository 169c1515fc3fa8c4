"""What MXNet computes only on a GPU, judged by the formulas, and faults in graphs with subgraphs."""

import copy

import numpy as np
import pytest

from judges.mxnet.answers import ANSWERS, decoded_by_name
from judges.mxnet.checkpoints import assert_computes, convert, write_checkpoint
from judges.program import nnferry

FEATURES, HIDDEN = 2, 3


def lstm_row(steps, weights, hidden, cell, limit):
    """One direction over one row of the batch: the outputs, and the final states."""
    input_weight, hidden_weight, bias = weights
    outputs = []
    for step in steps:
        gates = (input_weight @ step + hidden_weight @ hidden + bias).reshape(4, HIDDEN)
        admit, keep, _, show = 1 / (1 + np.exp(-gates))
        cell = np.clip(keep * cell + admit * np.tanh(gates[2]), -limit, limit)
        hidden = show * np.tanh(cell)
        outputs.append(hidden)
    return np.array(outputs), hidden, cell


def bidirectional_lstm(feeds, parameters, limit):
    matrices, biases = np.split(parameters, [2 * 4 * HIDDEN * (FEATURES + HIDDEN)])
    output = np.zeros((*feeds["data"].shape[:2], 2, HIDDEN), "float32")
    hidden, cell = feeds["state"].copy(), feeds["cell"].copy()
    for direction, order in enumerate([1, -1]):
        parts = np.split(matrices.reshape(2, -1)[direction], [4 * HIDDEN * FEATURES])
        weights = [part.reshape(4 * HIDDEN, -1) for part in parts] + [
            biases.reshape(2, 2, -1)[direction].sum(0)
        ]
        for row, length in enumerate(feeds["lengths"].astype(int)):
            at = direction, row
            steps = feeds["data"][:length, row][::order]
            outputs, hidden[at], cell[at] = lstm_row(steps, weights, hidden[at], cell[at], limit)
            output[:length, row, direction] = outputs[::order]
    return [output.reshape(*output.shape[:2], -1), hidden, cell]


@pytest.mark.parametrize("limit", [np.inf, 0.3])
def test_lstm_with_lengths_and_clipping(limit, tmp_path):
    attributes = {"mode": "lstm", "num_layers": "1", "state_size": str(HIDDEN)}
    attributes |= dict.fromkeys(["bidirectional", "state_outputs", "use_sequence_length"], "True")
    if np.isfinite(limit):
        attributes |= {"lstm_state_clip_min": str(-limit), "lstm_state_clip_max": str(limit)}
    nodes = [{"op": "null", "name": name, "inputs": []} for name in ["data", "w", "state", "cell", "lengths"]]
    nodes.append({"op": "RNN", "name": "rnn", "attrs": attributes, "inputs": [[i, 0] for i in range(5)]})
    symbol = {"nodes": nodes, "heads": [[5, 0], [5, 1], [5, 2]]}

    random = np.random.default_rng(0)
    parameters = random.standard_normal(2 * 4 * HIDDEN * (FEATURES + HIDDEN + 2), "float32")
    shapes = {"data": (5, 3, FEATURES), "state": (2, 3, HIDDEN), "cell": (2, 3, HIDDEN)}
    feeds = {name: random.standard_normal(shape, "float32") for name, shape in shapes.items()}
    feeds["lengths"] = np.array([5, 1, 3], "float32")
    path = write_checkpoint(tmp_path, symbol, {"arg:w": parameters})
    model = convert(path, tmp_path, [f"data=time,n,{FEATURES}", "lengths=n"])
    assert_computes(model, feeds, bidirectional_lstm(feeds, parameters, limit), tmp_path)


def refusal(edit, folder, status):
    case = copy.deepcopy(ANSWERS["foreach"])
    edit([node for node in case["symbol"]["nodes"] if node["op"] == "_foreach"])
    path = write_checkpoint(folder, case["symbol"], decoded_by_name(case["weights"]))
    shapes = [f"--shape={shape}" for shape in case["shapes"]]
    return nnferry("convert", path, "-o", folder / "net.onnx", *shapes, status=status).stderr


def test_unknown_operators_in_subgraphs_are_all_listed(tmp_path):
    def rename(loops):
        for index, loop in enumerate(loops):
            next(node for node in loop["subgraphs"][0]["nodes"] if node["op"] != "null")["op"] = (
                f"Fork{index}"
            )

    message = refusal(rename, tmp_path, 3)
    assert all(f"'Fork{index}'" in message for index in range(3))


def test_place_outside_the_inputs(tmp_path):
    message = refusal(lambda loops: loops[0]["attrs"].update(in_data_locs="[0, 99]"), tmp_path, 2)
    assert "in_data_locs has 99" in message
