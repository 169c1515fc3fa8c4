"""Random convolutions, pools, resizes and samplers give the same in ONNX Runtime at another opset."""

import dataclasses

import onnx
import pytest

from judges.compare import assert_close
from judges.generators import resize as resizing
from judges.generators import vision, windows
from judges.generators.agreement import REFUSALS, onnxruntime_outputs
from judges.generators.cases import build_model, draw, type_of
from judges.program import nnferry
from judges.runtime import run_onnxruntime

# How many cases to draw, and the share of conversions that must succeed with fixed sizes and with free ones.
GENERATORS = {
    windows.conv: (8, 1, 1),
    windows.conv_transpose: (16, 1, 0.7),
    windows.max_pool: (24, 0.9, 0.7),
    windows.max_pool_indices: (8, 0.6, 0.6),
    windows.average_pool: (24, 1, 0.7),
    windows.lp_pool: (16, 1, 0.7),
    resizing.before_opset_11: (16, 1, 0.7),
    resizing.resize: (48, 1, 0.4),
    vision.grid_sample: (16, 1, 0.6),
    vision.affine_grid: (4, 1, 1),
    vision.deform_conv: (4, 1, 0.6),
    vision.roi_align: (12, 0.6, 0.6),
}
TARGETS = [(7,), (10, 21), (9,), (11,)]  # the cases take turns


def declared_model(case, expected, free):
    """With `free`, the batch and the spatial sizes of the first input are symbols."""
    model, feeds = build_model([case])
    for info, value in zip(model.graph.output, expected, strict=True):
        info.type.CopyFrom(type_of(value))
    if free:
        for info in (model.graph.input[0], *model.graph.output):
            for axis, size in enumerate(info.type.tensor_type.shape.dim):
                if axis != 1:
                    size.dim_param = f"{info.name}_{axis}"
    return model, feeds


@pytest.mark.parametrize("free", [False, True])
@pytest.mark.parametrize("generator", GENERATORS)
def test_conversion_keeps_the_outputs(generator, free, tmp_path):
    count, *shares = GENERATORS[generator]
    source, converted = tmp_path / "source.onnx", tmp_path / "converted.onnx"
    tried, refusals = 0, []
    for index, drawn in enumerate(draw(generator, count)):
        case = dataclasses.replace(drawn, constants=range(1, len(drawn.inputs)))
        try:
            expected = onnxruntime_outputs(case)
        except REFUSALS:
            continue
        model, feeds = declared_model(case, expected, free)
        try:
            onnx.checker.check_model(model, full_check=True)
        except onnx.shape_inference.InferenceError:
            continue  # before opset 22, onnx counts a window that starts in the padding
        onnx.save(model, source)
        for target in TARGETS[index % len(TARGETS)]:
            tried += 1
            what = f"to opset {target}: {case}"
            result = nnferry(
                "convert", source, "-o", converted, "--opset", target, "--no-verify", status=None
            )
            assert result.returncode in (0, 3), result.stderr + what
            if result.returncode == 3:
                refusals.append(result.stderr)
                continue
            onnx.checker.check_model(converted, full_check=True)
            for actual, value in zip(run_onnxruntime(converted, feeds).values(), expected, strict=True):
                assert_close(actual, value, what)
    assert tried >= count / 2
    assert tried - len(refusals) >= shares[free] * tried, "".join(refusals)
