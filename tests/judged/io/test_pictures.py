"""Pictures as inputs, against Pillow and NumPy."""

import numpy as np
import onnx
import pytest
from PIL import Image, ImageOps

from judges.program import nnferry

PIXELS = np.random.default_rng(0).integers(0, 256, (37, 53, 3), np.uint8)
PICTURE = Image.fromarray(PIXELS)
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
ORIENTATION = 274


def run(tmp_path, declared, path, *options, status=0):
    header = '<ir_version: 8, opset_import: ["": 17]>'
    model = onnx.parser.parse_model(f"{header} g ({declared} x) => ({declared} y) {{ y = Identity(x) }}")
    onnx.save(model, tmp_path / "m.onnx")
    return nnferry(
        "run", tmp_path / "m.onnx", "--inputs", path, "-o", tmp_path / "y.npy", *options, status=status
    )


def given(tmp_path, declared, path, *options):
    run(tmp_path, declared, path, *options)
    return np.load(tmp_path / "y.npy")


def saved(tmp_path, picture=PICTURE, name="a.png", **options):
    picture.save(tmp_path / name, **options)
    return tmp_path / name


def scaled(width, height, picture=PICTURE):
    return np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR), int)


@pytest.mark.parametrize(
    ("size", "resize", "expected"),
    [
        ("16,20", "stretch", scaled(20, 16)),
        ("50,70", "stretch", scaled(70, 50)),
        ("16,16", "crop", scaled(22, 16)[:, 3:19]),
        ("10,30", "Crop", scaled(30, 20)[5:15]),
        ("16,16", "21", scaled(30, 21)[2:18, 7:23]),
        ("H,W", "21", scaled(30, 21)),
        ("20,20", "pad", np.pad(scaled(20, 14), [(3, 3), (0, 0), (0, 0)], constant_values=114)),
    ],
)
def test_resizing(size, resize, expected, tmp_path):
    actual = given(tmp_path, f"uint8[{size},3]", saved(tmp_path), "--resize", resize)
    np.testing.assert_allclose(actual, expected, atol=1, rtol=0)
    assert (actual != expected).mean() < 0.02


def test_gray_input(tmp_path):
    actual = given(tmp_path, "uint8[1,1,9,9]", saved(tmp_path))
    np.testing.assert_allclose(actual[0, 0], scaled(9, 9, PICTURE.convert("L")), atol=1, rtol=0)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--mean", "0.485,0.456,0.406", "--std", "[0.229, 0.224, 0.225]"], (PIXELS / 255 - MEAN) / STD),
        (["--mean", "104,117,123", "--pixel-max", "255", "--bgr"], PIXELS[..., ::-1] - [104, 117, 123]),
        (["--std", "0.5"], PIXELS / 127.5),
    ],
)
def test_normalizing(options, expected, tmp_path):
    actual = given(tmp_path, "float[N,3,H,W]", saved(tmp_path), *options)
    np.testing.assert_allclose(actual[0], expected.transpose(2, 0, 1), atol=1e-6)


def test_only_unstated_scaling_is_called_a_guess(tmp_path):
    def is_guessed(declared, *options):
        result = run(tmp_path, declared, saved(tmp_path), *options)
        return "--mean" in result.stdout + result.stderr

    assert is_guessed("float[3,H,W]", "--resize", "crop")
    assert not is_guessed("float[3,H,W]", "--pixel-max", "1")
    assert not is_guessed("uint8[3,H,W]")


@pytest.mark.parametrize(
    ("extension", "orientations"), [("jpg", range(1, 9)), ("tif", range(2, 9)), ("png", [6]), ("webp", [8])]
)
def test_orientation(extension, orientations, tmp_path):
    for orientation in orientations:
        exif = Image.Exif()
        exif[ORIENTATION] = orientation
        path = saved(tmp_path, name=f"a.{extension}", exif=exif)
        with Image.open(path.open("rb")) as stored:
            expected = np.asarray(ImageOps.exif_transpose(stored).convert("RGB"), int)
        np.testing.assert_allclose(given(tmp_path, "uint8[H,W,3]", path), expected, atol=1, rtol=0)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "1"])
def test_color_modes(mode, tmp_path):
    picture = Image.fromarray(np.dstack([PIXELS, PIXELS[..., 0]])).convert(mode)
    np.testing.assert_array_equal(
        given(tmp_path, "uint8[H,W,3]", saved(tmp_path, picture)), picture.convert("RGB")
    )


@pytest.mark.parametrize("name", ["deep.png", "deep.tif", "deep.pgm"])
def test_gray_of_16_bits_is_refused(name, tmp_path):
    path = saved(tmp_path, Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 16), name)
    assert f"{name}: it is gray with more than 8 bits" in run(tmp_path, "uint8[H,W,3]", path, status=2).stderr


def test_a_file_that_cannot_be_decoded_is_named(tmp_path):
    path = saved(tmp_path, PICTURE.convert("CMYK"), "print.jpg")
    assert "print.jpg: a CMYK JPEG" in run(tmp_path, "uint8[H,W,3]", path, status=3).stderr
    path.write_bytes(path.read_bytes()[:100])
    assert "print.jpg: it cannot be read" in run(tmp_path, "uint8[H,W,3]", path, status=2).stderr


@pytest.mark.parametrize(
    ("declared", "options", "message"),
    [
        ("float[3,8,8]", ["--mean", "123.675,116.28,103.53"], "add --pixel-max 255"),
        ("float[3,8,8]", ["--mean", "0.5", "--pixel-max", "255"], "leave out --pixel-max"),
        ("float[3,8,8]", ["--mean", "0,485"], "has 2 numbers"),
        ("float[3,8,8]", ["--mean", "0.5;0.5;0.5"], "one number or three"),
        ("float[3,8,8]", ["--std", "0"], "above 0"),
        ("float[3,8,8]", ["--pixel-max", "256"], "give 1 or 255"),
        ("float[3,8,8]", ["--resize", "8x8"], "stretch, crop, pad"),
        ("float[3,8,8]", ["--resize", "4"], "at least 8"),
        ("float[1,8,8]", ["--bgr"], "has one channel"),
        ("uint8[3,8,8]", ["--mean", "0.5"], "takes bytes"),
    ],
)
def test_mistakes(declared, options, message, tmp_path):
    assert message in run(tmp_path, declared, saved(tmp_path), *options, status=2).stderr


def test_options_need_pictures(tmp_path):
    np.save(tmp_path / "x.npy", PIXELS)
    assert (
        "--bgr is for pictures" in run(tmp_path, "uint8[H,W,3]", tmp_path / "x.npy", "--bgr", status=2).stderr
    )
    simplified = nnferry("simplify", tmp_path / "m.onnx", "-o", tmp_path / "o.onnx", "--std", "1", status=2)
    assert "--std is for pictures" in simplified.stderr
