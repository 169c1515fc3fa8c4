"""ImageDecoder against Pillow, on the variants of each format. ONNX Runtime has no kernel for it."""

import io
import struct

import numpy as np
import onnx
import pytest
from PIL import Image

from judges.generators.cases import Case, build_model
from judges.program import nnferry

VARIANTS = {
    "BMP": ["1", "L", "P", "RGB", "RGBA"],
    "JPEG": ["L", "RGB"],
    "JPEG2000": ["L", "RGB", "RGBA"],
    "PNG": ["1", "L", "LA", "P", "RGB", "RGBA"],
    "PPM": ["1", "L", "RGB"],
    "TIFF": ["1", "L", "P", "RGB", "RGBA"],
    "WEBP": ["RGB", "RGBA"],
}


def encoded(file_format, mode):
    pixels = np.random.default_rng(0).integers(0, 256, [19, 13, 4], np.uint8)
    image = Image.fromarray(pixels if "A" in mode else pixels[..., :3]).convert(mode)
    file = io.BytesIO()
    image.save(file, file_format)
    return file.getvalue()


def run(files, folder, pixel_format="RGB", status=0):
    attributes = {"pixel_format": pixel_format}
    model, feeds = build_model(
        [Case("ImageDecoder", 20, [np.frombuffer(f, np.uint8)], attributes) for f in files]
    )
    onnx.save(model, folder / "model.onnx")
    np.savez(folder / "in.npz", **feeds)
    return nnferry(
        "run", folder / "model.onnx", "--inputs", folder / "in.npz", "-o", folder / "out.npz", status=status
    )


def decoded(files, folder, pixel_format="RGB"):
    run(files, folder, pixel_format)
    with np.load(folder / "out.npz") as outputs:
        return [outputs[f"case{number}_y0"] for number in range(len(files))]


def assert_decodes_like_pillow(files, folder):
    for pixel_format, mode, order in [("RGB", "RGB", 1), ("BGR", "RGB", -1), ("Grayscale", "L", 1)]:
        for number, (file, actual) in enumerate(
            zip(files, decoded(files, folder, pixel_format), strict=True)
        ):
            expected = np.atleast_3d(Image.open(io.BytesIO(file)).convert(mode))[..., ::order]
            np.testing.assert_array_equal(actual, expected, f"file {number} as {pixel_format}", strict=True)


@pytest.mark.parametrize("file_format", VARIANTS)
def test_formats(file_format, tmp_path):
    assert_decodes_like_pillow([encoded(file_format, mode) for mode in VARIANTS[file_format]], tmp_path)


def test_portable_images_in_text_and_at_other_depths(tmp_path):
    files = [
        b"P1 # a comment\n3 2\n011 1 0 0",
        b"P2\n2 1 15\n3 15\n",
        b"P3 1 2 255 1 2 3 4 5 6\n",
        b"P6 1 1 1000\n" + struct.pack(">3H", 0, 400, 1000),
    ]
    assert_decodes_like_pillow(files, tmp_path)


def test_a_damaged_file_is_an_empty_image(tmp_path):
    whole = [encoded(file_format, "RGB") for file_format in VARIANTS]
    files = [b"", b"no image", *(file[:length] for file in whole for length in (3, 14, 40, len(file) // 2))]
    assert [image.shape for image in decoded(files, tmp_path)] == [(0, 0, 3)] * len(files)


def test_a_huge_image_is_refused(tmp_path):
    file = encoded("JPEG", "RGB").replace(struct.pack(">2H", 19, 13), struct.pack(">2H", 60000, 60000), 1)
    assert "60000 by 60000 is above the limit" in run([file], tmp_path, status=3).stderr


def test_a_variant_that_cannot_be_decoded_is_refused(tmp_path):
    assert "CMYK JPEG" in run([encoded("JPEG", "CMYK")], tmp_path, status=3).stderr
