"""onnx.parser and onnx.printer judge the text that nnferry writes and reads."""

import math
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test import loader

from judges.backend.suite import suite_cases
from judges.marks import needs_shared
from judges.paths import SHARED
from judges.program import nnferry

GRAMMAR = r"""
<ir_version: 13, opset_import: ["" : 25, "my.lib" : 1, "odd-domain" : 2], producer_name: "a \"b\" \\ \c",
 producer_version: "1", domain: "org", model_version: -3, doc_string: "two
 lines # no comment", metadata_props: ["k" : "v", "" : ""]>
"main graph" (bool c, float[N, "a b", ?, 0, -1] x, int64[2] k = {-9223372036854775808, 7}, undefined[] u,
    seq(map(int64, optional(double[]))) s, seq() e, map(string, ) m, sparse_tensor(float[2]) p, "float",
    opaque() o1, opaque(a.b) o2, opaque(my.lib, "x y") o3, opaque(d,) o4)
  => (y, float z)  # a comment
  <float[6] w = {1, -0, 1e-45, 3.4028235E+38, -Infinity, nan}, double[2] d = {5e-324, 1e-999}, float[3] t,
   complex128[1] q = {1., 2.5}, string[2] v = {"", "\""}, uint64 big = {18446744073709551615},
   int4[3] packed = {241, 7}, float6e2m3[2] six = {1, 63}, float[0] none = {}, int32 absent>
{
  [first] t, , r = my.lib.F:fast <axis = 1, slope: float = 2> (x, , k,)
  [] a, = "odd-domain"."my op" (, t) <f = [1.5, 2, inf], i = [-1], s = ["a"], n: strings = [], g: graphs = []>
  b = my.lib.G <ty = seq(float[N]), scalar = float, v = int8[2] named = {-128, 127}, h = float16 {15360}> ()
  = my.lib.Sink ("")
  y = If (c) <then_branch = yes () => (float[] r1) <float one = {1}> { r1 = Add (x, one) },
              else_branch: graph = no => (r2) { r2 = Neg (t) }>
  z = Identity (w)
}
<domain: "my.lib", overload: "fast", doc_string: "doc", opset_import: ["" : 25]>
F <axis, slope: float = 0.1, "a list" = [1, 2]> (float[N] v, unused, k) => (float[] out, seq, r) <float[] h> {
  h = LeakyRelu <alpha: float = @slope> (v)
  out = Softmax <axis = @axis> (h)
  seq = Identity (k)
  r = Identity (k)
}
"""


def messages_in(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in value if field.is_repeated else [value]:
                yield from messages_in(part)


def content(model):
    """The model's bytes, with one spelling for stored elements and for fields at their default."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    for message in messages_in(copy):
        if isinstance(message, TensorProto) and message.data_type != TensorProto.STRING:
            message.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(message), message.name))
        if isinstance(message, onnx.ValueInfoProto) and not message.type.ListFields():
            message.ClearField("type")
        for field, value in message.ListFields():
            is_zero = value in ("", b"", 0) and not (isinstance(value, float) and math.copysign(1, value) < 0)
            if is_zero and not field.containing_oneof:
                message.ClearField(field.name)
    return copy.SerializeToString()


def without_what_text_lacks(model):
    """Drops annotations that have no syntax, and names that it has only for identifiers."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    for message in list(messages_in(copy))[1:]:
        lacking = {"metadata_props", "denotation", "quantization_annotation"}
        if not isinstance(message, onnx.FunctionProto):
            lacking.add("doc_string")
        for name in lacking & set(message.DESCRIPTOR.fields_by_name):
            message.ClearField(name)
        if isinstance(message, onnx.AttributeProto):
            if message.HasField("t") and not message.t.name.isidentifier():
                message.t.name = ""
            if message.HasField("g"):
                message.g.name = ""
    return copy


@pytest.fixture
def written_as_text(tmp_path):
    """What onnx.parser reads from the text that nnferry writes for a model."""

    def convert(model):
        onnx.save(model, tmp_path / "in.onnx")
        nnferry("convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnxtxt", "--no-verify")
        return onnx.parser.parse_model((tmp_path / "out.onnxtxt").read_bytes().decode())

    return convert


@pytest.fixture
def read_from_text(tmp_path):
    def convert(text):
        (tmp_path / "in.onnxtxt").write_bytes(text.encode())
        nnferry("convert", tmp_path / "in.onnxtxt", "-o", tmp_path / "out.onnx", "--no-verify")
        return onnx.load(tmp_path / "out.onnx")

    return convert


def suite_models():
    models = {case.name: case.model() for case in suite_cases("node")}
    data = Path(loader.DATA_DIR)
    return models | {str(path.relative_to(data)): onnx.load(path) for path in sorted(data.rglob("*.onnx"))}


def corpus_models():
    paths = sorted((SHARED / "corpus" / "onnx").glob("*.onnx"))
    return {path.name: onnx.load(path) for path in paths}


@pytest.fixture(scope="module", params=[suite_models, pytest.param(corpus_models, marks=needs_shared)])
def models(request):
    return request.param()


def test_onnx_parser_reads_what_we_write(models, written_as_text):
    def differs(model):
        return content(without_what_text_lacks(written_as_text(model))) != content(
            without_what_text_lacks(model)
        )

    assert [name for name, model in models.items() if differs(model)] == []


def test_we_read_what_onnx_printer_writes(models, read_from_text):
    # The printer writes "..." for the elements of some types, which nobody can read back.
    texts = {name: onnx.printer.to_text(model) for name, model in models.items()}
    complete = {name: text for name, text in texts.items() if "..." not in text}
    assert len(complete) > 0.9 * len(texts)

    def differs(name):
        result = read_from_text(complete[name])
        try:
            return content(result) != content(onnx.parser.parse_model(complete[name]))
        except onnx.parser.ParseError:  # it cannot read the quoted names that the printer gives subgraphs
            return content(without_what_text_lacks(result)) != content(without_what_text_lacks(models[name]))

    assert [name for name in complete if differs(name)] == []


def test_the_whole_grammar(read_from_text, written_as_text):
    expected = onnx.parser.parse_model(GRAMMAR)
    assert content(read_from_text(GRAMMAR)) == content(expected)
    assert content(read_from_text("\ufeff" + GRAMMAR.replace("\n", "\r\n"))) == content(expected)
    assert content(written_as_text(expected)) == content(expected)


def model_of(nodes, inputs=(), **graph_fields):
    outputs = [helper.make_empty_tensor_value_info(nodes[-1].output[0])]
    graph = helper.make_graph(nodes, "g", inputs, outputs, **graph_fields)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.complex64, np.complex128])
def test_floats_are_exact(written_as_text, dtype):
    limits = np.finfo(dtype)
    edges = [0, np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal, 1e4]
    random = np.frombuffer(np.random.default_rng(0).bytes(160_000), dtype)
    values = np.concatenate([np.array(edges, dtype), -np.array(edges, dtype), random[~np.isnan(random)]])
    model = model_of([helper.make_node("Constant", [], ["y"], value=numpy_helper.from_array(values))])
    assert content(written_as_text(model)) == content(model)


@pytest.mark.parametrize(
    "name", ['a"b\\', "x) => (y", "1\r\n2\n# 3", "\0\x1b", "/a.b/", "float", "seq", "inf", "名"]
)
def test_any_name_stays_a_name(written_as_text, name):
    nodes = [helper.make_node(name, [name], ["y"], name, domain=name, overload=name, **{name: name})]
    model = model_of(nodes, [helper.make_tensor_value_info(name, TensorProto.FLOAT, [name])])
    model.graph.name = model.doc_string = name
    model.opset_import.append(helper.make_opsetid(name, 1))
    assert content(written_as_text(model)) == content(model)


@pytest.mark.parametrize("name", ["", "a/b", "1st", "float", "map", "inf", "NaN_branch", "infinity_", "名"])
def test_any_subgraph_name_can_be_written(written_as_text, name):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 17]> g (bool c) => (bool y) {
        y = If (c) <then_branch = a () => (r) { r = Not (c) }, else_branch = b () => (s) { s = Not (c) }>
    }""")
    model.graph.node[0].attribute[0].g.name = name
    assert content(without_what_text_lacks(written_as_text(model))) == content(without_what_text_lacks(model))


def test_lists_of_ir_version_1_stay_lists(written_as_text):
    model = model_of([helper.make_node("Transpose", ["x"], ["y"], perm=[0])])
    model.ir_version = 1
    model.graph.node[0].attribute[0].ClearField("type")
    assert written_as_text(model).graph.node[0].attribute[0].ints == [0]


def test_sparse_initializers_are_written_dense(written_as_text):
    values = numpy_helper.from_array(np.array([5, 6], np.float32), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array([1, 2])), [2, 2])
    model = model_of([helper.make_node("Neg", ["w"], ["y"])], sparse_initializer=[sparse])
    assert numpy_helper.to_array(written_as_text(model).graph.initializer[0]).tolist() == [[0, 5], [6, 0]]
