"""`inspect --graph`, judged by what Graphviz makes of it."""

import json
import shutil
import xml.etree.ElementTree as ET

import onnx
import pytest
from onnx import helper

from judges.paths import ROOT
from judges.program import nnferry

needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is absent")

SVG = "{http://www.w3.org/2000/svg}"
HEADER = '<ir_version: 8, opset_import: ["": 17]>'
BRANCHES = """g (float[N,2] x, bool c) => (float[N,3] y) <float[2,3] w = {1,2,3,4,5,6}> {
  [product] p = MatMul(x, w)
  [choice] y = If(c) <
    then_branch = t () => (a) { half = Constant<value_float=0.5>() [scale] a = Mul(p, half) },
    else_branch = e () => (b) { [flip] b = Neg(p) }>
}"""


def write(folder, graph):
    (folder / "model.onnxtxt").write_text(HEADER + graph)
    return folder / "model.onnxtxt"


def chain(folder, length):
    nodes = " ".join(f"[step{i}] v{i + 1} = Relu(v{i})" for i in range(length))
    return write(folder, f"g (float[2] v0) => (float[2] v{length}) {{ {nodes} }}")


def texts(group):
    return [text.text.replace("\xa0", " ").strip() for text in group.iter(SVG + "text") if text.text]


def draw(model, *options):
    """The lines of each box, the (from, to, label) of each arrow by its boxes' lines, and the frames."""
    path = model.with_suffix(".svg")
    assert nnferry("inspect", model, "--graph", path, *options).stderr.count("Graphviz") == 0
    groups = {"node": {}, "edge": {}, "cluster": {}, "graph": {}}
    root = ET.parse(path).getroot()
    assert not list(root.iter(SVG + "a")) + list(root.iter(SVG + "image"))
    for group in root.iter(SVG + "g"):
        groups[group.get("class")][group.findtext(SVG + "title")] = " | ".join(texts(group))
    boxes = groups["node"]
    arrows = {(*(boxes[end] for end in ends.split("->")), label) for ends, label in groups["edge"].items()}
    return sorted(boxes.values()), arrows, sorted(groups["cluster"].values())


@needs_dot
def test_shapes_are_on_edges_weights_in_nodes_and_subgraphs_in_frames(tmp_path):
    boxes, arrows, frames = draw(write(tmp_path, BRANCHES))
    product, scale = "MatMul | product | B float[2,3]", "Mul | scale | B = 0.5"
    flip, choice = "Neg | flip", "If | choice"
    assert boxes == sorted(["x", "c", "y", product, scale, flip, choice])
    rows = [(product, scale), (product, flip), (scale, choice), (flip, choice), (choice, "y")]
    assert arrows == {("x", product, "float[N,2]"), ("c", choice, "bool[]")} | {
        (*ends, "float[N,3]") for ends in rows
    }
    assert frames == ["else_branch of If", "then_branch of If"]


@needs_dot
@pytest.mark.parametrize("centre", ["step5", "v6"])
def test_a_neighbourhood_ends_in_stubs(tmp_path, centre):
    boxes, arrows, _ = draw(chain(tmp_path, 10), "--around", centre, "--radius", 1)
    assert boxes == ["Relu | step4", "Relu | step5", "Relu | step6", "v4", "v7"]
    assert len(arrows) == 4


@needs_dot
def test_a_neighbourhood_may_lie_in_a_subgraph(tmp_path):
    boxes, _, frames = draw(write(tmp_path, BRANCHES), "--around", "flip", "--radius", 0)
    assert (boxes, frames) == (["Neg | flip", "b", "p"], ["else_branch of If"])


@needs_dot
def test_names_stay_text(tmp_path):
    plain = [
        'a"b',
        "end\\",
        r"\N\G\E\n\l\\",
        "<b>x</b>",
        "&amp;&#65;&lt",
        "{a|<p>b}",
        "]",
        "]]>",
        "-->",
        "层😀",
        "'",
    ]
    shown = {name: name for name in plain} | {
        "tab\tline\n\x1b\0": r"tab\x09line\x0a\x1b\x00",
        "\uffff": r"\xef\xbf\xbf",
        "BAD": r"\xff\xc3(",
        "é" * 20 + "x" * 20000 + "ü" * 40: "é" * 14 + "…" + "ü" * 29,
    }
    nodes = [helper.make_node(name, [name], [name + "!"], name, domain="d") for name in shown]
    inputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["<N>"]) for name in shown]
    model = helper.make_model(helper.make_graph(nodes, '"g', inputs, []))
    (tmp_path / "odd.onnx").write_bytes(model.SerializeToString().replace(b"BAD", b"\xff\xc3("))
    boxes, arrows, _ = draw(tmp_path / "odd.onnx")
    assert len(boxes) == 2 * len(shown)
    assert {(start, end.split(" | ")[1]) for start, end, _ in arrows} == {
        (text, text) for text in shown.values()
    }
    assert all("<N>" in label for _, _, label in arrows)
    assert {f"d.{name} | {name}" for name in plain} <= set(boxes)


@needs_dot
def test_a_broken_model_is_drawn(tmp_path):
    boxes, _, _ = draw(write(tmp_path, "g (float[2] x) => (float[2] y) { y = Add(t, gone) t = Relu(x) }"))
    assert boxes == ["Add | y", "Relu | t", "undefined | gone", "x", "y"]


@needs_dot
@pytest.mark.parametrize(("name", "start"), [("-a b;$c.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_the_extension_chooses_the_format(tmp_path, name, start):
    report = nnferry("inspect", ROOT / "examples" / "digits", f"--graph={name}", "--json", cwd=tmp_path)
    assert json.loads(report.stdout)["graph"] == name
    assert [path.read_bytes()[:4] for path in tmp_path.iterdir()] == [start]


def test_only_a_dot_file_needs_no_graphviz(tmp_path):
    call, bare = ["inspect", chain(tmp_path, 2), "--graph"], {"PATH": str(tmp_path)}
    assert "apt install graphviz" in nnferry(*call, tmp_path / "g.svg", status=3, env=bare).stderr
    assert not (tmp_path / "g.svg").exists()
    nnferry(*call, tmp_path / "g.dot", env=bare)
    assert (tmp_path / "g.dot").read_text().count(" -> ") == 3


def test_a_failing_graphviz_leaves_the_old_file(tmp_path):
    (tmp_path / "dot").write_text("#!/bin/sh\necho '<svg'\necho 'out of memory' >&2\nexit 1\n")
    (tmp_path / "dot").chmod(0o755)
    (tmp_path / "g.svg").write_text("old")
    call = ["inspect", chain(tmp_path, 2), "--graph", tmp_path / "g.svg"]
    assert "out of memory" in nnferry(*call, status=3, env={"PATH": str(tmp_path)}).stderr
    assert (tmp_path / "g.svg").read_text() == "old"


def test_a_large_graph_is_refused_with_the_remedy(tmp_path):
    call = ["inspect", chain(tmp_path, 3000), "--graph"]
    assert "--around" in nnferry(*call, tmp_path / "g.svg", status=3).stderr
    nnferry(*call, tmp_path / "g.dot", "--around", "step1500")
    assert (tmp_path / "g.dot").read_text().count("Relu") == 7


@needs_dot
def test_an_edge_may_span_a_deep_graph(tmp_path):
    nodes = " ".join(f"v{i + 1} = Relu(v{i})" for i in range(600))
    _, arrows, _ = draw(write(tmp_path, f"g (float[2] v0) => (float[2] y) {{ {nodes} y = Add(v0, v600) }}"))
    assert ("v0", "Add | y", "float[2]") in arrows


def test_a_png_takes_fewer_nodes(tmp_path):
    refusal = nnferry("inspect", chain(tmp_path, 600), "--graph", tmp_path / "g.png", status=3)
    assert "write an .svg file" in refusal.stderr
