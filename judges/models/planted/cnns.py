"""An image classifier, a segmenter and a quantized network."""

import numpy as np

from judges.models.planted.net import FLOAT, Subject

MEAN = np.reshape([0.485, 0.456, 0.406], (3, 1, 1))
DEVIATION = np.reshape([0.229, 0.224, 0.225], (3, 1, 1))


def classifier(n):
    x = n.input("pixels", FLOAT, "batch", 3, "height", "width")
    x = n.Clip(x, 0.0, n.pick("pixels clipped at 254", 255.0, 254.0))
    x = n.Div(x, n.pick("division by 256", 255.0, 256.0))
    x = n.Sub(x, n.pick("mean in BGR order", MEAN, MEAN[::-1]))
    x = n.Div(x, DEVIATION)
    x = n.Pad(x, [0, 0, 1, 1, 0, 0, 1, 1], mode=n.pick("edge for reflect", "reflect", "edge"))
    same = n.pick("padding on the other side", "SAME_UPPER", "SAME_LOWER")
    x = n.Conv(x, n.weight(4, 3, 3, 3), strides=[2, 2], auto_pad=same)
    epsilon = n.pick("batch norm epsilon", 1e-3, 1e-5)
    x = n.BatchNormalization(x, [1.0] * 4, n.weight(4), n.weight(4), [0.9, 0.005, 1.1, 0.01], epsilon=epsilon)
    x = n.Clip(x, 0.0, n.pick("Relu for Relu6", 6.0, np.inf))
    x = n.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=n.pick("ceil_mode", 1, 0))
    spread = n.pick("dilation", 2, 1)
    y = n.Conv(x, n.weight(4, 1, 3, 3), group=4, dilations=[spread] * 2, pads=[spread] * 4)
    gate = n.HardSigmoid(n.GlobalAveragePool(y), alpha=n.pick("HardSigmoid slope", 1 / 6, 0.2))
    x = n.Add(n.Mul(y, gate), n.Mul(x, n.pick("residual left out", 1.0, 0.0)))
    x = n.LeakyRelu(x, alpha=n.pick("LeakyRelu slope", 0.1, 0.01))
    x = n.AveragePool(x, kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=n.pick("padding counted", 0, 1))
    x = n.Flatten(n.op(n.pick("maximum for mean", "GlobalAveragePool", "GlobalMaxPool"), x))
    logits = n.Gemm(x, n.weight(4, 4), n.weight(4), transB=n.pick("weights transposed", 1, 0))
    return {"classes": (n.Softmax(logits, axis=n.pick("Softmax over the batch", 1, 0)), 2)}


def photographs(random):
    for shape in [(2, 3, 32, 40), (2, 3, 19, 25)]:
        yield {"pixels": random.integers(0, 256, shape).astype("f")}
    yield {"pixels": np.kron(random.integers(0, 2, (4, 3, 2, 2)) * 255, np.ones((8, 8))).astype("f")}


def segmenter(n):
    image = n.input("image", FLOAT, "batch", 2, "height", "width")
    x = n.Conv(image, n.weight(4, 2, 1, 1))
    x = n.InstanceNormalization(
        x, [1.0] * 4, n.weight(4), epsilon=n.pick("instance norm epsilon", 1e-5, 1e-6)
    )
    skip = n.op(n.pick("Selu for Elu", "Elu", "Selu"), x)
    x = n.Conv(skip, n.weight(8, 4, 3, 3), strides=[2, 2], pads=n.pick("uneven pads", [1] * 4, [0, 0, 2, 2]))
    x = n.LRN(x, size=3, alpha=n.pick("LRN alpha not divided by its size", 0.02, 0.06))
    shuffled = n.DepthToSpace(x, blocksize=2, mode=n.pick("pixel shuffle order", "CRD", "DCR"))
    sizes = n.Concat(n.Shape(shuffled, end=2), n.Shape(image, start=2), axis=0)
    rounding = n.pick("nearest rounds up", "floor", "ceil")
    nearest = n.Resize(
        shuffled, "", "", sizes, nearest_mode=rounding, coordinate_transformation_mode="asymmetric"
    )
    sizes = n.Concat(n.Shape(x, end=2), n.Shape(image, start=2), axis=0)
    corners = n.pick("corners aligned", "half_pixel", "align_corners")
    linear = n.Resize(x, "", "", sizes, mode="linear", coordinate_transformation_mode=corners)
    cubic = n.Resize(x, "", "", sizes, mode="cubic", cubic_coeff_a=n.pick("cubic coefficient", -0.75, -0.5))
    parts = n.pick("skip joined in the other order", [linear, skip], [skip, linear])
    logits = n.Conv(n.Concat(*parts, nearest, cubic, axis=1), n.weight(2, 22, 1, 1))
    is_valid = n.op(n.pick("bound included", "Greater", "GreaterOrEqual"), image, -1.25)
    return {"logits": (n.Where(is_valid, logits, 0.0), 4)}


def scans(random):
    image = random.normal(size=(2, 2, 15, 20)).astype("f")
    yield from ({"image": each} for each in [image, image / 500, np.round(image * 4) / 4])


def quantized(n):
    x = n.input("x", FLOAT, "batch", 2, "height", "width")
    steps = n.Mul(x, 8.0)
    rounded = n.pick("halves rounded up", n.Round(steps), n.Floor(n.Add(steps, 0.5)))
    codes = n.Clip(rounded, n.pick("narrow range of codes", -128.0, -127.0), 127.0)
    y = n.Conv(n.Div(codes, 8.0), n.weight(3, 2, 3, 3), pads=[1] * 4)
    zero = n.value(n.pick("zero point", np.uint8(128), np.uint8(100)))
    y = n.DequantizeLinear(n.QuantizeLinear(y, 0.25, zero), 0.25, zero)
    cells = n.pick("truncation for floor", n.Floor(x), n.Cast(n.Cast(x, to=7), to=FLOAT))
    best = n.ArgMax(codes, axis=1, select_last_index=n.pick("last of equal maxima", 0, 1))
    return {"y": (y, 4), "cells": (cells, 4), "best": (best, 4)}


def readings(random):
    x = random.normal(size=(2, 2, 16, 16)).astype("f")
    yield from ({"x": each} for each in [x, np.round(x * 16) / 16, x * 40])


SUBJECTS = [Subject(classifier, photographs), Subject(segmenter, scans), Subject(quantized, readings)]
