"""Real checkpoints, compared live with MXNet."""

import json

import numpy as np
import onnx
import pytest
from mxnet_corpus import CORPUS
from mxnet_support import assert_computes, convert, mxnet_python, needs_mxnet
from onnx import numpy_helper
from support import ROOT, needs_shared

pytestmark = [needs_shared, needs_mxnet]

# The shape with free sizes, then the shapes to run at.
MODELS = {
    "mtcnn-pnet": ["batch,3,height,width", "1,3,48,64", "3,3,37,50", "2,3,12,13"],
    "mtcnn-rnet": ["batch,3,24,24", "1,3,24,24", "5,3,24,24"],
    "lenet": ["batch,1,28,28", "1,1,28,28", "4,1,28,28"],
    "mobilefacenet": ["batch,3,112,112", "1,3,112,112", "3,3,112,112"],
    "insightface-gender-age": ["batch,3,112,112", "1,3,112,112", "3,3,112,112"],
    "retinaface-mnet25": ["batch,3,height,width", "1,3,640,640", "2,3,150,203"],
    "gluoncv-resnet50-v2": ["batch,3,224,224", "1,3,224,224", "2,3,224,224"],
    "arcface-r50": ["batch,3,112,112", "1,3,112,112", "2,3,112,112"],
}

SAVE_AS_NUMPY = """
import sys, mxnet, numpy
for index, path in enumerate(sys.argv[2:]):
    with open(path, "rb") as file, mxnet.np_shape(file.read(28).endswith(bytes.fromhex("cafa93f9"))):  # V3
        arrays = {name.split(":")[-1]: array.asnumpy() for name, array in mxnet.nd.load(path).items()}
    numpy.savez(f"{sys.argv[1]}/{index}.npz", **arrays)
"""


def load(path):
    with np.load(path) as arrays:
        return dict(arrays)


@pytest.mark.parametrize("name", MODELS)
def test_gives_mxnets_outputs(name, tmp_path):
    free, *shapes = MODELS[name]
    (symbol,) = (CORPUS / name).glob("*-symbol.json")
    trained = [f"--params={path}" for path in (CORPUS / name).glob("*.params")]
    runs = [f"--run=data={shape}" for shape in shapes]
    mxnet_python(ROOT / "tools" / "run_mxnet.py", symbol, tmp_path, *trained, *runs)
    seeded = [] if trained else ["--params", tmp_path / "seeded.params"]

    for shape, run_count in [(shapes[0], 1), (free, len(shapes))]:
        model = convert(symbol, tmp_path, [f"data={shape}"], *seeded)
        graph = onnx.load(model).graph
        assert [each.name for each in graph.input] == ["data"]
        for index in range(run_count):
            expected = load(tmp_path / f"outputs-{index}.npz")
            assert all(np.isfinite(array).all() for array in expected.values())
            assert [each.name for each in graph.output] == list(expected)
            assert_computes(model, load(tmp_path / f"inputs-{index}.npz"), expected.values(), tmp_path)


def test_reads_the_arrays_that_mxnet_reads(tmp_path):
    paths = sorted(CORPUS.glob("*/*.params"))
    mxnet_python("-c", SAVE_AS_NUMPY, tmp_path, *paths)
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
