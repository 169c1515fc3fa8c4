"""Random graphs of the layers that the engine lowers and fuses. Axis 0 of every value is the free batch."""

import math
from typing import NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

BATCH = "batch"
LARGEST = 100_000  # elements for each item of the batch


class Value(NamedTuple):
    name: str
    sizes: tuple  # without the batch

    @property
    def rank(self):
        return len(self.sizes) + 1

    @property
    def channels(self):
        return self.sizes[0]

    def size(self, axis):
        return self.sizes[axis - 1]

    def sizes_with(self, axis, size):
        return (*self.sizes[: axis - 1], size, *self.sizes[axis:])


class Graph:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.initializers, self.inputs, self.values = [], [], [], []

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return self.rng.random() < probability

    def axis(self, x):
        return self.pick(*range(1, x.rank))

    def constant(self, array, dtype=np.float32):
        name = f"c{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.asarray(array, dtype), name))
        return name

    def ints(self, *values):
        return self.constant(values, np.int64)

    def weights(self, *shape, fan_in=1):
        return self.constant(self.rng.standard_normal(shape) / math.sqrt(fan_in))

    def input(self, sizes):
        self.inputs.append(Value(f"x{len(self.inputs)}", sizes))
        self.values.append(self.inputs[-1])
        return self.inputs[-1]

    def node(self, op, *inputs, outputs=1, **attributes):
        """The name of the last output. No later layer can pick it."""
        names = [f"v{len(self.nodes)}_{index}" for index in range(outputs)]
        operands = [getattr(operand, "name", operand) for operand in inputs]
        self.nodes.append(helper.make_node(op, operands, names, **attributes))
        return names[-1]

    def add(self, sizes, op, *inputs, **attributes):
        self.values.append(Value(self.node(op, *inputs, **attributes), tuple(sizes)))
        return self.values[-1]

    def like(self, x, op, *others, **attributes):
        return self.add(x.sizes, op, x, *others, **attributes)

    def either_way(self, op, x, other):
        return self.add(x.sizes, op, *self.pick((x, other), (other, x)))

    def reshape(self, x, sizes):
        batch = self.node("Shape", x, end=1)
        return self.add(sizes, "Reshape", x, self.node("Concat", batch, self.ints(*sizes), axis=0))

    def transpose(self, x, *order):
        return self.add([x.size(axis) for axis in order], "Transpose", x, perm=[0, *order])


def window(g, x, kernel, stride, dilation=1):
    """The attributes of a padded window, and the sizes that it leaves."""
    axes, pad = x.rank - 2, dilation * (kernel // 2)
    before = pad if min(x.sizes[1:]) <= 2 * pad or g.chance(0.8) else 0
    sizes = [(size + before + pad - dilation * (kernel - 1) - 1) // stride + 1 for size in x.sizes[1:]]
    pads = [before] * axes + [pad] * axes
    return {"kernel_shape": [kernel] * axes, "strides": [stride] * axes, "pads": pads}, sizes


def convolve(g, x, filters, kernel, stride=1, dilation=1, group=1):
    attributes, sizes = window(g, x, kernel, stride, dilation)
    shape = (x.channels // group, *attributes["kernel_shape"])
    operands = [g.weights(filters, *shape, fan_in=math.prod(shape)), g.weights(filters)][: g.pick(1, 2)]
    dilations = [dilation] * len(sizes)
    return g.add((filters, *sizes), "Conv", x, *operands, group=group, dilations=dilations, **attributes)


def convolution(g, x):
    group = g.pick(1, 1, math.gcd(x.channels, 4))
    filters = group * g.pick(1, 3, 8, 17)
    return convolve(g, x, filters, g.pick(1, 1, 2, 3, 5), g.pick(1, 1, 2), g.pick(1, 1, 2), group)


def three_by_three(g, x):
    return convolve(g, x, g.pick(x.channels, x.channels, 32, 40), 3)


def depthwise(g, x):
    return convolve(g, x, x.channels, g.pick(3, 3, 5), g.pick(1, 1, 2), group=x.channels)


def inverted_residual(g, x):
    wide = activation(g, convolve(g, x, 96, 1))
    return combination(g, convolve(g, activation(g, depthwise(g, wide)), x.channels, 1))


def transposed_convolution(g, x):
    kernel, stride, pad = g.pick((2, 2, 0), (3, 2, 1), (4, 2, 1), (3, 1, 1), (1, 2, 0), (5, 2, 2), (7, 2, 3))
    axes, filters = x.rank - 2, g.pick(1, 2, 3, 6, 16, 19)
    sizes = [(size - 1) * stride + kernel - 2 * pad for size in x.sizes[1:]]
    weights = g.weights(x.channels, filters, *[kernel] * axes, fan_in=x.channels * kernel)
    attributes = {"strides": [stride] * axes, "pads": [pad] * 2 * axes}
    return g.add((filters, *sizes), "ConvTranspose", x, weights, g.weights(filters), **attributes)


def batch_normalization(g, x):
    variance = g.constant(g.rng.uniform(0.5, 2, x.channels))
    return g.like(x, "BatchNormalization", *[g.weights(x.channels) for _ in range(3)], variance)


def preactivated(g, x):
    return batch_normalization(g, three_by_three(g, batch_normalization(g, x)))


def activation(g, x):
    op = g.pick("Relu", "Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish", "Clip", "PRelu", "Silu", "Neg")
    if op == "Clip":
        return g.like(x, op, g.constant(0), g.constant(6))
    if op == "PRelu":
        return g.like(x, op, g.weights(x.channels, *[1] * (x.rank - 2)))
    return g.either_way("Mul", x, g.like(x, "Sigmoid")) if op == "Silu" else g.like(x, op)


def combination(g, x):
    """With an earlier value that broadcasts to it."""
    fitting = [
        other
        for other in g.values
        if other.rank == x.rank and all(a in (1, b) for a, b in zip(other.sizes, x.sizes, strict=True))
    ]
    others = [other for other in fitting if other != x] or [g.input(x.sizes)]
    return g.either_way(g.pick("Add", "Add", "Add", "Sub", "Mul", "Max"), x, g.pick(*others))


def broadcast(g, x):
    shape = [g.pick(1, size) for size in x.sizes][g.pick(0, 0, 1, x.rank) :]
    return g.either_way(g.pick("Add", "Sub", "Mul"), x, g.weights(*shape))


def concat(g, x):
    axis = g.pick(1, 1, g.axis(x))
    fitting = [v for v in g.values if v.rank == x.rank and v.sizes_with(axis, 0) == x.sizes_with(axis, 0)]
    parts = [g.pick(*fitting) for _ in range(g.pick(1, 1, 2))]
    parts.insert(g.pick(0, 1), x)
    return g.add(x.sizes_with(axis, sum(part.size(axis) for part in parts)), "Concat", *parts, axis=axis)


def branches(g, x):
    parts = [three_by_three(g, x), g.pick(x, activation(g, convolve(g, x, 16, 1)))]
    if parts[0].sizes[1:] != parts[1].sizes[1:]:
        return parts[0]
    return g.add(parts[0].sizes_with(1, parts[0].channels + parts[1].channels), "Concat", *parts, axis=1)


def split(g, x):
    axis = g.pick(1, g.axis(x))
    first, second = x.size(axis) // 2, (x.size(axis) + 1) // 2
    if first == 0:
        return x
    g.add(x.sizes_with(axis, second), "Split", x, g.ints(first, second), axis=axis, outputs=2)
    g.values.append(Value(g.nodes[-1].output[0], x.sizes_with(axis, first)))
    return g.pick(*g.values[-2:])


def selection(g, x):
    axis = g.axis(x)
    size = x.size(axis)
    if g.chance(0.3):
        return g.add(x.sizes_with(axis, 5), "Gather", x, g.ints(*g.rng.integers(-size, size, 5)), axis=axis)
    start, end, step = g.pick((size // 3, size, 1), (0, size, 2), (-1, -size - 1, -1))
    kept = len(range(size)[start:end:step])
    return g.add(x.sizes_with(axis, kept), "Slice", x, *map(g.ints, (start, end, axis, step)))


def pad(g, x):
    ends = [0, 0, *[1] * (x.rank - 2)] * 2
    sizes = (x.channels, *[size + 2 for size in x.sizes[1:]])
    return g.add(sizes, "Pad", x, g.ints(*ends), mode=g.pick("constant", "constant", "edge"))


def transpose(g, x):
    return g.transpose(x, *g.rng.permutation(range(1, x.rank)).tolist())


def reshape(g, x):
    if x.rank == 4:
        channels, height, width = x.sizes
        return g.reshape(x, g.pick((channels, height * width), (channels * height, width)))
    factor = math.gcd(x.size(2), 12)
    return g.reshape(x, (x.channels, factor, x.size(2) // factor))


def reduction(g, x):
    axes = sorted({g.axis(x), g.axis(x)})
    sizes = [1 if axis in axes else x.size(axis) for axis in range(1, x.rank)]
    reduced = g.add(sizes, g.pick("ReduceMean", "ReduceMax", "ReduceL2"), x, g.ints(*axes))
    return g.either_way("Mul", x, g.like(reduced, "Sigmoid")) if g.chance(0.7) else reduced


def pooling(g, x):
    if g.chance(0.2):
        return g.add((x.channels, *[1] * (x.rank - 2)), "GlobalAveragePool", x)
    attributes, sizes = window(g, x, g.pick(2, 3), g.pick(1, 2))
    return g.add((x.channels, *sizes), g.pick("MaxPool", "AveragePool"), x, **attributes)


def resize(g, x):
    scales = g.constant([1, 1, *[2] * (x.rank - 2)])
    sizes = (x.channels, *[2 * size for size in x.sizes[1:]])
    return g.add(sizes, "Resize", x, "", scales, mode=g.pick("nearest", "linear"))


def project(g, x, width):
    return g.add((*x.sizes[:-1], width), "MatMul", x, g.weights(x.sizes[-1], width, fan_in=x.sizes[-1]))


def dense(g, x):
    product = project(g, x, g.pick(x.sizes[-1], 7, 32))
    return g.either_way("Add", product, g.weights(product.sizes[-1]))


def softmax(g, x):
    return g.like(x, g.pick("Softmax", "LogSoftmax"), axis=g.axis(x))


def layer_normalization(g, x):
    axis = g.pick(x.rank - 1, x.rank - 1, 1)

    def mean(value):
        return g.add(x.sizes_with(axis, 1), "ReduceMean", value, g.ints(axis))

    # A large epsilon keeps nearly constant rows from magnifying rounding errors.
    centered = g.like(x, "Sub", mean(x))
    variance = mean(g.like(centered, "Pow", g.constant(2)))
    normal = g.like(centered, "Div", g.like(g.like(variance, "Add", g.constant(0.01)), "Sqrt"))
    shape = (x.size(axis), *[1] * (x.rank - 1 - axis))
    return g.either_way("Add", g.either_way("Mul", normal, g.weights(*shape)), g.weights(*shape))


def gelu(g, x):
    gate = g.either_way("Add", g.like(g.like(x, "Div", g.constant(math.sqrt(2))), "Erf"), g.constant(1))
    return g.either_way("Mul", g.either_way("Mul", x, gate), g.constant(0.5))


def attention(g, x):
    length, heads, width = x.channels, g.pick(1, 2, 3), g.pick(4, 9, 16)
    if x.rank != 3 or length > 100:
        return x

    def split_heads(*order):
        return g.transpose(g.reshape(project(g, x, heads * width), (length, heads, width)), *order)

    scores = g.add((heads, length, length), "MatMul", split_heads(2, 1, 3), split_heads(2, 3, 1))
    scores = g.like(scores, "Div", g.constant(width))
    if g.chance(0.5):
        scores = g.either_way("Add", scores, g.weights(g.pick(1, length), length))
    mixed = g.add((heads, length, width), "MatMul", g.like(scores, "Softmax", axis=-1), split_heads(2, 1, 3))
    return g.reshape(g.transpose(mixed, 2, 1, 3), (length, heads * width))


def recurrence(g, x):
    if x.rank != 3 or x.channels > 100:
        return x
    op, gates = g.pick(("LSTM", 4), ("GRU", 3), ("RNN", 1))
    direction, count = g.pick(("forward", 1), ("reverse", 1), ("bidirectional", 2))
    hidden = g.pick(5, 16, 33)
    weights = [g.weights(count, gates * hidden, size, fan_in=2 * size) for size in (x.size(2), hidden)]
    steps = g.node("Transpose", x, perm=[1, 0, 2])
    bias = g.weights(count, 2 * gates * hidden)
    states = g.node(op, steps, *weights, bias, hidden_size=hidden, direction=direction)
    by_batch = g.add((x.channels, count, hidden), "Transpose", states, perm=[2, 0, 1, 3])
    return g.reshape(by_batch, (x.channels, count * hidden))


COMMON = [activation, combination] * 3 + [batch_normalization, broadcast, concat, split, selection]
COMMON += [transpose, reshape, reduction, softmax, layer_normalization, gelu, dense, convolution]
IMAGE = [three_by_three, preactivated, branches, depthwise, convolution] * 2
IMAGE += [inverted_residual, transposed_convolution, pooling, pooling, resize, pad, concat]
SEQUENCE = [attention, recurrence, dense] * 3 + [layer_normalization, gelu, depthwise, pooling]


def draw_model(seed):
    """A graph of 3 to 15 layers. Its outputs are the values that nothing reads, and some that are read."""
    g = Graph(seed)
    image = (g.pick(3, 16, 32, 40), g.pick(5, 14, 16, 28), g.pick(1, 14, 16, 27))
    x = g.input(g.pick(image, image, (g.pick(1, 7, 16, 33), g.pick(16, 24, 33))))
    for _ in range(g.rng.integers(3, 16)):
        if math.prod(x.sizes) > LARGEST or g.chance(0.15):
            x = g.pick(*[value for value in g.values if math.prod(value.sizes) <= LARGEST])
        x = g.pick(*COMMON, *(IMAGE if x.rank == 4 else SEQUENCE))(g, x)

    read = {name for node in g.nodes for name in node.input}
    outputs = [value for value in g.values if value.name not in read or g.chance(0.06)]

    def declare(values):
        return [helper.make_tensor_value_info(v.name, TensorProto.FLOAT, [BATCH, *v.sizes]) for v in values]

    graph = helper.make_graph(g.nodes, f"seed{seed}", declare(g.inputs), declare(outputs), g.initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


def draw_feeds(model, rng, batch):
    def shape(info):
        return [batch, *[dim.dim_value for dim in info.type.tensor_type.shape.dim[1:]]]

    return {info.name: rng.standard_normal(shape(info), np.float32) for info in model.graph.input}
