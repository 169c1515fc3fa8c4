"""The operators of ai.onnx.ml, on random attributes and shapes, against ONNX Runtime."""

import numpy as np
import onnx
import pytest

from judges.backend.data_sets import read_values, write_values
from judges.compare import assert_close
from judges.generators.agreement import assert_agrees
from judges.generators.cases import build_model, int64s
from judges.generators.ml import FEATURES, GENERATORS, ml_case, named_trees
from judges.program import EXECUTORS, nnferry
from judges.runtime import run_onnxruntime


@pytest.mark.parametrize("generator", GENERATORS)
def test_agrees_with_onnxruntime(generator, tmp_path):
    assert_agrees(generator, tmp_path)


def run_alone(case, folder, status=0):
    model, feeds = build_model([case])
    onnx.save(model, folder / "model.onnx")
    np.savez(folder / "in.npz", **feeds)
    return nnferry(
        "run", folder / "model.onnx", "--inputs", folder / "in.npz", "-o", folder / "y.npy", status=status
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_forest_takes_more_rows_than_one_block(seed, tmp_path):
    rng = np.random.default_rng(seed)
    x = rng.choice(np.float32([-1, -0.5, 0, 0.25, 1, np.nan]), (1030, FEATURES))
    attributes = named_trees(rng, "target", lambda: [0, 1]) | {"n_targets": 2}
    case = ml_case("TreeEnsembleRegressor", 3, [x], attributes)
    run_alone(case, tmp_path)
    [expected] = run_onnxruntime(*build_model([case])).values()
    assert_close(np.load(tmp_path / "y.npy"), expected)


def stump(**changes):
    """Gives the scores [ln 3, 0] for its input."""
    attributes = {
        "tree_roots": [0],
        "n_targets": 2,
        "nodes_modes": np.uint8([0]),
        "nodes_featureids": [0],
        "nodes_splits": np.float32([1]),
        "nodes_trueleafs": [1],
        "nodes_truenodeids": [0],
        "nodes_falseleafs": [1],
        "nodes_falsenodeids": [1],
        "leaf_targetids": [0, 1],
        "leaf_weights": np.float32([np.log(3), 5]),
    }
    return ml_case("TreeEnsemble", 5, [np.float32([[0.5]])], attributes | changes)


def outputs_of_both(signature, node, x, folder):
    """For each executor, its output and ONNX Runtime's."""
    header = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 1]>'
    model = onnx.parser.parse_model(f"{header} maps {signature} {{ y = ai.onnx.ml.{node}(x) }}")
    onnx.save(model, folder / "model.onnx")
    write_values(folder / "in", "input", model.graph.input, [x])
    plain = {key: np.asarray(value).item() for key, value in x.items()} if isinstance(x, dict) else x
    expected = run_onnxruntime(model, {"x": plain})["y"]
    for options in EXECUTORS.values():
        nnferry("run", folder / "model.onnx", "--inputs", folder / "in", "-o", folder / "out", *options)
        yield read_values(folder / "out", "output", model.graph.output)[0], expected


SPARSE = {3: np.float32(1.5), 0: np.float32(-2.25)}


@pytest.mark.parametrize(("transform", "expected"), [(1, [0.75, 0.25]), (2, [0.75, 0.5])])
def test_tree_ensemble_numbers_softmax_and_logistic_as_specified(transform, expected, tmp_path):
    run_alone(stump(post_transform=transform), tmp_path)
    assert_close(np.load(tmp_path / "y.npy"), np.float32([expected]))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (stump(nodes_trueleafs=[0]), "form a cycle"),
        (stump(nodes_truenodeids=[2]), "leaf 2 is outside [0, 2)"),
        (stump(nodes_featureids=[1]), "feature 1 is outside [0, 1)"),
        (stump(leaf_targetids=[0, 2]), "target 2 is outside [0, 2)"),
        (stump(tree_roots=[-1]), "root -1 is outside [0, 1)"),
        (stump(nodes_modes=np.uint8([6])), "no set for node 0"),
        (stump(nodes_falseleafs=[1, 1]), "'nodes_falseleafs' has 2 values; it needs 1"),
        (ml_case("LinearRegressor", 1, [np.float32([[1, 2]])], {"coefficients": [1.0]}), "the features of"),
        (ml_case("ArrayFeatureExtractor", 1, [np.float32([1]), int64s([1])], {}), "index 1 is outside"),
        (ml_case("OneHotEncoder", 1, [int64s([1])], {"cats_int64s": [2], "zeros": 0}), "in no category"),
    ],
)
def test_a_broken_model_is_explained(case, message, tmp_path):
    assert message in run_alone(case, tmp_path, status=2).stderr


@pytest.mark.parametrize(
    ("signature", "node", "x"),
    [
        ("(map(int64, float) x) => (float[] y)", "DictVectorizer<int64_vocabulary=[3,1,0]>", SPARSE),
        (
            "(map(string, float) x) => (float[] y)",
            'DictVectorizer<string_vocabulary=["b","a"]>',
            {"a": SPARSE[3]},
        ),
        ("(map(int64, float) x) => (float[] y)", "CastMap", SPARSE),
        (
            "(map(int64, float) x) => (int64[] y)",
            'CastMap<cast_to="TO_INT64", map_form="SPARSE", max_map=5>',
            SPARSE,
        ),
        (
            "(map(int64, float) x) => (string[] y)",
            'CastMap<cast_to="TO_STRING", map_form="SPARSE", max_map=5>',
            SPARSE,
        ),
    ],
)
def test_maps_become_tensors(signature, node, x, tmp_path):
    for actual, expected in outputs_of_both(signature, node, x, tmp_path):
        assert_close(actual, expected)


@pytest.mark.parametrize(("key", "names"), [("int64", "[7,2]"), ("string", '["b","a"]')])
def test_zip_map(key, names, tmp_path):
    signature = f"(float[N,2] x) => (seq(map({key}, float)) y)"
    x = np.float32([[0.25, 0.75], [1, 0], [0.5, 0.125]])
    for actual, expected in outputs_of_both(signature, f"ZipMap<classlabels_{key}s={names}>", x, tmp_path):
        maps = [{k.decode() if isinstance(k, bytes) else k: v for k, v in row.items()} for row in actual]
        assert maps == expected
