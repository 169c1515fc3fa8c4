"""Nodes that ONNX Runtime computes unlike the standard, each beside a similar node on which both agree."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

LARGEST = 2**63 - 1
ML = "ai.onnx.ml"


@dataclass
class Form:
    operator: str
    opset: int
    operands: list[Any]
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1
    domain: str = ""

    def model(self):
        """All operands are constants, so that `simplify` folds the node with nnferry's semantics."""
        names = ["" if value is None else f"in{i}" for i, value in enumerate(self.operands)]
        weights = [
            numpy_helper.from_array(np.asarray(value), name)
            for name, value in zip(names, self.operands, strict=True)
            if name
        ]
        outputs = [f"out{i}" for i in range(self.outputs)]
        # ONNX Runtime refuses some of these values where it sees them while loading.
        hiding = helper.make_node("Identity", names[:1], ["first"])
        node = helper.make_node(
            self.operator, ["first", *names[1:]], outputs, domain=self.domain, **self.attributes
        )
        ports = [helper.make_empty_tensor_value_info(name) for name in outputs]
        opsets = {"": 18} | {self.domain: self.opset}
        imports = [helper.make_opsetid(*entry) for entry in opsets.items()]
        return helper.make_model(
            helper.make_graph([hiding, node], "g", [], ports, weights), ir_version=10, opset_imports=imports
        )


def numbers(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)


def pair(form, operands=None, **attributes):
    """The form, and the same with other operands or attributes."""
    return form, replace(form, operands=operands or form.operands, attributes=form.attributes | attributes)


def one_hot():
    rest = [np.int64(4), np.float32([0, 1])]
    return pair(Form("OneHot", 9, [np.int64([1, -1]), *rest]), [np.int64([1, 3]), *rest])


def slice_backwards():
    def operands(end):
        return [numbers(5), *np.int64([[-1], [end], [0], [-1]])]

    return pair(Form("Slice", 13, operands(LARGEST)), operands(-LARGEST))


def non_zero():
    return pair(Form("NonZero", 13, [np.float32(1)]), [np.float32([1])])


def dilated_pool(operator):
    attributes = {"kernel_shape": [3], "dilations": [2], "auto_pad": "SAME_UPPER"}
    return pair(Form(operator, 19, [numbers(1, 1, 9)], attributes), auto_pad="VALID")


def wide_stride(operator, auto_pad, stride):
    x = numbers(1, 1, 60, 60)
    weights = [numbers(1, 1, 1, 1)] * (operator == "Conv")
    stride += len(weights)
    attributes = {"kernel_shape": [1, 1], "strides": [stride] * 2, "auto_pad": auto_pad}
    outputs = 2 if operator == "MaxPool" else 1  # without indices, ONNX Runtime refuses it
    return pair(Form(operator, 19, [x, *weights], attributes, outputs), strides=[stride - 1] * 2)


def scales_to_same_size():
    def operands(scale):
        return [numbers(1, 1, 3, 3), None, np.float32([1, 1, scale, scale])]

    return pair(Form("Resize", 18, operands(1.25), {"mode": "linear"}), operands(1.5))


def crop_to_same_size():
    def operands(size):
        return [
            numbers(1, 1, 4, 4),
            np.float32([0, 0, 0.2, 0.2, 1, 1, 0.8, 0.8]),
            None,
            np.int64([1, 1, size, 6]),
        ]

    attributes = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize"}
    return pair(Form("Resize", 18, operands(4), attributes), operands(5))


def ratio_along_negative_axes():
    attributes = {"axes": [-2, -1], "keep_aspect_ratio_policy": "not_larger"}
    return pair(
        Form("Resize", 18, [numbers(1, 1, 2, 4), None, None, np.int64([8, 8])], attributes), axes=[2, 3]
    )


def dilated_columns():
    def operands(blocks):
        return [numbers(1, 4, blocks), np.int64([9]), np.int64([2])]

    return pair(Form("Col2Im", 18, operands(6), {"dilations": [3]}), operands(8), dilations=[1])


def spare_bins():
    def operands(length):
        return [numbers(1, 5, 2), np.int64(length)]

    return pair(Form("DFT", 17, operands(4), {"inverse": 1, "onesided": 1}), operands(8))


def constant_input():
    form = Form("MeanVarianceNormalization", 13, [np.ones((2, 2, 2, 2), np.float32)])
    return form, Form("MeanVarianceNormalization", 8, form.operands, {"normalize_variance": 0})


def lone_query():
    def operands(queries):
        keys, past = numbers(1, 1, 3, 4), numbers(1, 1, 2, 4)
        return [numbers(1, 1, queries, 4), keys, keys, None, past, past]

    return pair(Form("Attention", 23, operands(1), {"is_causal": 1}, 3), operands(3))


def hidden_scores():
    x = numbers(1, 1, 2, 4)
    attributes = {"is_causal": 1, "qk_matmul_output_mode": 2}
    return pair(Form("Attention", 23, [x, x, x, None, x, x], attributes, 4), qk_matmul_output_mode=3)


def window_over_padding():
    attributes = {"num_heads": 1, "kv_num_heads": 1, "local_window_size": 2, "softcap": 0.5}
    x = numbers(2, 6, 8)
    operands = [x, x, x, None, None, np.int32([5, 2]), np.int32(6)]
    return pair(
        Form("GroupQueryAttention", 1, operands, attributes, 3, "com.microsoft"), local_window_size=-1
    )


def tree_transform():
    attributes = {
        "tree_roots": [0],
        "nodes_modes": numpy_helper.from_array(np.uint8([0])),
        "nodes_featureids": [0],
        "nodes_splits": numpy_helper.from_array(np.float32([0])),
        "nodes_trueleafs": [1],
        "nodes_truenodeids": [0],
        "nodes_falseleafs": [1],
        "nodes_falsenodeids": [1],
        "leaf_targetids": [0, 1],
        "leaf_weights": numpy_helper.from_array(np.float32([1, 2])),
        "n_targets": 2,
        "post_transform": 1,
    }
    return pair(Form("TreeEnsemble", 5, [numbers(4, 1)], attributes, domain=ML), post_transform=0)


def one_leaf(classes, weights, **attributes):
    attributes |= {
        f"nodes_{name}": [0] for name in ("treeids", "nodeids", "featureids", "truenodeids", "falsenodeids")
    }
    attributes |= {"nodes_modes": ["LEAF"], "nodes_values": [0.0], "classlabels_int64s": [0, 1]}
    attributes |= {"class_treeids": [0] * len(classes), "class_nodeids": [0] * len(classes)}
    attributes |= {"class_ids": classes, "class_weights": weights}
    return Form("TreeEnsembleClassifier", 3, [numbers(2, 1)], attributes, 2, ML)


def two_classes_without_vectors():
    attributes = {
        "classlabels_ints": [0, 1],
        "coefficients": [2.0, 1.0],
        "rho": [0.0],
        "kernel_params": [1.0, 0, 1],
    }
    form = Form("SVMClassifier", 1, [np.float32([[1]])], attributes, 2, ML)
    return pair(form, classlabels_ints=[0, 1, 2], coefficients=[2.0, 1.0, 0.0])


PAIRS = {
    "negative index": one_hot(),
    "slice backwards": slice_backwards(),
    "scalar": non_zero(),
    **{f"dilated {name}": dilated_pool(name) for name in ("AveragePool", "LpPool", "MaxPool")},
    **{
        f"wide stride {name} {auto_pad}": wide_stride(name, auto_pad, stride)
        for name in ("AveragePool", "Conv", "LpPool", "MaxPool")
        for auto_pad, stride in (("SAME_UPPER", 3), ("SAME_LOWER", 4))
    },
    "scales to the same size": scales_to_same_size(),
    "crop to the same size": crop_to_same_size(),
    "ratio along negative axes": ratio_along_negative_axes(),
    "dilated columns": dilated_columns(),
    "spare bins": spare_bins(),
    "constant input": constant_input(),
    "lone query": lone_query(),
    "hidden scores": hidden_scores(),
    "window over padding": window_over_padding(),
    "tree transform": tree_transform(),
    "weights for both classes": (one_leaf([0, 1], [0.7, 0.3]), one_leaf([0], [0.7])),
    "base of the second class": (one_leaf([1], [0.3], base_values=[0.5, 0.1]), one_leaf([1], [0.3])),
    "two classes without vectors": two_classes_without_vectors(),
}
