"""Writes MXNet checkpoints, converts them, and checks what the result computes."""

import json
import struct

import onnx

from judges.compare import assert_close
from judges.program import nnferry, run_nnferry
from judges.runtime import run_onnxruntime


def params_record_header(shape, dtype):
    flag = ["float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool"].index(dtype)
    return struct.pack(f"<I2i{len(shape)}q3i", 0xF993FAC9, 0, len(shape), *shape, 1, 0, flag)


def params_names(names):
    return struct.pack("<Q", len(names)) + b"".join(struct.pack("<Q", len(n)) + n.encode() for n in names)


def write_params(path, arrays):
    """In the format of MXNet 1.x."""
    records = [params_record_header(each.shape, each.dtype.name) + each.tobytes() for each in arrays.values()]
    path.write_bytes(b"".join([struct.pack("<3Q", 0x112, 0, len(arrays)), *records, params_names(arrays)]))


def write_checkpoint(folder, symbol, weights):
    if weights:
        write_params(folder / "net-0000.params", weights)
    (folder / "net-symbol.json").write_text(json.dumps(symbol))
    return folder / "net-symbol.json"


def convert(symbol_path, folder, shapes, *options):
    """Converts the checkpoint, checks the result with onnx.checker, and returns its path."""
    model = folder / "net.onnx"
    nnferry("convert", symbol_path, "-o", model, *(f"--shape={shape}" for shape in shapes), *options)
    onnx.checker.check_model(model, full_check=True)
    return model


def assert_computes(model, feeds, expected, folder):
    """On ONNX Runtime and on nnferry; `expected` is in the order of the outputs."""
    names = [output.name for output in onnx.load(model).graph.output]
    for runner, outputs in [
        ("ONNX Runtime", run_onnxruntime(model, feeds)),
        ("nnferry", run_nnferry(model, feeds, folder)),
    ]:
        for name, array in zip(names, expected, strict=True):
            assert_close(outputs[name], array, f"{name} on {runner}")
