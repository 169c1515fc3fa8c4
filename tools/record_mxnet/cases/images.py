"""Operators that resize, transform and warp images."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from tools.record_mxnet.cases import C, Case, Draw, Random, S, Shape, x, y


def pixels(random: Random, shape: Shape) -> NDArray[Any]:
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
        values: dict[str, Draw] = {"data": pixels} if dtype == "uint8" else {}
        yield Case(f"image-{dtype}", heads, f"data={shape}", dtype, values=values)
    normalized = image.normalize(image.to_tensor(image.resize(x, size=3)), (0.1, 0.2, 0.3), (0.5, 2, 3))
    yield Case("image-batch", [normalized], "data=n,h,w,3", "uint8", values={"data": pixels})
    yield Case("image-flips", [image.flip_left_right(x), image.flip_top_bottom(x)], "data=4,6,3")


def warps() -> Iterator[Case]:
    matrices = S.var("matrices")
    affine = {"transform_type": "affine", "target_shape": (3, 4)}
    grids = [S.GridGenerator(matrices, **affine), S.GridGenerator(y, transform_type="warp")]
    heads = [*grids, *(S.BilinearSampler(x, grid) for grid in grids)]
    heads += [S.SpatialTransformer(x, matrices / 2, sampler_type="bilinear", **affine)]
    yield Case("spatial-transformer", heads, "matrices=n,6 other=n,2,h,w data=n,2,w,h")
    variants: list[dict[str, Any]] = [
        {"no_bias": True, "num_deformable_group": 1},
        {"stride": (2, 1), "dilate": (1, 2), "pad": (1, 2), "num_group": 2, "num_deformable_group": 2},
    ]
    heads = []
    for each in variants:
        window = {key: each[key] for key in each.keys() & {"stride", "dilate", "pad"}} | {"kernel": (3, 2)}
        taps = 6 * each["num_deformable_group"]
        offsets = S.Convolution(x, num_filter=2 * taps, **window)
        mask = S.Convolution(x, num_filter=taps, **window)
        options = {"num_filter": 2} | window | each
        heads += [C.DeformableConvolution(x, offsets, **options)]
        heads += [C.ModulatedDeformableConvolution(x, offsets, mask, **options)]
    yield Case("deformable-convolution", heads, "data=n,4,h,w")


def patches() -> Iterator[Case]:
    window = {"kernel": (2, 3), "stride": (2, 1), "dilate": (1, 2), "pad": (1, 0)}
    yield Case("im2col", [S.im2col(x, **window), S.im2col(x, kernel=(2, 2))])
    yield Case("col2im", [S.col2im(x, output_size=(4, 6), **window)], "data=n,12,6")
    wide = {"kernel_size": 3, "max_displacement": 3, "stride1": 2, "stride2": 2, "pad_size": 3}
    heads = [S.Correlation(x, y), S.Correlation(x, y, is_multiply=False, **wide)]
    yield Case("correlation", heads, "data=n,2,h,w other=n,2,h,w")


def window_edges() -> Iterator[Case]:
    heads = [
        S.Pooling(
            x,
            kernel=(k, k),
            pool_type="avg",
            stride=(s, s),
            pad=(p, p),
            pooling_convention="full",
            count_include_pad=count,
        )
        for k, s, p in [(2, 2, 1), (1, 3, 0), (2, 4, 1)]
        for count in [False, True]
    ]
    yield Case("pooling-outside", heads, "data=n,1,h,w")
    cubes = S.Pooling(x, kernel=(1, 1, 2), pool_type="avg", stride=(3, 2, 2), pooling_convention="full")
    yield Case("pooling-outside-3d", [cubes], "data=n,1,h,w,3")
    enlarged = S.Deconvolution(x, kernel=(3, 3), stride=(2, 2), num_filter=1, target_shape=(12, 15))
    yield Case("deconvolution-free-target", [enlarged])


FAMILIES = [resizes, transforms, warps, patches, window_edges]
