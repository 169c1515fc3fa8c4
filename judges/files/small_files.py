"""One tiny model in each format, and the commands that read one."""

import io
import json
import tarfile
import zipfile

import numpy as np
import onnx
from onnx import numpy_helper

from judges.mxnet.checkpoints import write_params

WEIGHT = np.array([[1.5, -2.25], [0.5, 4]], np.float32)
X = np.array([[1, 2]], np.float32)
Y = X @ WEIGHT.T * 0.5

TEXT = """<ir_version: 8, opset_import: ["": 17]>
g (float[1,2] data) => (float[1,2] y) {
  y = Gemm<alpha = 0.5, transB = 1>(data, w)
}
"""
WHOLE_TEXT = TEXT.replace(") {", ") <float[2,2] w = {1.5, -2.25, 0.5, 4}> {")
SYMBOL = {
    "nodes": [
        {"op": "null", "name": "data", "attrs": {"__shape__": "(1, 2)"}, "inputs": []},
        {"op": "null", "name": "w", "inputs": []},
        {
            "op": "FullyConnected",
            "name": "fc",
            "attrs": {"num_hidden": "2", "no_bias": "True"},
            "inputs": [[0, 0, 0], [1, 0, 0]],
        },
        {"op": "_mul_scalar", "name": "y", "attrs": {"scalar": "0.5"}, "inputs": [[2, 0, 0]]},
    ],
    "arg_nodes": [0, 1],
    "heads": [[3, 0, 0]],
    "attrs": {"mxnet_version": ["int", 10901]},
}


def small_model():
    model = onnx.parser.parse_model(TEXT)
    model.graph.initializer.append(numpy_helper.from_array(WEIGHT, "w"))
    return model


def make_external(tensor, location, **entries):
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def model_with_data(location="w.data", **entries):
    model = small_model()
    make_external(model.graph.initializer[0], location, **entries)
    return model.SerializeToString()


def write_small_files(folder):
    (folder / "m.onnx").write_bytes(small_model().SerializeToString())
    (folder / "m.onnxtxt").write_text(WHOLE_TEXT)
    (folder / "net-symbol.json").write_text(json.dumps(SYMBOL, indent=1))
    write_params(folder / "net-0000.params", {"arg:w": WEIGHT})
    np.savez(folder / "x.npz", data=X)
    np.save(folder / "y.npy", Y)
    return folder


def commands_on(model, folder, inner="y"):
    out = ["-o", folder / "out.onnx"]
    return [
        ["convert", model, *out, "--opset", 13],
        ["simplify", model, *out],
        ["infer", model, *out],
        ["extract", model, *out, "--to", inner],
        ["check", model],
        ["inspect", model],
        ["run", model],
        ["bench", model, "--runs", 1, "--threads", 1, "--profile"],
        ["diff", model, model],
    ]


def zip_of(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return packed.getvalue()


def tar_of(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, contents in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(contents)
            archive.addfile(entry, io.BytesIO(contents))
    return packed.getvalue()


def checkpoint_members(folder, prefix="net"):
    return {prefix + end: (folder / f"net{end}").read_bytes() for end in ("-symbol.json", "-0000.params")}
