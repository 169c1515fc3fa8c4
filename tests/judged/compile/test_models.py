"""Compiled models give the outputs of ONNX Runtime."""

import json

import numpy as np
import onnx
import pytest

from judges.compare import assert_close
from judges.compiled import Library, compile_model, shape_options
from judges.marks import needs_shared
from judges.models.controlled import CASES, parse
from judges.models.corpus import corpus_models
from judges.models.quantized_graphs import draw_quantized_model
from judges.models.random_graphs import draw_feeds, draw_model
from judges.mxnet.corpus import OUTSIDE_CODE, corpus_graphs
from judges.paths import SHARED
from judges.program import nnferry, run_nnferry
from judges.runtime import run_onnxruntime

# ONNX Runtime is too coarse a judge of these. test_onnx_corpus.py holds the engine to a finer one.
JUDGED_BY_THE_ENGINE = {"candy_coreml", "llama_genai_fp16", "yunet_dynamic"}
TRAINED = [graph for graph in corpus_graphs() if graph.trained and graph.name not in OUTSIDE_CODE]


def saved(model, folder):
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def compiled(path, feeds, folder, *options, threads=1):
    return Library(compile_model(path, folder / "lib", *shape_options(feeds), *options), threads)


def assert_gives(library, feeds, expected):
    actual = library.run(feeds)
    assert len(actual) == len(expected)
    for found, (name, value) in zip(actual.values(), expected.items(), strict=True):
        if isinstance(value, list):  # ZipMap's maps
            value = np.float32([[row[key] for key in sorted(row)] for row in value])
        assert_close(found, value, name)


@pytest.mark.parametrize("name", CASES)
def test_control_flow_and_counts(name, tmp_path):
    text, samples = CASES[name]
    path = saved(parse(text), tmp_path)
    library = Library(compile_model(path, tmp_path / "lib"))
    for feeds in samples * 2:  # no run may depend on the one before
        assert_gives(library, feeds, run_onnxruntime(path, feeds))


@pytest.mark.parametrize(
    "node",
    [
        "Hardmax<axis = 1>",
        "ThresholdedRelu<alpha = 0.2>",
        "LpPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>",
    ],
)
def test_operators_without_steps_are_decomposed(node, tmp_path):
    model = parse(f"g (float[2,3,4,5] x) => (float[2,3,4,5] y) {{ y = {node}(x) }}")
    feeds = {"x": np.random.default_rng(0).standard_normal((2, 3, 4, 5), np.float32)}
    assert_gives(compiled(saved(model, tmp_path), feeds, tmp_path), feeds, run_onnxruntime(model, feeds))


def test_threads_may_cut_tiles_that_the_library_has_no_code_for(tmp_path):
    model = parse("g (float[1,2048,9,9] x) => (float[1,7,9,9] y) { y = Conv<pads = [2, 2, 2, 2]>(x, w) }")
    rng = np.random.default_rng(0)
    weights = rng.standard_normal((7, 2048, 5, 5), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    feeds = {"x": rng.standard_normal((1, 2048, 9, 9), np.float32)}
    library = compiled(saved(model, tmp_path), feeds, tmp_path, threads=8)
    assert_gives(library, feeds, run_onnxruntime(model, feeds))


@pytest.mark.parametrize("seed", range(24))
def test_random_graphs(seed, tmp_path):
    model = draw_model(seed)
    feeds = draw_feeds(model, np.random.default_rng(seed), batch=1 + seed % 3)
    library = compiled(saved(model, tmp_path), feeds, tmp_path, threads=1 + seed % 2)
    assert_gives(library, feeds, run_onnxruntime(model, feeds))


@pytest.mark.parametrize("seed", range(8))
def test_quantized_graphs(seed, tmp_path):
    model, feeds = draw_quantized_model(seed)
    assert_gives(compiled(saved(model, tmp_path), feeds, tmp_path), feeds, run_onnxruntime(model, feeds))


def test_float16_weights_stay_that_small(tmp_path):
    weights = np.random.default_rng(0).uniform(-1, 1, (64, 64, 1, 1)).astype(np.float16)
    model = parse("g (float16[1,64,3,3] x) => (float16[1,64,3,3] y) { y = Conv(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    library = Library(compile_model(saved(model, tmp_path), tmp_path / "lib"))
    assert library.report["weight_bytes"] < 1.1 * weights.nbytes
    x = np.zeros((1, 64, 3, 3), np.float16)
    x[0, 5] = 1
    np.testing.assert_array_equal(library.run({"x": x})["y"][0, :, 1, 1], weights[:, 5, 0, 0])


@needs_shared
@pytest.mark.parametrize("model", corpus_models(), ids=lambda model: model.name)
def test_real_models(model, tmp_path):
    feeds = model.feeds()
    if model.name in JUDGED_BY_THE_ENGINE:
        feeds = (
            {name: 255 * values for name, values in feeds.items()} if model.name == "candy_coreml" else feeds
        )
        expected = run_nnferry(model.path, feeds, tmp_path)
    else:
        expected = run_onnxruntime(model.path, feeds)
    assert_gives(compiled(model.path, feeds, tmp_path, "--no-verify"), feeds, expected)


@needs_shared
@pytest.mark.parametrize("path", sorted(SHARED.glob("corpus/deploy/*.onnx")), ids=lambda path: path.stem)
def test_exported_models(path, tmp_path):
    feeds = dict(np.load(path.with_suffix(".npz")))
    assert_gives(compiled(path, feeds, tmp_path), feeds, run_onnxruntime(path, feeds))


@needs_shared
@pytest.mark.parametrize("graph", TRAINED, ids=lambda graph: graph.name)
def test_trained_checkpoints(graph, tmp_path):
    """tests/judged/mxnet/test_corpus.py holds the translations to MXNet."""
    feeds = graph.inputs()
    options = ["--params", graph.trained, *shape_options(feeds), "--no-verify"]
    library = Library(compile_model(graph.symbol, tmp_path / "lib", *options))
    nnferry("convert", graph.symbol, "-o", tmp_path / "model.onnx", *options)
    taken = json.loads(nnferry("inspect", tmp_path / "model.onnx", "--json").stdout)["inputs"]
    feeds = {port["name"]: feeds[port["name"]] for port in taken}
    expected = run_onnxruntime(tmp_path / "model.onnx", feeds)
    if graph.kind == "sampler":
        assert [each.shape for each in library.run(feeds).values()] == [
            each.shape for each in expected.values()
        ]
    else:
        assert_gives(library, feeds, expected)
