"""`nnferry check` beside onnx.checker's full check."""

import random
import zlib

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from judges.backend.data_sets import fed_inputs
from judges.backend.suite import suite_cases
from judges.marks import needs_shared
from judges.models.corpus import corpus_models
from judges.models.mutations import MUTATIONS
from judges.program import nnferry
from judges.shapes.declarations import checker_error, open_session, try_run

# ONNX Runtime runs this with fewer weights than classes, which the specification forbids.
RUNS_THOUGH_INVALID = {("test_sce_none_weights", "resize_port")}


def objection(path):
    result = nnferry("check", path, status=None)
    assert result.returncode in (0, 1, 2), result.stderr
    return result.stderr if result.returncode else None


def disagreements(paths):
    verdicts = [(path, objection(path), checker_error(onnx.load(path))) for path in paths]
    return [
        f"{path}: {ours or theirs}" for path, ours, theirs in verdicts if (ours is None) != (theirs is None)
    ]


def runs_as_declared(model):
    """Whether ONNX Runtime runs it on small numbers, and finds the declared shapes."""
    session = open_session(model)
    if session is None or any(not info.type.HasField("tensor_type") for info in model.graph.input):
        return False

    def sizes(info):
        return tuple(dim.dim_value for dim in info.type.tensor_type.shape.dim)

    def counting(info):
        dtype = helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
        return np.resize(np.arange(4), sizes(info)).astype(dtype)

    feeds = {info.name: counting(info) for info in fed_inputs(model)}
    values = try_run(session, feeds)
    return values is not None and all(
        np.shape(values[info.name]) == sizes(info) for info in model.graph.output
    )


def test_suite():
    found = disagreements(case.path for case in suite_cases())
    assert not found, "\n".join(found)


@needs_shared
def test_corpus():
    found = disagreements(entry.path for entry in corpus_models())
    assert not found, "\n".join(found)


@pytest.mark.parametrize("mutate", MUTATIONS, ids=lambda mutate: mutate.__name__)
def test_mutated_models(mutate, tmp_path):
    """Whatever onnx rejects is rejected, and anything else only if it does not run."""
    found = []
    for case in suite_cases():
        if zlib.crc32(f"{case.name} {mutate.__name__}".encode()) % 40 != 0:
            continue
        model = case.model()
        mutate(model, random.Random(case.name))
        onnx.save(model, tmp_path / "mutated.onnx")
        ours, theirs = objection(tmp_path / "mutated.onnx"), checker_error(model)
        stricter = ours and not theirs and (case.name, mutate.__name__) not in RUNS_THOUGH_INVALID
        if (theirs and not ours) or (stricter and runs_as_declared(model)):
            found.append(f"{case.name}: nnferry says {ours}; onnx says {theirs}")
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("indices", "fault"),
    [
        ([1, 4], None),
        ([[0, 1], [1, 1]], None),
        ([4, 1], "must ascend"),
        ([1, 1], "must ascend"),
        ([[1, 0], [0, 2]], "must ascend"),
        ([1, 6], "outside"),
        ([[0, 3], [1, 1]], "outside"),
        ([1], "must be int64[2]"),
    ],
)
def test_sparse_initializers(indices, fault, tmp_path):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (float[2] x) => (float[2] y) { y = Relu(x) }'
    )
    values = numpy_helper.from_array(np.ones(2, np.float32), "w")
    model.graph.sparse_initializer.append(
        helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
    )
    onnx.save(model, tmp_path / "sparse.onnx")
    assert (checker_error(model) is None) == (fault is None)
    ours = objection(tmp_path / "sparse.onnx")
    assert ours is None if fault is None else fault in ours
