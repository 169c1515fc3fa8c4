"""Operators on strings and tokens, on random attributes and shapes, against ONNX Runtime."""

import pytest

from judges.generators.agreement import assert_agrees
from judges.generators.text import (
    regex_full_match,
    string_concat,
    string_normalizer,
    string_split,
    tf_idf_vectorizer,
)


@pytest.mark.parametrize(
    "generator", [string_concat, string_split, string_normalizer, regex_full_match, tf_idf_vectorizer]
)
def test_agrees_with_onnxruntime(generator, tmp_path):
    assert_agrees(generator, tmp_path)
