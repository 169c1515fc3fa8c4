"""Files as other tools save them are read, or get a message that names the cause."""

import gzip
import io
import tarfile

import ml_dtypes
import numpy as np
import onnx
import pytest
from PIL import Image, ImageOps

from judges.models.controlled import parse
from judges.program import nnferry, run_nnferry

NEGATE = "g (float[2] x) => (float[2] y) { y = Neg(x) }"
STORE_MARKER = ".huggingface-shared-blobs"


def hub_cache(cache, shared):
    """The layout of _shared_blobs.py in huggingface_hub. The files named in `shared` lie in its store."""
    model = parse("g (float[2] x) => (float[2] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([1, 2]), "w"))
    snapshot, blobs = cache / "models--a--b/snapshots/rev/onnx", cache / "models--a--b/blobs"
    for folder in (snapshot, blobs, cache / "blobs"):
        folder.mkdir(parents=True)
    onnx.save(model, snapshot / "model.onnx", save_as_external_data=True, size_threshold=0, location="data")
    (cache / "blobs" / STORE_MARKER).write_text("1\n")
    for name, digit in (("model.onnx", "a"), ("data", "b")):
        blob = (snapshot / name).rename(blobs / (digit * 40))
        (snapshot / name).symlink_to(f"../../../blobs/{blob.name}")
        if name in shared:
            (cache / "blobs" / (digit * 2)).mkdir()
            blob.rename(cache / "blobs" / (digit * 2) / (digit * 64))
            blob.symlink_to(f"../../blobs/{digit * 2}/{digit * 64}")
    return snapshot / "model.onnx"


@pytest.mark.parametrize("shared", [["model.onnx", "data"], ["data"], ["model.onnx"]])
def test_the_shared_store_of_the_hugging_face_cache(shared, tmp_path):
    model = hub_cache(tmp_path / "hub", shared)
    assert run_nnferry(model, {"x": np.float32([10, 20])}, tmp_path)["y"].tolist() == [11, 22]


@pytest.mark.parametrize("fault", ["no marker", "blob leads elsewhere", "data skips the repository"])
def test_data_stays_confined_in_such_a_cache(fault, tmp_path):
    model = hub_cache(tmp_path / "hub", ["model.onnx", "data"])
    data, blob = model.with_name("data"), tmp_path / "hub/models--a--b/blobs" / ("b" * 40)
    (tmp_path / "secret").write_bytes(bytes(8))
    if fault == "no marker":
        (tmp_path / "hub/blobs" / STORE_MARKER).unlink()
    else:
        link, target = (
            (blob, tmp_path / "secret") if fault == "blob leads elsewhere" else (data, data.resolve())
        )
        link.unlink()
        link.symlink_to(target)
    assert "lies outside" in nnferry("check", model, status=2).stderr


@pytest.mark.parametrize(
    ("suffix", "words"), [(".json", "as JSON"), (".textproto", "protobuf's text format")]
)
def test_onnx_in_another_encoding(suffix, words, tmp_path):
    onnx.save(parse(NEGATE), tmp_path / f"model{suffix}")
    assert words in nnferry("check", tmp_path / f"model{suffix}", status=2).stderr


def test_text_with_carriage_returns_as_line_ends(tmp_path):
    lines = ["# a comment", '<ir_version: 8, opset_import: ["": 17]>', "# another", NEGATE]
    (tmp_path / "model.onnxtxt").write_bytes("\r".join(lines).encode())
    assert run_nnferry(tmp_path / "model.onnxtxt", {"x": np.float32([1, 2])}, tmp_path)["y"].tolist() == [
        -1,
        -2,
    ]
    (tmp_path / "model.onnxtxt").write_bytes("\r".join([*lines, "?"]).encode())
    assert "line 5, column 1" in nnferry("check", tmp_path / "model.onnxtxt", status=2).stderr


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array([1.5, -3], ml_dtypes.bfloat16), None),
        (np.array([1.5, -3], ml_dtypes.float8_e5m2), None),
        (np.array([1.5, -3], ml_dtypes.float8_e4m3fn), "which 8-bit type"),
        (np.float64([1e-60, 1e-70]), "too small or too large for the float"),
    ],
)
def test_arrays_of_other_floats(array, words, tmp_path):
    onnx.save(parse(NEGATE), tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", array)
    command = ["run", tmp_path / "model.onnx", "--inputs", tmp_path / "x.npy", "-o", tmp_path / "y.npy"]
    if words:
        assert words in nnferry(*command, status=2).stderr
    else:
        nnferry(*command)
        assert np.load(tmp_path / "y.npy").tolist() == [-1.5, 3]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_image_is_decoded_upright(orientation, tmp_path):
    picture = Image.fromarray(np.arange(72, dtype=np.uint8).reshape(4, 6, 3))
    picture.getexif()[274] = orientation
    file = io.BytesIO()
    picture.save(file, "TIFF", exif=picture.getexif())
    onnx.save(
        parse("g (uint8[n] x) => (uint8[h,w,3] y) { y = ImageDecoder(x) }", 20), tmp_path / "model.onnx"
    )
    decoded = run_nnferry(tmp_path / "model.onnx", {"x": np.frombuffer(file.getvalue(), np.uint8)}, tmp_path)
    np.testing.assert_array_equal(decoded["y"], np.asarray(ImageOps.exif_transpose(picture)))


def test_a_gzip_bomb_is_refused_by_its_beginning(tmp_path):
    """The whole file would allow 456 MiB, and its end is damaged."""
    member = tarfile.TarInfo("net-0000.params")
    member.size = 400 << 20
    zeros = gzip.compress(bytes(1 << 20))
    damage = b"\x1f\x8b\x08" + b"\xff" * (2 << 20)
    (tmp_path / "bomb.tar.gz").write_bytes(gzip.compress(member.tobuf()) + zeros * 400 + damage)
    assert "more than the limit" in nnferry("check", tmp_path / "bomb.tar.gz", status=2).stderr
