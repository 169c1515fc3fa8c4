import copy
import errno
import pickle

import onnx
import pytest

import nnferry
from judges.models.example_models import SYMBOL, example, misleading_model, parsed


def raised(kind, function, *arguments, **options):
    with pytest.raises(kind) as caught:
        function(*arguments, **options)
    error = caught.value
    for twin in (pickle.loads(pickle.dumps(error)), copy.copy(error)):
        assert (type(twin), str(twin), twin.problems) == (type(error), str(error), error.problems)
    return error


def test_a_refusal_has_the_node_and_a_remedy_that_works():
    error = raised(nnferry.UnsupportedError, nnferry.convert, example("ranking"), opset=9)
    assert (error.node, error.op) == ("sort", "TopK")
    assert "shapes={'scores': " in str(error) and "--shape" not in str(error)
    assert "TopK" in repr(error)
    nnferry.convert(example("ranking"), opset=9, shapes={"scores": "batch,1000"})


def test_a_refused_change_writes_nothing(tmp_path):
    model = parsed("g (float[1, 2] x) => (float[1, 2] y) { [mix] y = Softmax<axis = 0>(x) }")
    with pytest.raises(nnferry.UnsupportedError) as caught:
        nnferry.convert(model, tmp_path / "out.onnx", shapes=("batch", 2))
    assert caught.value.node == "mix"
    assert not list(tmp_path.iterdir())


def test_a_result_that_is_off_fails_the_check_and_writes_nothing(tmp_path):
    model, inputs = misleading_model()
    error = raised(nnferry.CheckFailedError, nnferry.simplify, model, tmp_path / "out.onnx", inputs=inputs)
    assert "skip='sizes'" in str(error)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("argument", ["model", "params", "inputs"])
def test_a_missing_file_is_caught_as_usual(argument, tmp_path):
    arguments = {"model": SYMBOL, argument: tmp_path / "absent"}
    error = raised(FileNotFoundError, nnferry.convert, **arguments)
    assert isinstance(error, nnferry.BadInputError)
    assert (error.errno, error.filename) == (errno.ENOENT, str(tmp_path / "absent"))
    assert "absent" in str(error)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": b""}, "empty"),
        ({"model": onnx.ModelProto()}, "empty"),
        ({"model": b"\x08\x07\x3a\x7f"}, "."),
        ({"model": "a\0b"}, "not a file name"),
        ({"opset": 6}, "from 7 to"),
        ({"opset": 2**40}, "from 7 to"),
        ({"output": ""}, "not a file name"),
        ({"output": "model.txt"}, ".onnx"),
        ({"shapes": {"y": (1, 2)}}, "'y', which is not an input"),
        ({"shapes": (1, -7, 4)}, "-7"),
        ({"dtypes": "real"}, "not an element type"),
    ],
)
def test_a_wrong_call_is_a_value_error(options, message):
    with pytest.raises(ValueError, match=message) as caught:
        nnferry.convert(**{"model": example("encoder"), **options})
    assert isinstance(caught.value, nnferry.BadInputError)


@pytest.mark.parametrize(
    "options",
    [{"model": 3}, {"model": None}, {"opset": "11"}, {"without": [1]}, {"inputs": [1]}, {"shapes": [1.5]}],
)
def test_a_wrong_type_is_a_type_error(options):
    with pytest.raises(TypeError):
        nnferry.convert(**{"model": example("encoder"), **options})


def test_names_need_not_be_utf8():
    model = parsed("g (float[2] in_) => (float[2] y) { [node_] y = Det(in_) }")
    contents = model.SerializeToString().replace(b"in_", b"in\xff").replace(b"node_", b"node\xfe")
    loaded = nnferry.load(contents)
    assert loaded.inputs[0].name == "in\udcff"
    assert nnferry.load(contents.replace(b"Det", b"Abs"), shapes={"in\udcff": (2,)}).inputs == loaded.inputs
    error = raised(nnferry.Error, nnferry.infer_shapes, loaded)
    assert error.node == "node\udcfe"
    for text in (repr(loaded), str(error), str(nnferry.check(loaded))):
        assert text.encode("utf-8")


def test_a_remedy_holds_the_keywords_that_would_work():
    error = raised(nnferry.UnsupportedError, nnferry.convert, example("ranking"), opset=9)
    last = error.problems[-1]
    assert last.code == "cannot-move"
    [(keyword, value)] = last.options
    assert keyword == "opset"
    assert nnferry.convert(nnferry.load(example("ranking")), opset=int(value)).report


def test_advice_names_keywords_and_leaves_the_names_of_a_model_alone():
    model = parsed('g (float[2] "--shape x", float[2] b) => (float[2] y) { y = Add("--shape x", b) }')
    message = str(raised(nnferry.BadInputError, nnferry.convert, model, shapes=(2,)))
    assert "`shapes` must be a dict by input name" in message
    assert "'--shape x'" in message
