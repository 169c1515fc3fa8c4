"""Sizes that the graph does not state: those that depend on the data, and those that nothing tells."""

import numpy as np

from judges.mxnet.checkpoints import assert_computes, convert, write_checkpoint
from judges.program import nnferry
from judges.resource_limits import run_limited


def symbol(nodes, heads):
    nodes = [{"op": "null", "name": "data", "inputs": []}, *nodes]
    return {"nodes": nodes, "arg_nodes": [0], "heads": [[head, 0] for head in heads]}


def test_selection_by_value(tmp_path):
    nodes = [
        {"op": "_npx_nonzero", "name": "places", "inputs": [[0, 0]]},
        {"op": "max", "name": "peak", "attrs": {"axis": "1"}, "inputs": [[0, 0]]},
        {"op": "_contrib_boolean_mask", "name": "rows", "inputs": [[0, 0], [2, 0]]},
    ]
    model = convert(write_checkpoint(tmp_path, symbol(nodes, [1, 3]), {}), tmp_path, ["data=n,2"])
    data = np.array([[0, 2], [0, -1], [0.5, 3]], "float32")
    assert_computes(model, {"data": data}, [np.argwhere(data), data[[0, 2]]], tmp_path)


def test_open_size_that_no_consumer_tells(tmp_path):
    nodes = [
        {"op": "_zeros", "name": "state", "attrs": {"shape": "(2, 0)"}, "inputs": []},
        {"op": "Concat", "name": "both", "inputs": [[0, 0], [1, 0]]},
    ]
    path = write_checkpoint(tmp_path, symbol(nodes, [2]), {})
    result = nnferry("convert", path, "-o", tmp_path / "net.onnx", "--shape=data=2,3", status=3)
    assert "shape [2,0] leaves a size open" in result.stderr


def test_the_search_for_an_open_size_passes_a_wide_split_once(tmp_path):
    nodes = [
        {"op": "_zeros", "name": "state", "attrs": {"shape": "(0, 65535)"}, "inputs": []},
        {"op": "SliceChannel", "name": "parts", "attrs": {"num_outputs": "65535"}, "inputs": [[1, 0]]},
        {"op": "Concat", "name": "both", "attrs": {"dim": "0"}, "inputs": [[0, 0], [2, 0]]},
    ]
    path = write_checkpoint(tmp_path, symbol(nodes, [3]), {})
    assert "leaves a size open" in run_limited("inspect", path, "--shape=data=2,1", status=3)


def test_the_search_for_an_open_size_ends_where_ranks_grow_in_a_circle(tmp_path):
    nodes = [
        {"op": "_ones", "name": "state", "attrs": {"shape": "(0, 0)"}, "inputs": []},
        {"op": "expand_dims", "name": "deeper", "attrs": {"axis": "0"}, "inputs": [[1, 0]]},
        {"op": "elemwise_mul", "name": "both", "inputs": [[1, 0], [2, 0]]},
    ]
    path = write_checkpoint(tmp_path, symbol(nodes, [3]), {})
    assert "leaves a size open" in run_limited("inspect", path, status=3)
