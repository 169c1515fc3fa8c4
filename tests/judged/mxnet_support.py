import json
import lzma
import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import assert_close, nnferry, run_nnferry, run_onnxruntime

MXNET_PYTHON = os.environ.get("NNFERRY_MXNET_PYTHON")
# Written by tools/record_mxnet.py.
ANSWERS = {
    name: case
    for path in sorted((Path(__file__).parent / "data/mxnet/answers").glob("*.json.xz"))
    for name, case in json.loads(lzma.decompress(path.read_bytes())).items()
}

# Written by tools/record_mxnet_int8.py.
INT8_ANSWERS = json.loads(lzma.decompress((Path(__file__).parent / "data/mxnet/int8.json.xz").read_bytes()))

needs_mxnet = pytest.mark.skipif(not MXNET_PYTHON, reason="NNFERRY_MXNET_PYTHON names no Python with MXNet")


def mxnet_python(*arguments):
    result = subprocess.run([MXNET_PYTHON, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


def decoded(array):
    numbers = np.array(array["values"].split(), array["dtype"].replace("bool", "uint8"))
    return numbers.astype(array["dtype"]).reshape(array["shape"])


def decoded_by_name(arrays):
    return {name: decoded(array) for name, array in arrays.items()}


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
    """The path of the result, which the onnx package finds valid."""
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
