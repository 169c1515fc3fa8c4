"""Files that users mistake for a model, each with the words that the refusal must contain."""

import pickle
import struct

from onnx import numpy_helper

from judges.files.small_files import WEIGHT, small_model, zip_of


def field(number, contents):
    return bytes([number << 3 | 2, len(contents)]) + contents


GRAPH_DEF = field(1, field(1, b"x") + field(2, b"Placeholder")) + field(4, b"\x08\x1b")
SAVED_MODEL = b"\x08\x01" + field(2, field(1, field(4, b"serve")) + field(2, GRAPH_DEF))
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 12345\n"
DOWNLOADS = [
    (LFS, "Git LFS pointer"),
    (b"\xef\xbb\xbf \r\n\t<!DocType HTML>\n<html><body>Sign in</body></html>\n", "HTML page"),
]
WRONG_FILES = [
    *DOWNLOADS,
    (b"", "is empty"),
    (b"\n" * 300 + b"<HTML lang=en>", "HTML page"),
    (b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>', "failed download"),
    (b'{"error": "Repository not found"}', "failed download"),
    (b"404: Not Found", "failed download"),
    (zip_of({"m/data.pkl": b".", "m/version": b"3"}), "PyTorch file from torch.save"),
    (zip_of({"m/data/0": b"", "m/data.pkl": b".", "m/constants.pkl": b"."}), "TorchScript"),
    (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "PyTorch file in the old"),
    (pickle.dumps({"a": 1}), "Python pickle"),
    *[(struct.pack("<Q", size) + b'{"w":{}}'.ljust(size), "safetensors") for size in (8, 60, 123, 264)],
    (GRAPH_DEF, "TensorFlow GraphDef"),
    (SAVED_MODEL, "TensorFlow SavedModel"),
    (b"\x89HDF\r\n\x1a\n" + bytes(8), "Keras"),
    (zip_of({"metadata.json": b"{}", "config.json": b"{}", "model.weights.h5": b""}), "Keras"),
    (b"\x1c\0\0\0TFL3" + bytes(8), "TFLite"),
    (b"\x14\0\0\0ORTM" + bytes(8), "ORT format"),
    (b"GGUF\3\0\0\0" + bytes(8), "GGUF"),
    (numpy_helper.from_array(WEIGHT, "w").SerializeToString(), "TensorProto"),
    (small_model().graph.SerializeToString(), "GraphProto"),
    (zip_of({"x.npy": b""}), ".npz file"),
    ("{}".encode("utf-16"), "UTF-16"),
]
