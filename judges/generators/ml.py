"""Random nodes of the operators of ai.onnx.ml."""

from collections import defaultdict

import numpy as np

from judges.generators.cases import Case, int64s, integer, integers, pick, some_shape, tensor

FEATURES = 3
TRANSFORMS = [None, "NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]
TESTS = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
NUMBERS = [np.float32, np.float64, np.int32, np.int64]


def ml_case(operator, opset, inputs, attributes, outputs=1):
    return Case(operator, opset, inputs, dict(attributes), outputs, domain="ai.onnx.ml")


def floats(rng, count, low=-1.0, high=1.0):
    return rng.uniform(low, high, count).tolist()


def rows(rng, dtype=np.float32):
    return tensor(rng, [integer(rng, 1, 6), FEATURES], dtype, -2, 2)


def whole_rows(rng, dtype):
    """Values that often equal a threshold, and some that are missing."""
    x = rows(rng, np.int64).astype(dtype)
    if x.dtype.kind == "f":
        x[rng.random(x.shape) < 0.2] = np.nan
    return x


def labels(rng, count, integer_name):
    numbers = (rng.permutation(count) * 3 + 2).tolist()
    return pick(rng, {integer_name: numbers}, {"classlabels_strings": [f"c{n}" for n in numbers]})


def append_row(table, **row):
    for name, value in row.items():
        table[name].append(value)


def named_trees(rng, prefix, leaf_targets, low=-1.0, high=1.0):
    """Node i branches to 2i+1 and 2i+2. `leaf_targets` draws the targets of one leaf."""
    table = defaultdict(list)
    for tree in range(integer(rng, 1, 3)):
        branches = integer(rng, 0, 4)
        for node in range(2 * branches + 1):
            is_leaf = node >= branches
            append_row(
                table,
                nodes_treeids=tree,
                nodes_nodeids=node,
                nodes_modes="LEAF" if is_leaf else pick(rng, *TESTS),
                nodes_featureids=integer(rng, 0, FEATURES - 1),
                nodes_values=integer(rng, -2, 2) / 2,
                nodes_truenodeids=0 if is_leaf else 2 * node + 1,
                nodes_falsenodeids=0 if is_leaf else 2 * node + 2,
                nodes_missing_value_tracks_true=integer(rng, 0, 1),
            )
            for target in leaf_targets() if is_leaf else []:
                weight = {"treeids": tree, "nodeids": node, "ids": target, "weights": rng.uniform(low, high)}
                append_row(table, **{f"{prefix}_{name}": value for name, value in weight.items()})
    return table


def some_targets(rng, count):
    return lambda: rng.permutation(count)[: integer(rng, 1, count)].tolist()


def tree_regressor(rng):
    targets = integer(rng, 1, 3)
    attributes = named_trees(rng, "target", some_targets(rng, targets)) | {
        "n_targets": targets,
        "aggregate_function": pick(rng, None, "AVERAGE", "SUM", "MIN", "MAX"),
        "base_values": pick(rng, None, floats(rng, targets)),
        "post_transform": pick(rng, *TRANSFORMS),
    }
    x = whole_rows(rng, pick(rng, np.float32, np.float64))
    return ml_case("TreeEnsembleRegressor", pick(rng, 1, 3), [x], attributes)


def tree_probit(rng):
    targets = integer(rng, 1, 2)
    attributes = named_trees(rng, "target", lambda: range(targets), 0.02, 0.15)
    attributes |= {"n_targets": targets, "post_transform": "PROBIT"}
    return ml_case("TreeEnsembleRegressor", 3, [rows(rng)], attributes)


def tree_classifier(rng):
    classes = integer(rng, 3, 4)
    attributes = named_trees(rng, "class", some_targets(rng, classes)) | {
        "base_values": pick(rng, None, floats(rng, classes)),
        "post_transform": pick(rng, *TRANSFORMS),
    }
    attributes |= labels(rng, classes, "classlabels_int64s")
    return ml_case(
        "TreeEnsembleClassifier", pick(rng, 1, 3), [whole_rows(rng, pick(rng, *NUMBERS))], attributes, 2
    )


def tree_classifier_with_one_score(rng):
    named = pick(rng, 0, 0, 1)
    attributes = named_trees(rng, "class", lambda: [named], low=pick(rng, 0.0, -1.0)) | {
        "base_values": None if named else pick(rng, None, floats(rng, 1)),
        "post_transform": pick(rng, *TRANSFORMS),
    }
    attributes |= labels(rng, 2, "classlabels_int64s")
    return ml_case("TreeEnsembleClassifier", pick(rng, 1, 3), [rows(rng)], attributes, 2)


def tree_ensemble(rng):
    dtype, targets = pick(rng, np.float32, np.float64), integer(rng, 1, 3)
    table, members, leaves = defaultdict(list), [], 0
    for _ in range(integer(rng, 1, 3)):
        root, branches = len(table["nodes_modes"]), integer(rng, 1, 4)
        table["tree_roots"].append(root)
        for node in range(branches):
            mode = integer(rng, 0, 6)
            members += [*map(float, rng.permutation([-2, -1, 1, 2])[:2]), np.nan] if mode == 6 else []
            append_row(
                table,
                nodes_modes=mode,
                nodes_featureids=integer(rng, 0, FEATURES - 1),
                nodes_splits=integer(rng, -2, 2) / 2,
                nodes_missing_value_tracks_true=integer(rng, 0, 1),
            )
            for side, child in (("true", 2 * node + 1), ("false", 2 * node + 2)):
                is_leaf = child >= branches
                table[f"nodes_{side}leafs"].append(int(is_leaf))
                table[f"nodes_{side}nodeids"].append(leaves if is_leaf else root + child)
                leaves += is_leaf
    attributes = table | {
        "nodes_modes": np.uint8(table["nodes_modes"]),
        "nodes_splits": np.array(table["nodes_splits"], dtype),
        "membership_values": np.array(members, dtype) if members else None,
        "leaf_targetids": integers(rng, 0, targets - 1, leaves),
        "leaf_weights": tensor(rng, [leaves], dtype),
        "n_targets": targets,
        "aggregate_function": integer(rng, 0, 3),
        "post_transform": pick(rng, 0, 3),  # ONNX Runtime swaps 1 and 2
    }
    return ml_case("TreeEnsemble", 5, [whole_rows(rng, dtype)], attributes)


def linear_regressor(rng):
    targets = integer(rng, 1, 3)
    attributes = {
        "targets": targets,
        "coefficients": floats(rng, targets * FEATURES),
        "intercepts": pick(rng, None, floats(rng, targets)),
        "post_transform": pick(rng, *TRANSFORMS),
    }
    return ml_case("LinearRegressor", 1, [rows(rng)], attributes)


def linear_classifier(rng):
    scores = integer(rng, 1, 4)
    attributes = labels(rng, max(scores, 2), "classlabels_ints") | {
        "coefficients": floats(rng, scores * FEATURES),
        "intercepts": floats(rng, scores),
        "multi_class": pick(rng, None, 1),
        "post_transform": pick(rng, *TRANSFORMS),
    }
    x = rows(rng, pick(rng, *NUMBERS))
    return ml_case("LinearClassifier", 1, [pick(rng, x, x, x[0])], attributes, 2)


def svm_kernel(rng, vectors):
    return {
        "kernel_type": pick(rng, "LINEAR", "POLY", "RBF", "SIGMOID"),
        "kernel_params": [rng.uniform(0.1, 0.5), rng.uniform(-1, 1), float(integer(rng, 1, 3))],
        "support_vectors": floats(rng, vectors * FEATURES) or None,
        "post_transform": pick(rng, *TRANSFORMS),
    }


def svm_regressor(rng):
    vectors = integer(rng, 0, 4)
    attributes = svm_kernel(rng, vectors) | {
        "n_supports": vectors,
        "coefficients": floats(rng, vectors or FEATURES),
        "rho": floats(rng, 1),
        "one_class": pick(rng, None, None, 1),
    }
    return ml_case("SVMRegressor", 1, [rows(rng)], attributes)


def svm_classifier(rng):
    classes = integer(rng, 2, 4)
    counts, pairs = integers(rng, 1, 3, classes), classes * (classes - 1) // 2
    attributes = svm_kernel(rng, sum(counts)) | labels(rng, classes, "classlabels_ints")
    attributes |= {
        "vectors_per_class": counts,
        "coefficients": floats(rng, (classes - 1) * sum(counts)),
        "rho": floats(rng, pairs),
    }
    attributes |= pick(rng, {}, {"prob_a": floats(rng, pairs), "prob_b": floats(rng, pairs)})
    return ml_case("SVMClassifier", 1, [rows(rng, pick(rng, *NUMBERS))], attributes, 2)


def svm_classifier_without_vectors(rng):
    classes = integer(rng, 3, 4)  # of two, ONNX Runtime names the second even where the first scores higher
    attributes = svm_kernel(rng, 0) | labels(rng, classes, "classlabels_ints")
    attributes |= {"coefficients": floats(rng, classes * FEATURES), "rho": floats(rng, 1)}
    return ml_case("SVMClassifier", 1, [rows(rng)], attributes, 2)


SYMBOLS = {
    "strings": np.array(["a", "", "é", "bb"], object),
    "int64s": np.int64([0, -7, 2**60 + 1, 2**60]),
    "floats": np.float32([0, 1.5, -2, np.nan]),
}


def some_symbols(rng, kind):
    return np.array(rng.choice(SYMBOLS[kind], some_shape(rng, 1, 3)))


def label_encoder(rng):
    keys, values = pick(rng, *SYMBOLS), pick(rng, *SYMBOLS)
    attributes = {
        f"keys_{keys}": rng.permutation(SYMBOLS[keys])[:3].tolist(),
        f"values_{values}": SYMBOLS[values][:3].tolist(),
        f"default_{values[:-1]}": pick(rng, None, SYMBOLS[values].tolist()[1]),
    }
    return ml_case("LabelEncoder", pick(rng, 2, 4), [some_symbols(rng, keys)], attributes)


def two_way_encoders(rng):
    x, names = some_symbols(rng, pick(rng, "strings", "int64s")), SYMBOLS["strings"][:3].tolist()
    defaults = {"default_int64": 9, "default_string": "other"}
    mapper = {"cats_strings": names, "cats_int64s": SYMBOLS["int64s"][:3].tolist()}
    operator, table = pick(rng, ("CategoryMapper", mapper), ("LabelEncoder", {"classes_strings": names}))
    return ml_case(operator, 1, [x], table | defaults)


def one_hot_encoder(rng):
    numbers = tensor(rng, some_shape(rng, 1, 3), pick(rng, np.float32, np.float64, np.int64))
    x, table = pick(
        rng,
        (numbers, {"cats_int64s": [2, 0, -1]}),
        (some_symbols(rng, "strings"), {"cats_strings": ["é", "a"]}),
    )
    return ml_case("OneHotEncoder", 1, [x], table)


def array_feature_extractor(rng):
    x = tensor(rng, some_shape(rng, 1, 3, empty=0), pick(rng, *NUMBERS))
    indices = int64s(rng.integers(0, x.shape[-1], some_shape(rng, 0, 2, empty=0)))
    return ml_case("ArrayFeatureExtractor", 1, [x, indices], {})


def feature_vectorizer(rng):
    batch, dtype = pick(rng, [], [1], [3]), pick(rng, *NUMBERS)
    inputs = [tensor(rng, [*batch, width], dtype) for width in integers(rng, 1, 3, integer(rng, 1, 3))]
    return ml_case("FeatureVectorizer", 1, inputs, {"inputdimensions": integers(rng, 1, 3, len(inputs))})


def binarizer(rng):
    return ml_case(
        "Binarizer", 1, [tensor(rng, some_shape(rng)).round()], {"threshold": pick(rng, None, 1.0)}
    )


def imputer(rng):
    count = pick(rng, 1, FEATURES)
    if rng.random() < 0.5:
        attributes = {"imputed_value_int64s": integers(rng, 5, 9, count), "replaced_value_int64": 1}
        return ml_case("Imputer", 1, [rows(rng, np.int64)], attributes)
    attributes = {"imputed_value_floats": floats(rng, count), "replaced_value_float": pick(rng, 0.0, np.nan)}
    return ml_case("Imputer", 1, [whole_rows(rng, np.float32)], attributes)


def scaler(rng):
    count = pick(rng, 1, FEATURES)
    attributes = {"offset": floats(rng, count), "scale": floats(rng, count)}
    return ml_case("Scaler", 1, [rows(rng, pick(rng, *NUMBERS))], attributes)


def normalizer(rng):
    x = tensor(rng, some_shape(rng, 1, 2, empty=0), pick(rng, *NUMBERS), -2, 2)
    return ml_case("Normalizer", 1, [x], {"norm": pick(rng, "MAX", "L1", "L2")})


GENERATORS = [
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
]
