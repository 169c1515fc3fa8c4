"""A move to another opset that ONNX Runtime cannot load says so."""

import onnx
import pytest

from judges.program import nnferry
from judges.runtime import onnxruntime_runner

MODEL = """<ir_version: 8, opset_import: ["": 16]>
g (float[1,2,8,8] x) => (float[1,2,2,2] y) <float[1,4] boxes = {1,1,5,6}, int64[1] images = {0}> {
    y = RoiAlign<output_height=2, output_width=2, sampling_ratio=2>(x, boxes, images)
}"""


@pytest.mark.parametrize("opset", [18, 22])
def test_the_result_loads_or_a_note_names_the_node(opset, tmp_path):
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "in.onnx")
    result = nnferry("convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--opset", opset)
    notes = [line for line in result.stderr.splitlines() if "ONNX Runtime" in line]
    if notes:
        assert "(RoiAlign-22)" in notes[0]
        with pytest.raises(Exception, match="NOT_IMPLEMENTED"):
            onnxruntime_runner(tmp_path / "out.onnx")
    else:
        onnxruntime_runner(tmp_path / "out.onnx")
