"""A model that is only read and written again compares equal in the onnx package."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx.backend.test import loader

from judges.backend.suite import suite_cases
from judges.marks import needs_shared
from judges.paths import SHARED
from judges.program import nnferry

CORPUS = SHARED / "corpus" / "onnx"
SUITE_FILES = sorted(Path(loader.DATA_DIR).rglob("*.onnx"))
ELEMENT_TYPES = [name for name, code in TensorProto.DataType.items() if code != TensorProto.UNDEFINED]
UNKNOWN_FIELD = b"\xfa\x06\x03new"  # field 111


@pytest.fixture
def survives(tmp_path):
    def check(model):
        source = model
        if not isinstance(model, Path):
            source = tmp_path / "in.onnx"
            source.write_bytes(model.SerializeToString())
        nnferry("convert", source, "-o", tmp_path / "out.onnx", "--no-verify")
        return onnx.load(tmp_path / "out.onnx") == onnx.load(source)

    return check


def model_with(attributes=(), **graph_parts):
    node = helper.make_node("Mystery", ["x", ""], ["", "y"], domain="my.lib")
    node.attribute.extend(attributes)
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", None, 0]) for name in "xy")
    graph = helper.make_graph([node], "g", [x], [y], **graph_parts)
    imports = [helper.make_opsetid("", 21), helper.make_opsetid("my.lib", 1)]
    return helper.make_model(graph, opset_imports=imports)


def sparse_tensor(name):
    values = helper.make_tensor(name, TensorProto.FLOAT, [2], [1, 2])
    return helper.make_sparse_tensor(values, helper.make_tensor("at", TensorProto.INT64, [2], [0, 3]), [2, 2])


def model_with_every_message():
    tensor = helper.make_tensor("t", TensorProto.INT8, [2], [-128, 127])
    element = helper.make_tensor_type_proto(TensorProto.FLOAT, [1, "n"], shape_denotation=["DATA_BATCH", ""])
    types = [
        helper.make_optional_type_proto(helper.make_sequence_type_proto(element)),
        helper.make_map_type_proto(TensorProto.STRING, element),
        helper.make_sparse_tensor_type_proto(TensorProto.UNDEFINED, []),
        onnx.TypeProto(opaque_type=onnx.TypeProto.Opaque(domain="", name="handle"), denotation="TEXT"),
        onnx.TypeProto(),
    ]
    body = onnx.parser.parse_graph("body () => (float[] z) { z = Neg (x) }")
    lists = {"f": [-0.0, 1.5], "i": [0, -1], "s": [b"", b"\xff"], "t": [tensor], "g": [body], "tp": types}
    lists["sparse"] = [sparse_tensor("s")]
    attributes = [helper.make_attribute(name, values[0]) for name, values in lists.items()]
    attributes += [helper.make_attribute(name + "_list", values) for name, values in lists.items()]
    attributes.append(helper.make_attribute("none", [], attr_type=AttributeProto.INTS))
    infos = [helper.make_value_info(name, element) for name in ["y", "absent", "w", "y", "x"]]
    weight = numpy_helper.from_array(np.ones(2, np.float32), "w")
    model = model_with(
        attributes, initializer=[weight], sparse_initializer=[sparse_tensor("v")], value_info=infos
    )
    model.graph.quantization_annotation.add(tensor_name="x")
    model.training_info.add().algorithm.name = "step"
    function = onnx.parser.parse_function(
        '<domain: "my.lib", overload: "fast", opset_import: ["" : 21]>'
        "F <axis, slope: float = 0.5> (a) => (c) <float[] b>"
        "{ b = LeakyRelu <alpha: float = @slope> (a) c = Softmax <axis: int = @axis> (b) }"
    )
    model.functions.append(function)
    return model


def for_each_message(message, change):
    for field, value in message.ListFields():
        if field.message_type:
            for part in value if field.is_repeated else [value]:
                for_each_message(part, change)
    change(message)


def add_unknown_field(message):
    message.MergeFromString(UNKNOWN_FIELD)


def add_annotations(message):
    if hasattr(message, "doc_string"):
        message.doc_string = "about " + message.DESCRIPTOR.name
    if hasattr(message, "metadata_props"):
        message.metadata_props.add(key="b", value="")
        message.metadata_props.add(key="a", value="1")


def add_metadata_without_value(message):
    if hasattr(message, "metadata_props"):
        message.metadata_props.add(key="flag")


def state_empty_texts(message):
    for field in message.DESCRIPTOR.fields:
        is_optional_text = field.type == field.TYPE_STRING and not field.is_repeated
        if is_optional_text and not field.containing_oneof:
            setattr(message, field.name, getattr(message, field.name))


def leave_out_zeros(message):
    for field, value in message.ListFields():
        if not field.is_repeated and not field.containing_oneof and repr(value) in ("0", "''", "b''"):
            message.ClearField(field.name)


@needs_shared
@pytest.mark.parametrize("path", sorted(CORPUS.glob("*.onnx")), ids=lambda path: path.stem)
def test_corpus(survives, path):
    assert survives(path)


def test_model_files_of_the_onnx_suite(survives):
    assert SUITE_FILES
    assert [path for path in SUITE_FILES if not survives(path)] == []


def test_node_cases_of_the_onnx_suite(survives):
    cases = suite_cases("node")
    assert cases
    assert [case.name for case in cases if not survives(case.path)] == []


@pytest.mark.parametrize("type_name", ELEMENT_TYPES)
def test_typed_lists_and_raw_data(survives, type_name):
    code = TensorProto.DataType.Value(type_name)
    if code == TensorProto.STRING:
        values = np.array(["", "a", "é"], object)
    else:
        values = np.array([1, -1, 2, 0, -2]).astype(helper.tensor_dtype_to_np_dtype(code))
    tensors = [
        helper.make_tensor("listed", code, values.shape, values),
        helper.make_tensor("empty", code, [0, 2], values[:0]),
        numpy_helper.from_array(values, "raw"),
        numpy_helper.from_array(values[:0], "empty_raw"),
    ]
    assert survives(model_with(initializer=tensors))


@pytest.mark.parametrize(
    "change",
    [add_unknown_field, add_annotations, add_metadata_without_value, state_empty_texts, leave_out_zeros],
)
def test_every_message_keeps_what_it_states(survives, change):
    model = model_with_every_message()
    for_each_message(model, change)
    assert survives(model)


def test_attributes_of_ir_version_1_stay_without_a_type(survives):
    model = model_with([AttributeProto(name="i", i=0), AttributeProto(name="floats", floats=[1])])
    model.ir_version = 1
    assert survives(model)


def test_external_data_follows_the_model_to_another_folder(survives, tmp_path):
    weights = [numpy_helper.from_array(np.arange(size, dtype=np.float32), f"w{size}") for size in (3, 20000)]
    model = model_with([helper.make_attribute("t", weights[0])], initializer=weights)
    source = tmp_path / "source" / "model.onnx"
    source.parent.mkdir()
    options = {"all_tensors_to_one_file": False, "size_threshold": 0, "convert_attribute": True}
    onnx.save(model, source, save_as_external_data=True, **options)
    assert survives(source)
    assert sorted(path.name for path in tmp_path.glob("out*")) == ["out.onnx", "out.onnx.data"]
