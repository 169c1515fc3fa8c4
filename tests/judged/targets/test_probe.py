"""`targets --probe`, in the judges' ONNX Runtime and in a mock of it that has known faults."""

import json
import sys

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

from judges.program import nnferry

# ONNX Runtime, but with one fault for each kind of restriction.
FAULTY_RUNTIME = """
import os
import onnx
from onnx.reference import ReferenceEvaluator

__version__ = "0.7.1"

def disable_telemetry_events():
    pass

class InferenceSession:
    def __init__(self, path, providers):
        self.model = onnx.load(path, load_external_data=False)
        graph = self.model.graph
        if self.model.ir_version > 8 or not 12 <= self.model.opset_import[0].version <= 14:
            raise ValueError("too old or too new")
        if any(weight.external_data for weight in graph.initializer):
            raise ValueError("no external data")
        if any(port.type.tensor_type.elem_type != onnx.TensorProto.FLOAT for port in graph.input):
            raise ValueError("only float inputs")
        types = {value.name: value.type.tensor_type for value in [*graph.input, *graph.value_info]}
        producers = {node.output[0]: node.op_type for node in graph.node}
        for node in graph.node:
            operand = types.get(node.input[0])
            if node.op_type == "Abs" and len(operand.shape.dim) > 4:
                os.abort()
            if node.op_type == "Abs" and operand.elem_type == onnx.TensorProto.INT64:
                raise ValueError("no kernel")
            if node.op_type == "Elu" and not node.attribute:
                raise ValueError("alpha is missing")
            if node.op_type == "DepthToSpace":  # it ignores the mode
                node.attribute.sort(key=lambda attribute: attribute.name)
                del node.attribute[1:]
            if node.op_type == "Mul" and producers.get(node.input[0]) == "Sigmoid":
                node.op_type = "Add"

    def run(self, names, feeds):
        return ReferenceEvaluator(self.model).run(names, feeds)
"""


def probe(folder, python, operators, *options):
    profile = folder / "profile.json"
    arguments = ["--probe", "onnxruntime", "--python", python, "-o", profile, "--operators", operators]
    return profile, nnferry("targets", *arguments, *options).stdout


def model_of(signature, nodes, opset=13):
    return onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["" : {opset}]> g {signature} {{ {nodes} }}'
    )


def check(model, profile, is_legal):
    onnx.save(model, profile.parent / "model.onnx")
    nnferry("check", profile.parent / "model.onnx", "--target", profile, status=0 if is_legal else 1)


def runs_in_onnxruntime(model, feeds):
    try:
        onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented:
        return False
    return True


def test_the_profile_agrees_with_onnx_runtime(tmp_path):
    profile, printed = probe(tmp_path, sys.executable, "Gemm")
    assert f"for ONNX Runtime {onnxruntime.__version__}" in printed
    answers = set()
    for name, dtype in [("float", np.float32), ("double", np.float64), ("uint32", np.uint32)]:
        model = model_of(f"({name}[2,2] x) => ({name}[2,2] y)", "y = Gemm (x, x)")
        runs = runs_in_onnxruntime(model, {"x": np.ones((2, 2), dtype)})
        check(model, profile, is_legal=runs)
        answers.add(runs)
    assert answers == {True, False}


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    (folder / "onnxruntime.py").write_text(FAULTY_RUNTIME)
    python = folder / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH="{folder}" exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    profile, printed = probe(folder, python, "Abs,DepthToSpace,Elu,Mul,Sigmoid", "--json")
    return profile, json.loads(printed)


def test_limits_of_whole_models_are_found(faulty):
    profile = json.loads(faulty[0].read_text())
    assert (profile["name"], profile["probed"]) == ("onnxruntime-0.7", True)
    assert (profile["opsets"], profile["ir_version"]) == ({"ai.onnx": [12, 14]}, 8)
    assert (profile["external_data"], profile["free_sizes"], profile["input_types"]) == (
        False,
        True,
        ["float"],
    )


def test_each_kind_of_failure_is_reported(faulty):
    kinds = {failure["kind"] for failure in faulty[1]["failures"]}
    assert kinds == {"it is refused", "it crashes", "the result is wrong"}


@pytest.mark.parametrize(
    ("shape", "nodes", "is_legal"),
    [
        ("1,4,2,2", "y = Abs (x)", True),
        ("1,4,2,2,2", "y = Abs (x)", False),
        ("4", "i = Cast <to = 6> (x) a = Abs (i) y = Cast <to = 1> (a)", True),
        ("4", "i = Cast <to = 7> (x) a = Abs (i) y = Cast <to = 1> (a)", False),
        ("1,4,2,2", "y = DepthToSpace <blocksize = 2> (x)", True),
        ("1,4,2,2", 'y = DepthToSpace <blocksize = 2, mode = "CRD"> (x)', False),
        ("4", "y = Elu <alpha = 1.0> (x)", True),
        ("4", "y = Elu (x)", False),
        ("4", "s = Sigmoid (x) y = Mul (x, s)", True),
        ("4", "s = Sigmoid (x) y = Mul (s, x)", False),
    ],
)
def test_only_the_faulty_forms_are_not_legal(faulty, shape, nodes, is_legal):
    free = ",".join("?" for _ in shape.split(","))
    check(model_of(f"(float[{shape}] x) => (float[{free}] y)", nodes), faulty[0], is_legal)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--probe", "opencv"], "--python"),
        (["--probe", "opencvv", "--python", sys.executable], "opencv"),
        (["--probe", "onnxruntime", "--python", sys.executable, "--operators", "Gem"], "did you mean 'Gemm'"),
    ],
)
def test_a_wrong_call_writes_nothing(tmp_path, options, message):
    assert message in nnferry("targets", *options, "-o", tmp_path / "profile.json", status=2).stderr
    assert not list(tmp_path.iterdir())
