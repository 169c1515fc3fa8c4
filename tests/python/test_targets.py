import json

import pytest

import nnferry
from judges.models.example_models import assert_same_results, example, op_types, sample


def test_a_model_is_checked_and_converted_for_a_target():
    original = example("encoder")
    report = nnferry.check(original, target="onnxruntime-1.15")
    assert not report and "gelu" in [violation.node for violation in report.violations]

    with pytest.warns(nnferry.NotVerifiedWarning, match="was not run"):
        result = nnferry.convert(original, target="onnxruntime-1.15")
    assert "Gelu" not in op_types(result) and nnferry.check(result, target="onnxruntime-1.15")
    assert_same_results(result, original, {"x": sample(2, 3, 4)})


def test_targets_are_listed_and_found(tmp_path):
    assert "opencv-4.10" in [target.name for target in nnferry.targets()]
    older = nnferry.targets("opencv-4.12")
    assert (older.name, older.probed, len(older.notes)) == ("opencv-4.10", True, 1)

    path = tmp_path / "mine.json"
    path.write_text(json.dumps(json.loads(older.json) | {"name": "mine"}))
    assert nnferry.targets(path).name == "mine"
    for wrong in ("", "opncv"):
        with pytest.raises(nnferry.BadInputError):
            nnferry.targets(wrong)
