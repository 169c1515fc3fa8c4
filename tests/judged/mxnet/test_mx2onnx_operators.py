"""nnferry translates whatever MXNet's own exporter does."""

import json
import re
import subprocess

from judges.marks import needs_mxnet
from judges.paths import MXNET_PYTHON
from judges.program import nnferry

pytestmark = needs_mxnet

LIST_MX2ONNX = """
import mxnet, pathlib, re
for path in pathlib.Path(mxnet.__file__).parent.glob("onnx/mx2onnx/_op_translations/*.py"):
    print(*re.findall(r"^@mx_op.register\\(.(\\w+)", path.read_text(), re.MULTILINE))
"""


def test_translates_every_operator_of_mx2onnx(tmp_path):
    registered = set(subprocess.check_output([MXNET_PYTHON, "-c", LIST_MX2ONNX], text=True).split()) - {
        "null"
    }
    assert len(registered) == 148
    # An operator that `ops` does not list must be an alias. Only a conversion can confirm that.
    unlisted = registered - set(nnferry("ops", "mxnet").stdout.split())
    nodes = [{"op": "null", "name": "data", "inputs": []}]
    nodes += [{"op": op, "name": op, "inputs": [[0, 0]]} for op in [*sorted(unlisted), "Unheard"]]
    path = tmp_path / "all-symbol.json"
    path.write_text(json.dumps({"nodes": nodes, "heads": [[index, 0] for index in range(len(nodes))]}))
    message = nnferry("convert", path, "-o", tmp_path / "all.onnx", status=3).stderr
    assert re.findall(r"no translation for operator '(\w+)'", message) == ["Unheard"]
