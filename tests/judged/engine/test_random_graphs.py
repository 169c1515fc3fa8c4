"""The engine on random graphs, which combine fusions, layouts and views in unplanned ways."""

import numpy as np
import onnx
import pytest

from judges.compare import assert_close
from judges.models.random_graphs import draw_feeds, draw_model
from judges.program import run_nnferry
from judges.runtime import run_onnxruntime


def draw_case(seed, folder):
    model = draw_model(seed)
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx", draw_feeds(model, np.random.default_rng(seed), batch=1 + seed % 3)


def assert_all_close(actual, expected):
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        assert_close(actual[name], value, name)


@pytest.mark.parametrize("seed", range(120))
def test_gives_onnxruntimes_outputs_in_the_same_bits_on_any_threads(seed, tmp_path):
    model, feeds = draw_case(seed, tmp_path)
    alone = run_nnferry(model, feeds, tmp_path, "--threads", 1)
    assert_all_close(alone, run_onnxruntime(model, feeds))
    for name, value in run_nnferry(model, feeds, tmp_path, "--threads", 2 + seed % 2).items():
        assert value.tobytes() == alone[name].tobytes(), name


@pytest.mark.parametrize("seed", range(1000, 1040))
def test_one_odd_element_spreads_as_in_the_reference(seed, tmp_path):
    model, feeds = draw_case(seed, tmp_path)
    rng = np.random.default_rng(seed)
    feeds["x0"].flat[rng.integers(feeds["x0"].size)] = rng.choice([np.nan, np.inf, -np.inf])
    expected = run_nnferry(model, feeds, tmp_path, "--reference")
    assert_all_close(run_nnferry(model, feeds, tmp_path, "--threads", 1), expected)
