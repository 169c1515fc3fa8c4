"""A builder whose models have one planted mistake, or none."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FLOAT, INT64, UINT8, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.UINT8, TensorProto.BOOL


class Net:
    def __init__(self, mistake=None):
        self.mistake = mistake
        self.mistakes = []  # all that the model offers
        self.random = np.random.default_rng(0)
        self.inputs, self.nodes, self.weights, self.names = [], [], [], []

    def pick(self, mistake, right, wrong):
        self.mistakes.append(mistake)
        return wrong if mistake == self.mistake else right

    def input(self, name, dtype, *shape):
        self.inputs.append(helper.make_tensor_value_info(name, dtype, shape))
        return name

    def weight(self, *shape, scale=None):
        """By default scaled so that a product over all axes but the first keeps the size of its operand."""
        scale = scale or np.prod(shape[1:]) ** -0.5
        return self.value(self.random.normal(0, scale, shape))

    def value(self, operand):
        """The name of an operand; numbers become a constant."""
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(array.astype("f") if array.dtype == "d" else array, name))
        return name

    def op(self, op_type, *operands, results=1, **attributes):
        inputs = [self.value(operand) for operand in operands]
        outputs = [f"v{len(self.names) + index}" for index in range(results)]
        self.names += outputs
        self.nodes.append(helper.make_node(op_type, inputs, outputs, **attributes))
        return outputs[0] if results == 1 else outputs

    def __getattr__(self, op_type):
        return lambda *operands, **attributes: self.op(op_type, *operands, **attributes)

    def size(self, value, axis):
        return self.Gather(self.Shape(value), axis)

    def branch(self, build):
        outer, self.nodes = self.nodes, []
        result = helper.make_tensor_value_info(build(), FLOAT, None)
        inner, self.nodes = self.nodes, outer
        return helper.make_graph(inner, "branch", [], [result])

    def choose(self, condition, then, otherwise):
        return self.If(condition, then_branch=self.branch(then), else_branch=self.branch(otherwise))

    def model(self, outputs):
        """`outputs` maps each output's name to its value and its rank."""
        declared = []
        for name, (value, rank) in outputs.items():
            self.nodes.append(helper.make_node("Cast", [value], [name], to=FLOAT))
            declared.append(helper.make_tensor_value_info(name, FLOAT, [None] * rank))
        nodes, used = live_part(self.nodes, set(outputs))
        weights = [weight for weight in self.weights if weight.name in used]
        graph = helper.make_graph(nodes, "planted", self.inputs, declared, weights)
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


@dataclass(frozen=True)
class Subject:
    build: Callable  # from a Net to its outputs
    real_inputs: Callable  # from a random generator to feeds, among which some expose each mistake

    @property
    def name(self):
        return self.build.__name__

    def model(self, mistake=None):
        net = Net(mistake)
        return net.model(self.build(net))

    def mistakes(self):
        net = Net()
        self.build(net)
        return list(dict.fromkeys(net.mistakes))


def bodies_in(nodes):
    for node in nodes:
        for attribute in node.attribute:
            if attribute.type == onnx.AttributeProto.GRAPH:
                yield attribute.g
                yield from bodies_in(attribute.g.node)


def live_part(nodes, used):
    """Removes dead nodes. Returns the nodes that `used` needs, and all the values that they use."""
    live = []
    for node in reversed(nodes):
        if used.intersection(node.output):
            live.insert(0, node)
            used = used.union(node.input, *(inner.input for body in bodies_in([node]) for inner in body.node))
    return live, used


def scrambled(model):
    """With the names of its inner values permuted, so that they mislead."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    graphs = [copy.graph, *bodies_in(copy.graph.node)]
    nodes = [node for graph in graphs for node in graph.node]
    outer = {output.name for output in copy.graph.output}
    inner = [name for node in nodes for name in node.output if name not in outer]
    renamed = dict(zip(inner, np.random.default_rng(0).permutation(inner).tolist(), strict=True))
    for node in nodes:
        node.input[:] = [renamed.get(name, name) for name in node.input]
        node.output[:] = [renamed.get(name, name) for name in node.output]
    for graph in graphs:
        for output in graph.output:
            output.name = renamed.get(output.name, output.name)
    return copy
