"""--without never leaves an operator that it names, even one that nnferry does not know."""

import pytest

from judges.program import nnferry

MODEL = """<ir_version: 10, opset_import: ["" : 17, "com.microsoft" : 1, "vendor" : 1]>
g (float[2] x) => (float[2] y) { a = com.microsoft.Mystery(x) y = vendor.Twice(a) }
"""
FUNCTION = '<domain: "vendor", opset_import: ["" : 17]> Twice (v) => (w) { w = Add(v, v) }'


@pytest.mark.parametrize(
    ("name", "node"),
    [("com.microsoft", "Mystery"), ("com.microsoft.Mystery", "Mystery"), ("vendor", "Twice")],
)
def test_an_unknown_operator_is_refused(tmp_path, name, node):
    (tmp_path / "in.onnxtxt").write_text(MODEL)
    ran = nnferry(
        "convert", tmp_path / "in.onnxtxt", "-o", tmp_path / "out.onnx", "--without", name, status=3
    )
    assert node in ran.stderr
    assert not (tmp_path / "out.onnx").exists()


def test_a_function_of_the_domain_is_inlined(tmp_path):
    (tmp_path / "in.onnxtxt").write_text(MODEL.replace("com.microsoft.Mystery", "Relu") + FUNCTION)
    nnferry("convert", tmp_path / "in.onnxtxt", "-o", tmp_path / "out.onnxtxt", "--without", "vendor")
    assert "vendor" not in (tmp_path / "out.onnxtxt").read_text()
