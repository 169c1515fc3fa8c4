"""Builds small MXNet graphs as JSON."""

import numpy as np
import onnx

WEIGHTS = {
    "arg:conv_weight": np.ones((4, 3, 3, 3), np.float32),
    "arg:conv_bias": np.ones(4, np.float32),
    "arg:fc_weight": np.ones((2, 16), np.float32),
}


def node(op, name, *sources, **attributes):
    return {"op": op, "name": name, "inputs": [[source, 0] for source in sources], "attrs": attributes}


def variable(name, **attributes):
    return node("null", name, **attributes)


def graph_of(*nodes):
    return {"nodes": nodes, "heads": [[len(nodes) - 1, 0]]}


def classifier(data=None, **conv_attributes):
    """For inputs of [batch,3,4,4]."""
    return graph_of(
        data or variable("data"),
        variable("conv_weight"),
        variable("conv_bias"),
        node("Convolution", "conv", 0, 1, 2, **{"kernel": "(3, 3)", "num_filter": "4", **conv_attributes}),
        variable("fc_weight"),
        node("FullyConnected", "fc", 3, 4, num_hidden="2", no_bias="True"),
        variable("truth"),
        node("SoftmaxOutput", "prob", 5, 6),
    )


def one_operator(op, **attributes):
    return graph_of(variable("data"), node(op, "only", 0, **attributes))


def input_shapes(model):
    shapes = {each.name: each.type.tensor_type.shape for each in onnx.load(model).graph.input}
    return {name: [dim.dim_param or dim.dim_value for dim in shape.dim] for name, shape in shapes.items()}
