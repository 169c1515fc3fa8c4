"""ai.onnx.ml as plain tensor operators, held to ONNX Runtime's run of the original."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from judges.program import nnferry
from judges.runtime import run_onnxruntime

RNG = np.random.default_rng(1)
GRID = (RNG.integers(-4, 5, (300, 4)) / 2).astype(np.float32)  # it meets the thresholds exactly
GRID[0] = 0
WITH_GAPS = np.where(RNG.random(GRID.shape) < 0.2, RNG.choice([np.nan, np.inf, -np.inf], GRID.shape), GRID)
WITH_GAPS = WITH_GAPS.astype(np.float32)
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]


def reals(count):
    return RNG.normal(size=count).tolist()


def ml_node(op_type, inputs=("x",), outputs=None, **attributes):
    outputs = outputs or (["label", "y"] if op_type.endswith("Classifier") else ["y"])
    return helper.make_node(op_type, inputs, outputs, domain="ai.onnx.ml", **attributes)


def model_of(nodes, x, outputs, version=3, weights=()):
    given = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), ["N", *x.shape[1:]])
    imports = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", version)]
    graph = helper.make_graph(
        nodes, "g", [given], [onnx.ValueInfoProto(name=name) for name in outputs], weights
    )
    model = helper.make_model(graph, opset_imports=imports, ir_version=10)
    for port, found in zip(model.graph.output, run_onnxruntime(model, {"x": x}).values(), strict=True):
        if isinstance(found, np.ndarray):
            dtype = helper.np_dtype_to_tensor_dtype(found.dtype)
            port.type.CopyFrom(helper.make_tensor_type_proto(dtype, [None] * found.ndim))
    return model


@pytest.fixture
def check(tmp_path):
    def run(node, x=GRID, options=("--without", "ai.onnx.ml"), **settings):
        model = model_of([node], x, node.output, **settings)
        onnx.save(model, tmp_path / "in.onnx")
        nnferry("convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *options)
        result = onnx.load(tmp_path / "out.onnx")
        assert [entry.domain for entry in result.opset_import] == [""]
        found = run_onnxruntime(result, {"x": x})
        for name, expected in run_onnxruntime(model, {"x": x}).items():
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(found[name], expected, rtol=1e-4, atol=1e-5, strict=True)
            else:
                np.testing.assert_array_equal(found[name], expected, strict=True)
        return result

    return run


def support_vectors(classes, kernel, **more):
    return ml_node(
        "SVMClassifier",
        classlabels_ints=range(5, 5 + classes),
        vectors_per_class=[2] * classes,
        support_vectors=reals(8 * classes),
        coefficients=reals(2 * classes * (classes - 1)),
        rho=reals(classes * (classes - 1) // 2),
        kernel_type=kernel,
        kernel_params=[0.3, 0.5, 3.0],
        **more,
    )


def linear_classifier(scores, transform, **labels):
    weights = {"coefficients": reals(4 * scores), "intercepts": reals(scores)}
    return ml_node("LinearClassifier", post_transform=transform, **weights, **labels)


NODES = [
    ml_node("Scaler", offset=reals(4), scale=reals(4)),
    *(ml_node("Normalizer", norm=norm) for norm in ["MAX", "L1", "L2"]),
    ml_node("Binarizer", threshold=0.5),
    ml_node("Imputer", imputed_value_floats=reals(4), replaced_value_float=1.0),
    ml_node("FeatureVectorizer", ["x", "x"], inputdimensions=[3, 6]),
    ml_node("OneHotEncoder", cats_int64s=[1, -2, 0]),
    ml_node("LabelEncoder", keys_floats=[0.5, -1.0], values_int64s=[7, 1 << 40], default_int64=3),
    ml_node("LinearRegressor", coefficients=reals(8), intercepts=reals(2), targets=2),
    linear_classifier(3, "SOFTMAX", classlabels_ints=[0, 1, 2]),
    linear_classifier(3, "SOFTMAX_ZERO", classlabels_strings=["a", "b", "c"]),
    linear_classifier(2, "LOGISTIC", classlabels_ints=[4, 9]),
    linear_classifier(1, "NONE", classlabels_ints=[4, 9]),
    *(support_vectors(3, kernel) for kernel in ["LINEAR", "POLY", "RBF", "SIGMOID"]),
    support_vectors(2, "RBF"),
    support_vectors(2, "RBF", prob_a=[-2.0], prob_b=[0.1]),
    support_vectors(4, "LINEAR", prob_a=reals(6), prob_b=reals(6)),
    ml_node(
        "SVMRegressor",
        n_supports=3,
        support_vectors=reals(12),
        coefficients=reals(3),
        rho=[0.5],
        kernel_type="RBF",
        kernel_params=[0.3, 0.0, 0.0],
    ),
]


@pytest.mark.parametrize("node", NODES, ids=lambda node: node.op_type)
def test_operator(check, node):
    check(node)


def test_missing_values(check):
    check(ml_node("Imputer", imputed_value_floats=reals(4), replaced_value_float=np.nan), WITH_GAPS)


def test_chosen_features(check):
    check(
        ml_node("ArrayFeatureExtractor", ["x", "i"]), weights=[numpy_helper.from_array(np.array([3, 0]), "i")]
    )


def forest(prefix, trees, depth, targets, modes, weights):
    """Attributes of full trees. `weights` gives the pairs of a target and a value for one leaf."""
    branches, count = 2**depth - 1, 2 ** (depth + 1) - 1
    places = [(tree, node) for tree in range(trees) for node in range(count)]
    leaves = [(tree, node, *pair) for tree, node in places if node >= branches for pair in weights(targets)]
    thresholds = [*(np.arange(-3, 4) / 2), np.inf, -np.inf] if len(modes) > 1 else np.arange(-3, 4) / 2
    return {
        "nodes_treeids": [tree for tree, _ in places],
        "nodes_nodeids": [node for _, node in places],
        "nodes_modes": [str(RNG.choice(modes)) if node < branches else "LEAF" for _, node in places],
        "nodes_featureids": RNG.integers(0, 4, len(places)).tolist(),
        "nodes_values": RNG.choice(thresholds, len(places)).tolist(),
        "nodes_missing_value_tracks_true": RNG.integers(0, 2, len(places)).tolist(),
        "nodes_truenodeids": [2 * node + 1 if node < branches else 0 for _, node in places],
        "nodes_falsenodeids": [2 * node + 2 if node < branches else 0 for _, node in places],
    } | {
        f"{prefix}_{name}": list(column)
        for name, column in zip(
            ["treeids", "nodeids", "ids", "weights"], zip(*leaves, strict=True), strict=True
        )
    }


def one_margin(targets):
    return [(int(RNG.integers(targets)), RNG.normal())]


def shares(targets):
    return [(target, RNG.random() / 100) for target in range(targets)]


@pytest.mark.parametrize("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
def test_regression_trees_with_every_test(check, aggregate):
    trees = forest("target", 4, 3, 2, MODES, one_margin)
    check(
        ml_node("TreeEnsembleRegressor", n_targets=2, aggregate_function=aggregate, **trees),
        WITH_GAPS,
    )


def test_probit(check):
    trees = forest("target", 1, 4, 1, MODES[:1], lambda _: [(0, RNG.uniform(0.01, 0.4))])
    check(ml_node("TreeEnsembleRegressor", n_targets=1, base_values=[0.3], post_transform="PROBIT", **trees))


@pytest.mark.parametrize(
    ("classes", "scored", "weights", "transform"),
    [(3, 3, one_margin, "SOFTMAX"), (2, 1, one_margin, "LOGISTIC"), (2, 1, shares, "NONE")],
)
def test_classification_trees(check, classes, scored, weights, transform):
    trees = forest("class", 3, 3, scored, MODES[:1], weights)
    check(
        ml_node(
            "TreeEnsembleClassifier", classlabels_int64s=range(classes), post_transform=transform, **trees
        )
    )


def test_a_large_forest_stays_small(check):
    node = ml_node(
        "TreeEnsembleClassifier",
        classlabels_int64s=[3, 5, 8],
        **forest("class", 100, 6, 3, MODES[:1], shares),
    )
    result = check(node)
    assert len(result.graph.node) < 70
    assert result.ByteSize() < node.ByteSize()


def test_trees_with_sets(check):
    node = ml_node(
        "TreeEnsemble",
        n_targets=1,
        tree_roots=[0],
        nodes_modes=numpy_helper.from_array(np.array([6, 1], np.uint8)),
        nodes_featureids=[0, 2],
        nodes_splits=numpy_helper.from_array(np.array([0, 0.5], np.float32)),
        membership_values=numpy_helper.from_array(np.array([2, -1, 0, np.nan], np.float32)),
        nodes_truenodeids=[1, 0],
        nodes_trueleafs=[0, 1],
        nodes_falsenodeids=[2, 1],
        nodes_falseleafs=[1, 1],
        leaf_targetids=[0, 0, 0],
        leaf_weights=numpy_helper.from_array(np.array([1, 10, 100], np.float32)),
    )
    check(node, np.round(GRID), version=5)  # ONNX Runtime has only sets of integers


def test_trees_for_a_runtime_without_indices(check, tmp_path):
    operators = {"*": {"types": ["float"]}, "Gather": False, "GatherElements": False, "Cast": False}
    (tmp_path / "board.json").write_text(
        json.dumps({"format": 1, "opsets": {"ai.onnx": 17}, "operators": operators})
    )
    node = ml_node("TreeEnsembleRegressor", n_targets=2, **forest("target", 5, 3, 2, MODES[:4], one_margin))
    check(node, options=["--target", tmp_path / "board.json"])


def test_zip_map_becomes_its_tensor(tmp_path):
    labels = [7, 2, 5]
    nodes = [
        linear_classifier(3, "SOFTMAX", classlabels_ints=labels),
        ml_node("ZipMap", ["y"], ["maps"], classlabels_int64s=labels),
    ]
    model = model_of(nodes, GRID, ["label", "maps"])
    scalar = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    model.graph.output[1].type.CopyFrom(
        helper.make_sequence_type_proto(helper.make_map_type_proto(TensorProto.INT64, scalar))
    )
    onnx.save(model, tmp_path / "in.onnx")
    ran = nnferry(
        "convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--without", "ai.onnx.ml", "--strict"
    )
    assert "its columns are the classes 7, 2, 5" in ran.stdout + ran.stderr
    expected = [[row[label] for label in labels] for row in run_onnxruntime(model, {"x": GRID})["maps"]]
    np.testing.assert_allclose(
        run_onnxruntime(tmp_path / "out.onnx", {"x": GRID})["maps"], expected, atol=1e-6
    )


@pytest.mark.parametrize(
    ("key", "reader", "given"),
    [
        ("string", 'DictVectorizer<string_vocabulary=["b","c","a"]>', {"a": 3.0, "b": -1.0}),
        ("int64", 'CastMap<map_form="SPARSE", max_map=3>', {0: -1.0, 2: 3.0}),
    ],
)
def test_a_map_input_becomes_its_row(tmp_path, key, reader, given):
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["ai.onnx.ml": 1]>
        g (map({key}, float) x) => (float[1,1] y) {{
            row = ai.onnx.ml.{reader}(x)
            y = ai.onnx.ml.LinearRegressor<coefficients=[1.0,10.0,100.0]>(row) }}""")
    onnx.save(model, tmp_path / "in.onnx")
    ran = nnferry(
        "convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--without", "ai.onnx.ml", "--strict"
    )
    assert "its columns are the keys" in ran.stderr
    found = run_onnxruntime(tmp_path / "out.onnx", {"x": np.array([[-1, 0, 3]], np.float32)})
    assert found["y"] == run_onnxruntime(model, {"x": given})["y"] == 299
