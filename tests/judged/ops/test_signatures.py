import runpy

import onnx

from judges.paths import ROOT
from judges.program import nnferry


def test_the_table_is_what_the_generator_writes():
    generator = runpy.run_path(ROOT / "tools" / "generate_signatures.py")
    assert generator["TABLE"].read_text() == generator["table"]()


def test_the_newest_ir_version_and_opset_are_known(tmp_path):
    header = f'<ir_version: {onnx.IR_VERSION}, opset_import: ["": {onnx.defs.onnx_opset_version()}]>'
    (tmp_path / "new.onnxtxt").write_text(header + "g (float[2] x) => (float[2] y) { y = Relu(x) }")
    assert nnferry("check", tmp_path / "new.onnxtxt").stdout == "valid\n"
