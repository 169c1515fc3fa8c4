"""nnferry.compile"""

import ctypes

import numpy as np
import pytest

import nnferry
from judges.models.controlled import parse

HALVE = parse("g (float[n,3] x) => (float[n,3] y) <float two = {2}> { y = Div(x, two) }")


def test_compiles_a_proto_for_several_sizes(tmp_path):
    report = nnferry.compile(
        HALVE, tmp_path, name="halve", sizes={"n": [1, 2]}, rename={"x": "in"}, strict=True
    )
    assert report.files == ("halve.h", "libhalve.a", "libhalve.so")
    assert [(each.sizes, each.inputs) for each in report.variants] == [
        ({"n": 1}, {"in": "float[1,3]"}),
        ({"n": 2}, {"in": "float[2,3]"}),
    ]
    assert "time, n=2" in str(report)

    library = ctypes.CDLL(tmp_path / "libhalve.so")
    library.halve_create.restype = ctypes.c_void_p
    model = ctypes.c_void_p(library.halve_create(1))
    x, y = np.float32([[2, 4, 6]]), np.zeros((1, 3), "f")
    pointers = [(ctypes.c_void_p * 1)(array.ctypes.data) for array in (x, y)]
    assert library.halve_run(model, (ctypes.c_int64 * 1)(1), *pointers) == 0
    library.halve_destroy(model)
    assert y.tolist() == [[1, 2, 3]]


def test_a_free_size_is_refused_in_pythons_words(tmp_path):
    with pytest.raises(nnferry.BadInputError, match=r"sizes=\{'n': '1,4,8'\}"):
        nnferry.compile(HALVE, tmp_path)


def test_without_verification_it_warns(tmp_path):
    with pytest.warns(nnferry.NotVerifiedWarning):
        report = nnferry.compile(HALVE, tmp_path, shapes=(2, 3), source=True, verify=False)
    assert not report
    assert (tmp_path / "CMakeLists.txt").exists()
