"""Normalizations, attention and losses in terms of other operators, judged by ONNX Runtime."""

import onnx
import pytest

from judges.compare import assert_close
from judges.generators import attention, indexing, reductions
from judges.generators.agreement import REFUSALS
from judges.generators.cases import build_model, draw, type_of
from judges.program import nnferry
from judges.runtime import run_onnxruntime

DRAWS = 10
GENERATORS = [
    attention.attention,
    attention.linear_attention,
    attention.rotary,
    attention.vendor_rotary,
    attention.projecting_attention,
    attention.multi_head_attention,
    attention.group_query_attention,
    attention.skip_normalization,
    attention.embed_normalization,
    attention.early_layer_normalization,
    indexing.loss,
    reductions.batch_normalization,
    reductions.channel_normalization,
    reductions.layer_normalization,
    reductions.lp_normalization,
    reductions.mean_variance_normalization,
    reductions.local_response_normalization,
]


def free_leading_sizes(model):
    """Each size of an input but its last gets a symbol of its own, and those of the outputs are left open."""
    for info in model.graph.input:
        for axis, dim in enumerate(info.type.tensor_type.shape.dim[:-1]):
            dim.dim_param = f"{info.name}_{axis}"
    for info in model.graph.output:
        for dim in info.type.tensor_type.shape.dim:
            dim.Clear()


@pytest.mark.parametrize(("target", "free"), [(9, False), (11, True), (23, True)])
@pytest.mark.parametrize("generator", GENERATORS)
def test_decomposition_agrees_with_the_operator(generator, target, free, tmp_path):
    path, judged = tmp_path / "model.onnx", 0
    for case in draw(generator, DRAWS):
        model, feeds = build_model([case])
        try:
            expected = list(run_onnxruntime(model, feeds).values())
        except REFUSALS:
            continue
        for info, value in zip(model.graph.output, expected, strict=True):
            info.type.CopyFrom(type_of(value))
        if free:
            free_leading_sizes(model)
        onnx.save(model, path)
        without = case.domain or case.operator
        nnferry("convert", path, "-o", path, f"--opset={target}", f"--without={without}", "--no-verify")

        converted = onnx.load(path)
        onnx.checker.check_model(converted, full_check=True)
        assert (case.domain, case.operator) not in {
            (node.domain, node.op_type) for node in converted.graph.node
        }
        for found, value in zip(run_onnxruntime(converted, feeds).values(), expected, strict=True):
            assert_close(found, value, str(case))
        judged += 1
    assert judged >= DRAWS // 2
