"""An MXNet graph of two dense layers, for the tests that cut a model at a layer."""

import numpy as np

from judges.mxnet.small_graphs import graph_of, node, variable

X = np.float32([[1, -2], [3, 4]])
WEIGHTS = {"arg:w1": np.float32([[1, 2], [3, 4]]), "arg:w2": np.float32([[5, 6], [7, 8]])}
HIDDEN = X @ WEIGHTS["arg:w1"].T


def two_layers(last="elemwise_add", **attributes):
    return graph_of(
        variable("data"),
        variable("w1"),
        node("FullyConnected", "fc1", 0, 1, num_hidden="2", no_bias="True"),
        node("Activation", "fwd", 2, act_type="relu"),
        variable("w2"),
        node("FullyConnected", "fwd", 3, 4, num_hidden="2", no_bias="True"),
        variable("extra"),
        node(last, "last", 5, 6, **attributes),
    )
