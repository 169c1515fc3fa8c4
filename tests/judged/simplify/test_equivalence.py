"""Simplified models pass onnx.checker and give what their originals give on ONNX Runtime."""

import numpy as np
import onnx
import pytest

from judges.marks import needs_shared
from judges.models.corpus import corpus_models
from judges.models.random_graphs import draw_feeds, draw_model
from judges.paths import SHARED
from judges.program import nnferry
from judges.runtime import run_onnxruntime
from judges.simplified import assert_equivalent, corpus_feeds, count_operators


def simplify(original, folder, *options):
    nnferry("simplify", original, "-o", folder / "simple.onnx", *options)
    return folder / "simple.onnx"


@needs_shared
@pytest.mark.parametrize("model", corpus_models(), ids=lambda model: model.name)
def test_real_models_stay_right(model, tmp_path):
    assert_equivalent(model.path, simplify(model.path, tmp_path, "--no-verify"), corpus_feeds(model))


@pytest.mark.parametrize("seed", range(2000, 2080))
def test_random_graphs_stay_right(seed, tmp_path):
    model, original = draw_model(seed), tmp_path / "original.onnx"
    onnx.save(model, original)
    result = simplify(original, tmp_path, "--no-verify")
    assert_equivalent(original, result, draw_feeds(model, np.random.default_rng(seed), batch=1 + seed % 3))
    assert count_operators(result).total() <= count_operators(original).total()


def simplify_case(name, folder, feeds):
    original = folder / "original.onnx"
    onnx.save(onnx.parser.parse_model((SHARED / "cases" / "onnx" / f"{name}.onnxtxt").read_text()), original)
    result = simplify(original, folder)
    assert_equivalent(original, result, feeds)
    return result


@needs_shared
def test_slices_of_one_axis_under_two_numbers(tmp_path):
    x = np.arange(24, dtype=np.float32).reshape(2, 12)
    result = simplify_case("slice_twice_same_axis", tmp_path, {"x": x})
    np.testing.assert_array_equal(run_onnxruntime(result, {"x": x})["y"], x[:, 6:9])


@needs_shared
def test_a_large_tile_is_not_stored(tmp_path):
    assert simplify_case("tile_bloat", tmp_path, {"x": np.float32([[3]])}).stat().st_size < 10_000
