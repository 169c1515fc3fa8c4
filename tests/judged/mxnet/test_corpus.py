"""Real checkpoints, compared live with MXNet."""

import csv
import json
import math
import os
import re
import struct

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from judges.exact_products import SATURATES
from judges.marks import needs_mxnet, needs_shared
from judges.mxnet.answers import ANSWERS
from judges.mxnet.checkpoints import assert_computes, convert, params_names, params_record_header
from judges.mxnet.corpus import CORPUS, OUTSIDE_CODE, Graph, Recording, ask_mxnet, corpus_graphs, parse_shapes
from judges.mxnet.interpreter import run_in_mxnet
from judges.mxnet.verdicts import Verdict, judge_nnferry, shape_options
from judges.paths import MXNET_PYTHON, SHARED
from judges.program import nnferry

pytestmark = [needs_shared, needs_mxnet]

# The shape with free sizes, then the shapes to run at.
MODELS = {
    "mtcnn-pnet": ["batch,3,height,width", "1,3,48,64", "3,3,37,50", "2,3,12,13"],
    "mtcnn-rnet": ["batch,3,24,24", "1,3,24,24", "5,3,24,24"],
    "lenet": ["batch,1,28,28", "1,1,28,28", "4,1,28,28"],
    "mobilefacenet": ["batch,3,112,112", "1,3,112,112", "3,3,112,112"],
    "insightface-gender-age": ["batch,3,112,112", "1,3,112,112", "3,3,112,112"],
    "retinaface-mnet25": ["batch,3,height,width", "1,3,640,640", "2,3,150,203"],
}
# Small graphs of every kind, with the opset to convert them to.
SAMPLE = {
    "deepfm-numpy": 13,
    "fused-lstm": 7,
    "gluoncv-squeezenet10": 7,
    "image-transform": 11,
    "lenet-v07": 9,
    "lstnet": 11,
    "mobileface-yolo": 11,
    "plus-divscalar-v07": 17,
    "sr-espcn": 9,
    "ssrnet-age": 17,
}
if not SATURATES:  # MXNet's own int8 products do too, so it is no judge there
    SAMPLE["int8-mobilenet"] = 13


def load(path):
    with np.load(path) as arrays:
        return dict(arrays)


def write_blank_params(path, variables):
    """Small arrays hold ones, so that ranges and variances are valid. Large ones are holes in the file."""
    with path.open("wb") as file:
        file.write(struct.pack("<3Q", 0x112, 0, len(variables)))
        for shape, dtype in variables.values():
            file.write(params_record_header(shape, dtype))
            if len(shape) == 1:
                file.write(np.ones(shape, dtype).tobytes())
            else:
                file.seek(math.prod(shape) * np.dtype(dtype).itemsize, os.SEEK_CUR)
        file.write(params_names(variables))


def test_every_graph_converts(tmp_path):
    graphs = [graph for graph in corpus_graphs() if graph.name not in OUTSIDE_CODE]
    recordings = [Recording(graph, tmp_path / graph.name) for graph in graphs]
    ask_mxnet(MXNET_PYTHON, "describe", [each for each in recordings if not each.graph.trained])
    failures = {}
    for recording in recordings:
        if not recording.graph.trained:
            variables = json.loads((recording.folder / "variables.json").read_text())
            weights = {name: each for name, each in variables.items() if not name.endswith("label")}
            write_blank_params(recording.params, weights)
        # `check` translates too, and avoids writing gigabytes.
        is_large = recording.params.stat().st_size > 20e6
        command = (
            ["check"] if is_large else ["convert", "-o", tmp_path / "out.onnx", "--opset=11", "--no-verify"]
        )
        options = ["--params", recording.params, *shape_options(recording)]
        result = nnferry(*command, recording.graph.symbol, *options, status=None)
        if result.returncode != 0:
            failures[recording.graph.name] = result.stdout + result.stderr
    assert not failures, list(failures)
    assert len(graphs) == 109


@pytest.mark.parametrize("name", OUTSIDE_CODE)
def test_refuses_outside_code(name, tmp_path):
    (graph,) = corpus_graphs(f"^{name}$")
    message = nnferry("convert", graph.symbol, "-o", tmp_path / "out.onnx", status=3).stderr
    assert set(re.findall(r"node '[^']*' \((\w+)\)", message)) == set(OUTSIDE_CODE[name])
    assert "--outputs" in message


def test_listed_cases(tmp_path):
    folder = SHARED / "cases" / "mxnet"
    with (folder / "CASES.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    graphs = [Graph(row["file"], folder / row["file"], None, parse_shapes(row["inputs"]), 0) for row in rows]
    recordings = [Recording(graph, tmp_path / graph.name) for graph in graphs]
    ask_mxnet(MXNET_PYTHON, "run", recordings)
    assert rows
    for row, recording in zip(rows, recordings, strict=True):
        assert row["file"].removesuffix("-symbol.json") in ANSWERS  # which also has it with free sizes
        shapes = " / ".join(",".join(map(str, stack.shape[1:])) for stack in recording.outputs())
        assert row["right behaviour"].endswith(f"Output shapes: {shapes}.")
        assert judge_nnferry(recording, 17, tmp_path) == (Verdict.RIGHT, ""), row["file"]


def test_a_sample_gives_mxnets_outputs(tmp_path):
    recordings = [
        Recording(graph, tmp_path / graph.name) for graph in corpus_graphs() if graph.name in SAMPLE
    ]
    ask_mxnet(MXNET_PYTHON, "run", recordings)
    outcomes = {
        each.graph.name: judge_nnferry(each, SAMPLE[each.graph.name], tmp_path, "--no-verify")
        for each in recordings
    }
    assert outcomes == dict.fromkeys(SAMPLE, (Verdict.RIGHT, ""))


@pytest.mark.parametrize("name", MODELS)
def test_free_sizes_give_mxnets_outputs(name, tmp_path):
    free, *shapes = MODELS[name]
    (symbol,) = (CORPUS / name).glob("*-symbol.json")
    (params,) = (CORPUS / name).glob("*.params")
    runs = [f"--run=data={shape}" for shape in shapes]
    run_in_mxnet("run_checkpoint", symbol, tmp_path, "--params", params, *runs)

    for shape, run_count in [(shapes[0], 1), (free, len(shapes))]:
        model = convert(symbol, tmp_path, [f"data={shape}"], "--no-verify")
        graph = onnx.load(model).graph
        assert [each.name for each in graph.input] == ["data"]
        for index in range(run_count):
            expected = load(tmp_path / f"outputs-{index}.npz")
            assert all(np.isfinite(array).all() for array in expected.values())
            assert [each.name for each in graph.output] == list(expected)
            assert_computes(model, load(tmp_path / f"inputs-{index}.npz"), expected.values(), tmp_path)


def test_reads_the_arrays_that_mxnet_reads(tmp_path):
    paths = sorted(CORPUS.glob("*/*.params"))
    run_in_mxnet("params_to_numpy", tmp_path, *paths)
    assert paths
    for index, path in enumerate(paths):
        expected = load(tmp_path / f"{index}.npz")
        expected.pop("data", None)
        # A graph whose outputs are its variables.
        nodes = [{"op": "null", "name": name, "inputs": []} for name in ["data", *expected]]
        symbol = tmp_path / "arrays.json"
        symbol.write_text(json.dumps({"nodes": nodes, "heads": [[node, 0] for node in range(len(nodes))]}))
        graph = onnx.load(convert(symbol, tmp_path, ["data=1"], "--params", path, "--no-verify")).graph
        found = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        assert found.keys() == expected.keys(), path
        for name, array in expected.items():
            np.testing.assert_array_equal(found[name], array, err_msg=f"{path}: {name}", strict=True)
