"""Operators that resize, transform and sample images."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mxnet_cases import Case, S, x, y

C = S.contrib


def pixels(random: np.random.RandomState, shape: tuple[int, ...]) -> NDArray[Any]:
    return random.randint(0, 256, shape).astype("uint8")


def resizes() -> Iterator[Case]:
    variants: list[dict[str, Any]] = [
        {"height": 4, "width": 11},
        {"height": 1, "width": 11, "align_corners": False},
        {"scale_height": 2, "scale_width": 0.7, "align_corners": False},
        {"scale_height": 0.5, "scale_width": 2, "mode": "odd_scale"},
        {"like": y, "mode": "like"},
        *({"mode": f"to_{parity}_{way}"} for parity in ["even", "odd"] for way in ["down", "up"]),
    ]
    heads = [C.BilinearResize2D(x, **each) for each in variants]
    yield Case("bilinear-resize", heads, "data=n,1,h,w other=1,1,w,3")
    sizes = [(), 1, 3, (3, 1), (4, 10)]
    yield Case("adaptive-average", [C.AdaptiveAvgPooling2D(x, output_size=size) for size in sizes])


def transforms() -> Iterator[Case]:
    image = S.image
    sizes: list[dict[str, Any]] = [{"size": 4}, {"size": (13, 5)}, {"size": 10, "keep_ratio": True}]
    for dtype, shape, methods in [("float32", "n,h,w,1", 3), ("uint8", "h,w,3", 2)]:
        heads = [image.resize(x, interp=interp, **size) for size in sizes for interp in range(methods)]
        heads += [image.crop(x, x=1, y=2, width=4, height=3), image.normalize(image.to_tensor(x), 0.5, 2)]
        values = {"data": pixels} if dtype == "uint8" else {}
        yield Case(f"image-{dtype}", heads, f"data={shape}", dtype, values=values)
    normalized = image.normalize(image.to_tensor(image.resize(x, size=3)), (0.1, 0.2, 0.3), (0.5, 2, 3))
    yield Case("image-batch", [normalized], "data=n,h,w,3", "uint8", values={"data": pixels})
    yield Case("image-flips", [image.flip_left_right(x), image.flip_top_bottom(x)], "data=4,6,3")


FAMILIES = [resizes, transforms]
