"""What ONNX Runtime runs and the checker rejects comes out of every command valid, and computes alike."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from judges.program import nnferry
from judges.runtime import run_onnxruntime

X = np.random.default_rng(0).standard_normal((2, 8), np.float32)
WEIGHTS = "<float[8] w = {1,2,3,4,5,6,7,8}>"


def parse(nodes="a = Mul(x, w) y = Tanh(a)", opset=17, result="2,8"):
    graph = f"g (float[2,8] x) => (float[{result}] y) {WEIGHTS} {{ {nodes} }}"
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> {graph}')


def stale_inner_shape():
    model = parse()
    model.graph.value_info.append(helper.make_tensor_value_info("a", TensorProto.FLOAT, [1, 8]))
    return model


def stale_second_declaration():
    model = parse()
    model.graph.value_info.extend(
        helper.make_tensor_value_info("a", TensorProto.FLOAT, [n, 8]) for n in (2, 1)
    )
    return model


def default_domain_spelled_out():
    model = parse()
    model.graph.node[1].domain = "ai.onnx"
    return model


def stale_output():
    return parse(result="1,8")


def output_without_shape():
    model = parse()
    model.graph.output[0].type.tensor_type.ClearField("shape")
    return model


def nodes_out_of_order():
    return parse("y = Tanh(a) a = Mul(x, w)")


def graph_without_name():
    model = parse()
    model.graph.name = ""
    return model


def repeated_metadata():
    model = parse()
    for value in "ab":
        model.metadata_props.add(key="author", value=value)
    return model


def repeated_weight():
    model = parse()
    model.graph.initializer.append(numpy_helper.from_array(-np.arange(8, dtype=np.float32), "w"))
    return model


def unlisted_weight_in_ir_3():
    model = parse(opset=8)
    model.ir_version = 3
    return model


def domain_not_imported():
    return parse("a = Mul(x, w) y = ai.onnx.ml.Scaler<offset=[1.0], scale=[2.0]>(a)")


def layer_normalization_before_its_opset():
    return parse("a = Neg(x) y = LayerNormalization(a, w, w)", opset=13)


def operator_of_onnx_runtime():
    return parse("a = Neg(x) y = SimplifiedLayerNormalization<epsilon=0.001>(a, w)")


def signal_of_rank_two():
    return parse("s = Constant<value_int=4>() a = Neg(x) y = STFT(a, s, w)", result="2,1,5,2")


FAULTS = [
    stale_inner_shape,
    stale_second_declaration,
    default_domain_spelled_out,
    stale_output,
    output_without_shape,
    nodes_out_of_order,
    graph_without_name,
    repeated_metadata,
    repeated_weight,
    unlisted_weight_in_ir_3,
    domain_not_imported,
    layer_normalization_before_its_opset,
    operator_of_onnx_runtime,
    signal_of_rank_two,
]
COMMANDS = [
    ["convert"],
    ["convert", "--opset", 18],
    ["convert", "--float16"],
    ["convert", "--shape", "batch,8"],
    ["simplify"],
    ["extract", "--to", "y"],
    ["infer"],
]


@pytest.mark.parametrize("fault", FAULTS)
def test_every_command_writes_a_valid_model(fault, tmp_path):
    model = fault()
    with pytest.raises((onnx.checker.ValidationError, onnx.shape_inference.InferenceError)):
        onnx.checker.check_model(model, full_check=True)
    expected = run_onnxruntime(model, {"x": X})["y"]
    onnx.save(model, tmp_path / "in.onnx")
    for command, *options in COMMANDS:
        result = nnferry(command, tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *options)
        # To declare shapes anew is what --shape asks for, and a piece never keeps second declarations.
        is_expected = "--shape" in options or (command == "extract" and fault is stale_second_declaration)
        assert "note:" in result.stdout + result.stderr or is_expected, (command, options)
        onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)
        error = np.abs(run_onnxruntime(tmp_path / "out.onnx", {"x": X})["y"] - expected).max()
        assert error <= (1e-2 if "--float16" in options else 1e-5) * np.abs(expected).max(), (
            command,
            options,
        )


@pytest.mark.parametrize(
    "options", [["--opset", 18], ["--float16"], ["--shape", "batch,8"], ["--simplify"], ["--rename", "y=z"]]
)
def test_a_fixed_size_behind_a_free_one_is_dropped(options, tmp_path):
    model = stale_inner_shape()
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "N"
    onnx.save(model, tmp_path / "in.onnx")
    nnferry("convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *options)
    graph = onnx.load(tmp_path / "out.onnx").graph
    for info in [*graph.value_info, *graph.output]:
        assert not info.type.tensor_type.shape.dim[0].HasField("dim_value"), info.name


def test_a_valid_model_keeps_its_bytes(tmp_path):
    onnx.save(parse(), tmp_path / "in.onnx")
    nnferry("convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx").read_bytes() == (tmp_path / "in.onnx").read_bytes()
