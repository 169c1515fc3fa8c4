"""Nodes that always fail, in subgraphs that a run may skip. Rewrites name them, and do not crash."""

import pytest

from judges.program import nnferry


def in_a_branch(folder, nodes):
    path = folder / "model.onnxtxt"
    path.write_text(f"""<ir_version: 10, opset_import: ["": 21]>
    g (bool c, float[2,2] x) => (float[2,2] y) {{
      y = If(c) <then_branch = t () => (float[2,2] a) {{ a = Neg(x) }},
                 else_branch = e () => (b) {{ [faulty] {nodes} }}> }}""")
    return path


@pytest.mark.parametrize(
    "nodes",
    [
        'b = Squeeze("")',
        'b = Add("", x)',
        "b = Scan<body = 1, num_scan_inputs = 1>(x)",
        "b = Scan<body = s (i) => (o) { o = Neg(i) }, num_scan_inputs = -2147483647>(x)",
    ],
)
@pytest.mark.parametrize(
    "command", [["simplify"], ["convert", "--opset", 11], ["convert", "--without", "Scan"]]
)
def test_a_node_that_fits_no_inputs_is_refused(tmp_path, nodes, command):
    model = in_a_branch(tmp_path, nodes)
    assert (
        "node 'faulty'"
        in nnferry(command[0], model, *command[1:], "-o", tmp_path / "o.onnx", status=2).stderr
    )


def test_a_node_that_does_not_fit_its_inputs_is_moved_but_not_decomposed(tmp_path):
    model, output = in_a_branch(tmp_path, "b = GridSample(x, x)"), tmp_path / "o.onnx"
    assert "verification passed" in nnferry("convert", model, "--opset", 22, "-o", output).stdout
    assert "it cannot succeed" in nnferry("convert", model, "--opset", 13, "-o", output, status=3).stderr
