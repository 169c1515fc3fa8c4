"""Random cases of the indexing, linear algebra, loss and signal operators, judged by ONNX Runtime."""

import numpy as np
import pytest

from judges.generators.agreement import assert_agrees
from judges.generators.indexing import (
    COMPUTING,
    INDEXING,
    SELECTING,
    inverse_real_dft,
)


@pytest.mark.parametrize("generator", INDEXING + SELECTING + COMPUTING)
def test_agrees_with_onnxruntime(generator, tmp_path):
    assert_agrees(generator, tmp_path)


def test_a_spectrum_is_cut_or_padded_to_the_length_as_in_numpy(tmp_path):
    def judge(case):
        x, length = case.inputs
        return [np.fft.irfft(x[..., 0] + 1j * x[..., 1], int(length))[..., None].astype(np.float32)]

    assert_agrees(inverse_real_dft, tmp_path, judge=judge)
