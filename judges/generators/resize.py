"""Random nodes of Resize and Upsample."""

import numpy as np
from onnx.reference import ReferenceEvaluator

from judges.generators.cases import Case, build_model, int64s, integers, pick, some_opset, tensor

COORDINATES = [None, "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize"]
ROUNDINGS = [None, "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
GROWING = [1, 1.25, 1.5, 1.7, 2, 3]
SHRINKING = [0.4, 0.5, 0.6, 0.75]


def image(rng):
    """Large enough that each scale changes a size: ONNX Runtime only copies an input that keeps its shape."""
    return tensor(rng, [*integers(rng, 1, 2, 2), *integers(rng, 4, 8, 2)])


def before_opset_11(rng):
    opset = pick(rng, 7, 9, 10)
    scales = [1.0, 1.0, *rng.choice(GROWING + SHRINKING * (opset == 10), 2).tolist()]
    attributes = {"mode": pick(rng, None, "nearest", "linear", "linear")}
    if opset == 7:
        return Case("Upsample", opset, [image(rng)], attributes | {"scales": scales})
    inputs = [image(rng), np.float32(scales)]
    return Case(
        "Resize" if opset == 10 else "Upsample", opset, inputs, attributes, constants=pick(rng, (), (1,))
    )


def sampling(rng, opset):
    mode = pick(rng, "nearest", "linear", "cubic")
    coordinates = COORDINATES + ["half_pixel_symmetric"] * (opset >= 19)
    attributes = {"mode": mode, "extrapolation_value": pick(rng, None, 9.0)}
    if mode == "nearest":
        coordinates += ["tf_half_pixel_for_nn"] * (opset == 11)
        attributes["nearest_mode"] = pick(rng, *ROUNDINGS)
    elif opset >= 18:
        attributes["antialias"] = pick(rng, None, 1)
    if mode == "cubic":
        attributes |= {"cubic_coeff_a": pick(rng, None, -0.5), "exclude_outside": pick(rng, None, 1)}
    return attributes | {"coordinate_transformation_mode": pick(rng, *coordinates)}


def resize(rng):
    opset = some_opset(rng, "Resize", since=11)
    x, attributes = image(rng), sampling(rng, opset)
    axes = pick(rng, None, [2, 3], [3, 2], [-2, -1]) if opset >= 18 else None
    untouched = 0 if axes else 2
    absent = np.float32([]) if opset == 11 else None
    roi, scales, sizes = absent, absent, None
    if attributes["coordinate_transformation_mode"] == "tf_crop_and_resize":
        roi = np.float32(
            [*[0] * untouched, *rng.uniform(-0.2, 0.4, 2), *[1] * untouched, *rng.uniform(0.6, 1.2, 2)]
        )
    if rng.random() < 0.5:
        scales = np.float32([*[1] * untouched, *rng.choice(GROWING[1:] + SHRINKING, 2)])
    else:
        # ONNX Runtime crops no axis that keeps its size, and keeps no aspect ratio along negative axes.
        crops = roi is not absent
        choices = [[new for new in range(1, 13) if new != old or not crops] for old in x.shape]
        sizes = int64s([*x.shape[:untouched], *(pick(rng, *choices[axis]) for axis in axes or [2, 3])])
        if axes and axes[0] > 0 and not crops:
            attributes["keep_aspect_ratio_policy"] = pick(rng, None, "not_larger", "not_smaller")
    inputs = [x, roi, scales, sizes]
    return Case("Resize", opset, inputs, attributes | {"axes": axes}, constants=pick(rng, (), (1, 2, 3)))


GENERATORS = {before_opset_11: 60, resize: 300}


def crop_keeping_the_size(rng):
    x = image(rng)
    roi = np.float32([*rng.uniform(-0.2, 0.4, 2), *rng.uniform(0.6, 1.2, 2)])
    attributes = {
        "mode": pick(rng, "nearest", "linear", "cubic"),
        "axes": [2, 3],
        "coordinate_transformation_mode": "tf_crop_and_resize",
    }
    return Case("Resize", 19, [x, roi, None, int64s(x.shape[2:])], attributes)


def aspect_ratio_along_negative_axes(rng):
    attributes = {
        "axes": [-2, -1],
        "keep_aspect_ratio_policy": pick(rng, "not_larger", "not_smaller"),
        "mode": "linear",
    }
    return Case("Resize", 19, [image(rng), None, None, int64s(integers(rng, 3, 12, 2))], attributes)


def reference_outputs(case):
    model, feeds = build_model([case])
    return ReferenceEvaluator(model).run(None, feeds)
