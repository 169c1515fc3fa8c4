"""The operators of detectors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tools.record_mxnet.cases import DATA, C, Case, Random, S, Shape, x, y


def corners(random: Random, shape: Shape) -> NDArray[Any]:
    """On a coarse grid, so that overlaps meet their thresholds exactly."""
    low = random.randint(0, 3, (*shape[:-1], 2))
    return (np.concatenate([low, low + random.randint(1, 5, low.shape)], -1) / 8).astype("float32")


def detections(random: Random, shape: Shape) -> NDArray[Any]:
    """Class, score and corners, with equal scores, swapped corners and negative numbers."""
    rows = random.randint(-1, 3, shape).astype("float32")
    rows[..., 1] = random.randint(-1, 9, shape[:-1]) / 8
    rows[..., 2:6] = corners(random, shape)
    rows[..., 3, 2:6] = rows[..., 2, :][..., [4, 5, 2, 3]]
    rows[..., 5, 2] = -0.125
    return rows


def chances(random: Random, shape: Shape) -> NDArray[Any]:
    return (random.randint(0, 9, shape) / 8).astype("float32")


def labels(random: Random, shape: Shape) -> NDArray[Any]:
    """The second image has two objects and the third has none."""
    rows = random.randint(0, 3, shape).astype("float32")
    rows[..., 1:5] = corners(random, shape)
    rows[1, 2:] = rows[2:] = -1
    return rows


def regions(random: Random, shape: Shape) -> NDArray[Any]:
    """In two images; some reach beyond them."""
    low = random.randint(-6, 20, (shape[0], 2)) / 2
    high = low + random.randint(1, 24, low.shape) / 2
    return np.concatenate([random.randint(0, 2, (shape[0], 1)), low, high], 1).astype("float32")


def bounding_boxes() -> Iterator[Case]:
    variants: list[dict[str, Any]] = [
        {},
        {"id_index": 0, "overlap_thresh": 0.25, "topk": 12, "valid_thresh": 0.125},
        {"id_index": 0, "background_id": 1, "force_suppress": True, "topk": 400, "out_format": "center"},
        {"id_index": 6, "in_format": "center", "overlap_thresh": 0.3, "valid_thresh": -1},
        {"topk": 0},
        {"valid_thresh": 5, "id_index": 0},
    ]
    heads = [C.box_nms(x, **each) for each in variants]
    yield Case("box-nms", heads, "data=n,24,7", values={"data": detections})
    ranks = [C.box_nms(x, topk=7, overlap_thresh=0.2), C.box_nms(y, id_index=0, overlap_thresh=0)]
    yield Case(
        "box-nms-ranks",
        ranks,
        "data=h,6 other=n,2,w,6",
        values=dict.fromkeys(["data", "other"], detections),
    )
    overlaps = [C.box_iou(x, y), C.box_iou(y, x, format="center")]
    yield Case("box-iou", overlaps, "data=n,h,4 other=w,4", values={"data": corners, "other": corners})
    decoded = [C.box_decode(x, y), C.box_decode(x, y, 0.1, 0.2, 0.3, 0.4, clip=0.25, format="corner")]
    yield Case("box-decode", decoded, "data=n,h,4 other=1,h,4", values={"other": corners})
    matches = S.floor(S.abs(y))
    encoded = C.box_encode(x, matches, S.var("anchors"), S.var("boxes"), S.var("means"), S.var("stds"))
    shapes = "data=n,h other=n,h anchors=n,h,4 boxes=n,2,4 means=4 stds=4"
    yield Case("box-encode", [encoded], shapes, values={"anchors": corners, "boxes": corners})


def multibox() -> Iterator[Case]:
    priors = [C.MultiBoxPrior(x), C.MultiBoxPrior(x, sizes=(0.2, 0.5), ratios=(2, 1, 0.5), clip=True)]
    priors += [C.MultiBoxPrior(x, sizes=0.3, steps=(0.1, 0.2), offsets=(0.25, 0))]
    yield Case("multibox-prior", priors, "data=n,1,h,w")
    head = S.load(str(DATA / "multibox-detection-head-symbol.json"))
    yield Case("multibox-detection-head", [head], "data=n,4,3,5")
    anchors = S.var("anchors")
    variants: list[dict[str, Any]] = [
        {"threshold": 0.625, "nms_topk": 6, "clip": False, "variances": (0.2, 0.1, 0.3, 0.4)},
        {"threshold": 0.5, "nms_threshold": -1},
        {"variances": (0, 0, 0, 0), "force_suppress": True, "background_id": 1},
        {"variances": (0, 0, 0, 0), "nms_threshold": 0.25, "nms_topk": 400},
    ]
    found = [C.MultiBoxDetection(x, y, anchors, **each) for each in variants]
    shapes = "data=n,3,20 other=n,80 anchors=1,20,4"
    yield Case("multibox-detection", found, shapes, values={"data": chances, "anchors": corners})
    variants = [
        {"variances": (0.2, 0.1, 0.3, 0.4)},
        {"overlap_threshold": 0, "negative_mining_ratio": 1.5, "ignore_label": -2},
        {"overlap_threshold": 0.7, "negative_mining_ratio": 1, "negative_mining_thresh": 0.6},
    ]
    targets = [C.MultiBoxTarget(anchors, y, x, **each) for each in variants]
    shapes = "anchors=1,40,4 other=n,4,5 data=n,3,40"
    yield Case("multibox-target", targets, shapes, values={"other": labels, "anchors": corners})


def pooled_regions() -> Iterator[Case]:
    shapes = "data=n,6,h,w other=w,5"
    size = {"pooled_size": (2, 3), "spatial_scale": 0.5}
    pooled = [S.ROIPooling(x, y, **size), S.ROIPooling(x, y - 1, (3, 1), 1)]
    yield Case("roi-pooling", pooled, shapes, values={"other": regions})
    variants: list[dict[str, Any]] = [{}, {"sample_ratio": 2, "aligned": True}, {"position_sensitive": True}]
    aligned = [C.ROIAlign(x, y, **size, **each) for each in variants]
    yield Case("roi-align", aligned, shapes, values={"other": regions})
    grid = {"spatial_scale": 0.5, "output_dim": 2}
    sensitive = [
        C.PSROIPooling(x, y, pooled_size=2, **grid),
        C.PSROIPooling(x, y, pooled_size=3, group_size=2, **grid),
    ]
    shapes = "data=n,8,h,w other=w,5"
    yield Case("roi-sensitive", sensitive, shapes, values={"other": regions})
    grid |= {"group_size": 2, "trans_std": 0.1}
    shifts = S.var("shifts")
    deformed = [
        C.DeformablePSROIPooling(data=x, rois=y, pooled_size=2, no_trans=True, **grid),
        C.DeformablePSROIPooling(x, y, shifts, pooled_size=3, part_size=2, sample_per_part=2, **grid),
    ]
    yield Case("roi-deformable", deformed, f"{shapes} shifts=w,4,2,2", values={"other": regions})


def image_info(_: Random, shape: Shape) -> NDArray[Any]:
    return np.array([[24, 28, 1], [19, 22, 1.5], [36, 30, 0.5]], "float32")[: shape[0]]


def proposals() -> Iterator[Case]:
    info = S.var("info")
    anchors = {"feature_stride": 4, "scales": (2,), "ratios": (0.5, 1.5), "rpn_min_size": 3}
    variants: list[dict[str, Any]] = [
        {"rpn_post_nms_top_n": 12, "output_score": True},
        {"rpn_pre_nms_top_n": 10, "rpn_post_nms_top_n": 15, "threshold": 0.2, "iou_loss": True},
        {"rpn_pre_nms_top_n": -1, "rpn_post_nms_top_n": 40, "threshold": 0.1, "output_score": True},
    ]
    for name, op, batch in [("proposal", C.Proposal, "1"), ("multi-proposal", C.MultiProposal, "n")]:
        heads = [op(x, y, info, **anchors, **each) for each in variants]
        shapes = f"data={batch},4,h,w other={batch},8,h,w info={batch},3"
        yield Case(name, heads, shapes, values={"data": chances, "info": image_info})


FAMILIES = [bounding_boxes, multibox, pooled_regions, proposals]
