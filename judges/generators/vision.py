"""Random nodes of sampling and region operators."""

import numpy as np

from judges.generators.cases import Case, int64s, integer, integers, pick, some_opset, tensor


def grid_sample(rng):
    opset = some_opset(rng, "GridSample")
    axes = 2 if opset < 20 else pick(rng, 2, 2, 3)
    modes = ["bilinear", "nearest", "bicubic"] if opset < 20 else ["linear", "nearest", "cubic"][: 5 - axes]
    batch = integer(rng, 1, 2)
    x = tensor(rng, [batch, integer(rng, 1, 3), *integers(rng, 2, 5, axes)])
    grid = tensor(rng, [batch, *integers(rng, 1, 4, axes), axes], low=-2.5, high=2.5)
    attributes = {
        "mode": pick(rng, None, *modes),
        "padding_mode": pick(rng, None, "zeros", "border", "reflection"),
        "align_corners": pick(rng, None, 0, 1),
    }
    return Case("GridSample", opset, [x, grid], attributes)


def affine_grid(rng):
    axes, batch = pick(rng, 2, 3), integer(rng, 1, 3)
    inputs = [tensor(rng, [batch, axes, axes + 1]), int64s([batch, 3, *integers(rng, 2, 5, axes)])]
    return Case(
        "AffineGrid", 20, inputs, {"align_corners": pick(rng, None, 1)}, constants=pick(rng, (), (1,))
    )


def deform_conv(rng):
    batch, groups, offset_groups = integers(rng, 1, 2, 3)
    channels, filters = groups * offset_groups * integer(rng, 1, 2), groups * integer(rng, 1, 2)
    kernel, strides, dilations = (integers(rng, 1, high, 2) for high in (3, 2, 2))
    pads, sizes = integers(rng, 0, 2, 4), integers(rng, 5, 7, 2)
    places = [
        (sizes[i] + pads[i] + pads[i + 2] - (kernel[i] - 1) * dilations[i] - 1) // strides[i] + 1
        for i in range(2)
    ]
    taps = offset_groups * kernel[0] * kernel[1]
    inputs = [
        tensor(rng, [batch, channels, *sizes]),
        tensor(rng, [filters, channels // groups, *kernel]),
        tensor(rng, [batch, 2 * taps, *places], low=-2, high=2),
        pick(rng, None, tensor(rng, [filters])),
        pick(rng, None, tensor(rng, [batch, taps, *places])),
    ]
    attributes = {
        "group": groups,
        "offset_group": offset_groups,
        "kernel_shape": pick(rng, None, kernel),
        "strides": strides,
        "dilations": dilations,
        "pads": pads,
    }
    return Case("DeformConv", some_opset(rng, "DeformConv"), inputs, attributes)


def boxes(rng, count):
    """Two corners each; some reach beyond a small image."""
    corners = tensor(rng, [count, 2], low=-2, high=7)
    return np.hstack([corners, corners + tensor(rng, [count, 2], low=0.1, high=6)])


def roi_align(rng):
    opset, count = some_opset(rng, "RoiAlign", until=21), integer(rng, 0, 4)
    x = tensor(rng, [2, integer(rng, 1, 3), *integers(rng, 1, 8, 2)])
    attributes = {
        "mode": pick(rng, None, "avg", "max"),
        "output_height": pick(rng, None, 2, 3),
        "output_width": pick(rng, None, 2, 3),
        "sampling_ratio": pick(rng, None, 1, 2),
        "spatial_scale": pick(rng, None, 0.5, 1.25),
    }
    if opset >= 16:
        attributes["coordinate_transformation_mode"] = pick(rng, None, "half_pixel", "output_half_pixel")
    return Case("RoiAlign", opset, [x, boxes(rng, count), int64s(integers(rng, 0, 1, count))], attributes)


def max_roi_pool(rng):
    count = integer(rng, 1, 4)
    x = tensor(rng, [2, integer(rng, 1, 3), *integers(rng, 1, 8, 2)])
    regions = np.hstack([rng.integers(0, 2, [count, 1]).astype(np.float32), boxes(rng, count)])
    attributes = {"pooled_shape": integers(rng, 1, 3, 2), "spatial_scale": pick(rng, None, 0.5, 1.25)}
    return Case("MaxRoiPool", pick(rng, 7, 21), [x, regions], attributes)


def non_max_suppression(rng):
    batch, classes, count = integer(rng, 1, 2), integer(rng, 1, 3), integer(rng, 0, 12)
    centered = pick(rng, None, 1)
    inputs = [
        tensor(rng, [batch, count, 4], low=0, high=4),
        tensor(rng, [batch, classes, count], low=0, high=1).round(1),  # with ties
        pick(rng, None, int64s([2]), int64s(5), int64s([2**63 - 1])),
        pick(rng, None, np.float32([0.2]), np.float32(0.5)),
        pick(rng, None, np.float32([0.5])),
    ]
    return Case("NonMaxSuppression", pick(rng, 10, 11), inputs, {"center_point_box": centered})


GENERATORS = [grid_sample, affine_grid, deform_conv, roi_align, max_roi_pool, non_max_suppression]
