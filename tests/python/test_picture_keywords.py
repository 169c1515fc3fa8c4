import numpy as np
import pytest

import nnferry
from judges.models.example_models import parsed

MODEL = parsed("g (float[1,3,1,1] x) => (float[1,3,1,1] y) { y = Neg(x) }")


@pytest.fixture
def picture(tmp_path):
    path = tmp_path / "a.ppm"
    path.write_bytes(b"P3 1 1 255 10 20 30\n")
    return path


@pytest.mark.filterwarnings("ignore::nnferry.NotVerifiedWarning")
def test_keywords_say_how_a_picture_becomes_the_input(picture):
    keywords = {"resize": 1, "mean": np.array([1, 2, 3]), "std": 2, "pixel_max": 255, "bgr": True}
    expected = {"y": -np.array([14.5, 9, 3.5], np.float32).reshape(1, 3, 1, 1)}
    assert nnferry.convert(MODEL, inputs=picture, expect=expected, **keywords)
    with pytest.raises(nnferry.CheckFailedError):
        nnferry.convert(MODEL, inputs=picture, expect=expected, **keywords | {"bgr": False})


def test_mistakes_name_the_keywords(picture):
    with pytest.raises(nnferry.BadInputError, match="add pixel_max=255"):
        nnferry.diff(MODEL, MODEL, inputs=picture, mean=(124, 116, 104))
    with pytest.raises(nnferry.BadInputError, match="`mean` is for pictures"):
        nnferry.diff(MODEL, MODEL, inputs={"x": np.zeros((1, 3, 1, 1), np.float32)}, mean=0.5)
    with pytest.raises(TypeError):
        nnferry.diff(MODEL, MODEL, inputs=picture, mean="0.5")
