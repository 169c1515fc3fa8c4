"""Small seeded changes to a model, most of which break it."""

import onnx
from onnx import TensorProto, helper


def drop_input(model, rng):
    del rng.choice(model.graph.node).input[-1:]


def add_input(model, rng):
    node = rng.choice(model.graph.node)
    node.input.extend(node.input[:1])


def misname_input(model, rng):
    rng.choice(model.graph.node).input[:1] = ["nowhere"]


def add_output(model, rng):
    rng.choice(model.graph.node).output.append("extra")


def repeat_node(model, rng):
    model.graph.node.append(rng.choice(model.graph.node))


def reverse_nodes(model, rng):
    model.graph.node.reverse()


def misname_operator(model, rng):
    rng.choice(model.graph.node).op_type += "X"


def add_attribute(model, rng):
    rng.choice(model.graph.node).attribute.append(helper.make_attribute("stranger", 1))


def drop_attribute(model, rng):
    del rng.choice(model.graph.node).attribute[-1:]


def retype_attribute(model, rng):
    for attribute in rng.choice(model.graph.node).attribute[:1]:
        attribute.CopyFrom(helper.make_attribute(attribute.name, rng.choice([1, 1.0, "one", [1]])))


def move_axis(model, rng):
    for attribute in rng.choice(model.graph.node).attribute:
        if attribute.name == "axis":
            attribute.i = rng.randint(-6, 6)


def _tensor_port(model, rng):
    ports = [*model.graph.input, *model.graph.output]
    tensors = [info.type.tensor_type for info in ports if info.type.HasField("tensor_type")]
    return rng.choice(tensors or [onnx.TypeProto.Tensor()])


def retype_port(model, rng):
    types = [TensorProto.FLOAT, TensorProto.INT32, TensorProto.BOOL, TensorProto.STRING]
    _tensor_port(model, rng).elem_type = rng.choice(types)


def resize_port(model, rng):
    for dim in _tensor_port(model, rng).shape.dim[-1:]:
        dim.dim_value += 1


def add_axis(model, rng):
    _tensor_port(model, rng).shape.dim.add().dim_value = 2


def erase_shape(model, rng):
    _tensor_port(model, rng).ClearField("shape")


def lower_opset(model, rng):
    model.opset_import[0].version = rng.randint(1, model.opset_import[0].version)


def drop_import(model, rng):
    del model.opset_import[0]


def change_ir_version(model, rng):
    model.ir_version = rng.choice([0, 2, 3, 7, 99])


def erase_graph_name(model, rng):
    model.graph.name = ""


MUTATIONS = [
    drop_input,
    add_input,
    misname_input,
    add_output,
    repeat_node,
    reverse_nodes,
    misname_operator,
    add_attribute,
    drop_attribute,
    retype_attribute,
    move_axis,
    retype_port,
    resize_port,
    add_axis,
    erase_shape,
    lower_opset,
    drop_import,
    change_ir_version,
    erase_graph_name,
]
