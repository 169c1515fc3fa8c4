"""The operators of ai.onnx.ml, on random attributes and shapes, against ONNX Runtime."""

import numpy as np
import pytest

from judges.compare import assert_close
from judges.generators.agreement import assert_agrees
from judges.generators.cases import int64s
from judges.generators.ml import (
    SPARSE,
    array_feature_extractor,
    binarizer,
    feature_vectorizer,
    imputer,
    label_encoder,
    linear_classifier,
    linear_regressor,
    ml_case,
    normalizer,
    one_hot_encoder,
    outputs_of_both,
    run_alone,
    scaler,
    stump,
    svm_classifier,
    svm_classifier_without_vectors,
    svm_regressor,
    tree_classifier,
    tree_classifier_with_one_score,
    tree_ensemble,
    tree_probit,
    tree_regressor,
    two_way_encoders,
)


@pytest.mark.parametrize(
    "generator",
    [
        tree_regressor,
        tree_probit,
        tree_classifier,
        tree_classifier_with_one_score,
        tree_ensemble,
        linear_regressor,
        linear_classifier,
        svm_regressor,
        svm_classifier,
        svm_classifier_without_vectors,
        label_encoder,
        two_way_encoders,
        one_hot_encoder,
        array_feature_extractor,
        feature_vectorizer,
        binarizer,
        imputer,
        scaler,
        normalizer,
    ],
)
def test_agrees_with_onnxruntime(generator, tmp_path):
    assert_agrees(generator, tmp_path)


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
