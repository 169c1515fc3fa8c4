"""A one-stage detector that finds nothing in noise, and the second stage of another."""

import numpy as np

from judges.models.planted.net import FLOAT, INT64, Subject

STRIDE = 4.0


def cell_centers(n, features):
    rows, columns = (n.Range(0, n.size(features, axis), 1) for axis in (2, 3))
    shape = n.Shape(features, start=2)
    grids = [n.Expand(columns, shape), n.Expand(n.Unsqueeze(rows, [1]), shape)]
    flat = [n.Reshape(grid, [-1, 1]) for grid in n.pick("x and y swapped", grids, grids[::-1])]
    return n.Add(n.Cast(n.Concat(*flat, axis=1), to=FLOAT), n.pick("corner for center", 0.5, 0.0))


def detector(n):
    image = n.input("image", FLOAT, 1, 3, "height", "width")
    kernels = n.random.normal(0, 0.02, (5, 3, 4, 4))
    kernels -= kernels.mean(axis=(1, 2, 3), keepdims=True)
    kernels[0] += 1 / 16  # the score follows the brightness
    features = n.Conv(image, kernels, [-8.0, 0, 0, 0, 0], strides=[4, 4])
    cells = n.Transpose(n.Reshape(features, [1, 5, -1]), perm=[0, 2, 1])
    logits, offsets, growth = n.Split(cells, [1, 2, 2], axis=2, results=3)
    centers = n.Mul(n.Add(cell_centers(n, features), offsets), n.pick("stride of another level", STRIDE, 8.0))
    growth = n.Min(growth, n.pick("growth not limited", 1.5, 80.0))
    extents = n.Mul(n.Exp(growth), n.pick("anchor sides swapped", [14.0, 10.0], [10.0, 14.0]))
    boxes = n.Concat(centers, extents, axis=2)
    scores = n.Transpose(n.Sigmoid(logits), perm=[0, 2, 1])
    kept = n.NonMaxSuppression(
        boxes,
        scores,
        [n.pick("fewer boxes kept", 20, 10)],
        [n.pick("overlap threshold", 0.45, 0.5)],
        [n.pick("score threshold", 0.25, 0.3)],
        center_point_box=n.pick("centers read as corners", 1, 0),
    )
    scores = n.Mul(n.Transpose(scores, perm=[0, 2, 1]), n.pick("scores beside boxes off by 2%", 1.0, 0.98))
    table = n.Squeeze(n.Concat(boxes, scores, axis=2), [0])
    return {"detections": (n.Gather(table, n.Gather(kept, 2, axis=1)), 2)}


def scenes(random):
    for brightness in [4, 4.2, 4.4, 5, 40]:
        yield {"image": random.uniform(0, brightness, (1, 3, 48, 64)).astype("f")}


def second_stage(n):
    features = n.input("features", FLOAT, 1, 2, "height", "width")
    proposals = n.input("proposals", FLOAT, "count", 4)
    corners = n.Clip(n.Abs(proposals), 0.0, n.pick("boxes clipped one pixel later", 639.0, 640.0))
    start, sides = n.Split(corners, axis=1, results=2)
    sides = n.Add(sides, n.pick("sides without the extra pixel", 1.0, 0.0))
    areas = n.ReduceProd(sides, axes=[1], keepdims=0)
    is_large = n.Greater(areas, n.pick("size of a large box", 96.0**2, 112.0**2))
    crops = n.RoiAlign(
        features,
        n.Concat(start, n.Add(start, sides), axis=1),
        n.Cast(n.Mul(areas, 0.0), to=INT64),
        output_height=2,
        output_width=2,
        spatial_scale=n.pick("scale of the features", 1 / 16, 1 / 8),
        sampling_ratio=n.pick("sampling ratio", 2, 1),
        coordinate_transformation_mode=n.pick("crops not aligned", "half_pixel", "output_half_pixel"),
    )
    grid = n.Reshape(n.Sub(n.Div(corners, 320.0), 1.0), [1, -1, 2, 2])
    points = n.GridSample(features, grid, padding_mode=n.pick("border for zeros", "zeros", "border"))
    logits = n.MatMul(n.Flatten(crops), n.weight(8, 5))
    best, _ = n.TopK(logits, [2], largest=n.pick("lowest scores kept", 1, 0), results=2)
    return {"best": (best, 2), "is_large": (is_large, 1), "points": (points, 4)}


def regions(random):
    proposals = np.array([[0, 0, 50, 60], [30, 20, 100, 105], [10, 90, 700, 300]], "f")
    yield {"features": random.normal(size=(1, 2, 40, 40)).astype("f"), "proposals": proposals}


SUBJECTS = [Subject(detector, scenes), Subject(second_stage, regions)]
