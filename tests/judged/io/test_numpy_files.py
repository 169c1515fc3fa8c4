"""NumPy judges the .npy and .npz files that pass through a model which changes nothing."""

import zipfile

import numpy as np
import onnx
import pytest
from numpy.lib import format as npy_format

from judges.program import nnferry

NUMBER_TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
CUBE = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def element_type(array):
    if array.dtype.kind in "SU":
        return "string"
    code = onnx.helper.np_dtype_to_tensor_dtype(array.dtype.newbyteorder("="))
    return onnx.TensorProto.DataType.Name(code).lower()


@pytest.fixture
def run_graph(tmp_path):
    """Runs a graph given as text, and returns the path of its outputs."""

    def run(graph, *options, output="y.npy"):
        model = tmp_path / "model.onnxtxt"
        model.write_text(f'<ir_version: 13, opset_import: ["" : 25]> {graph}', encoding="utf-8")
        nnferry("run", model, *options, "-o", tmp_path / output)
        return tmp_path / output

    return run


def identity_for(array, input_name="x", output_name="y"):
    tensor = f"{element_type(array)}[]"
    x, y = f'"{input_name}"', f'"{output_name}"'
    return f"identity ({tensor} {x}) => ({tensor} {y}) {{ {y} = Identity ({x}) }}"


@pytest.fixture
def passed_through(run_graph, tmp_path):
    """What NumPy loads once nnferry has read and written the array."""

    def through(array, version=None):
        with open(tmp_path / "x.npy", "wb") as file:
            npy_format.write_array(file, array, version)
        return np.load(run_graph(identity_for(array), "--inputs", tmp_path / "x.npy"))

    return through


@pytest.mark.parametrize("layout", "CF")
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("code", NUMBER_TYPES)
def test_numbers_keep_their_bits(passed_through, code, byte_order, layout):
    random = np.random.default_rng(0)
    random_bytes = random.integers(0, 2 if code == "?" else 256, 24 * np.dtype(code).itemsize, np.uint8)
    expected = random_bytes.view(code).reshape(2, 3, 4)
    result = passed_through(expected.astype(byte_order + code, order=layout))
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    assert result.tobytes() == expected.tobytes()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (0,), (5,), (2, 0, 3), (1,) * 32])
def test_versions_and_shapes(passed_through, version, shape):
    array = np.full(shape, 1.5, np.float32)
    np.testing.assert_array_equal(passed_through(array, version), array, strict=True)


@pytest.mark.parametrize("dtype", ["<U4", ">U4", "S12"])
def test_strings(passed_through, dtype):
    words = np.array([["", "a b"], ["名前", "😀\n"]])
    stored = np.char.encode(words, "utf-8") if dtype.startswith("S") else words
    assert passed_through(stored.astype(dtype, order="F")).tolist() == words.tolist()


def save_as_zip64(path, **arrays):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 0)
        np.savez(path, **arrays)
    assert b"PK\x06\x06" in path.read_bytes()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed, save_as_zip64])
def test_archives(run_graph, tmp_path, save):
    array = np.tile(CUBE, (1000, 1, 1))
    save(tmp_path / "x.npz", **{"in/名:0": array})
    graph = identity_for(array, "in/名:0", "/out/名:0")
    with np.load(run_graph(graph, "--inputs", tmp_path / "x.npz", output="y.npz")) as result:
        assert result.files == ["/out/名:0"]
        np.testing.assert_array_equal(result["/out/名:0"], array, strict=True)


def test_archives_do_not_depend_on_the_clock(run_graph):
    path = run_graph("g () => (float y) <float x = {1}> { y = Identity (x) }", output="y.npz")
    with zipfile.ZipFile(path) as archive:
        assert [member.date_time for member in archive.infolist()] == [(1980, 1, 1, 0, 0, 0)]


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ("bfloat16", np.float32),
        ("float8e8m0", np.float32),
        ("float8e4m3fn", np.float16),
        ("float8e4m3fnuz", np.float16),
        ("float8e5m2", np.float16),
        ("float8e5m2fnuz", np.float16),
        ("float4e2m1", np.float16),
        ("int4", np.int8),
        ("uint4", np.uint8),
        ("int2", np.int8),
        ("uint2", np.uint8),
    ],
)
def test_types_that_numpy_lacks_are_widened_exactly(run_graph, narrow, wide):
    count = 256 * {"int2": 4, "uint2": 4, "int4": 2, "uint4": 2, "float4e2m1": 2}.get(narrow, 1)
    entries = ",".join(str(byte * (257 if narrow == "bfloat16" else 1)) for byte in range(256))
    graph = f"g () => ({narrow}[] y) <{narrow}[{count}] x = {{{entries}}}> {{ y = Identity (x) }}"
    expected = onnx.numpy_helper.to_array(onnx.parser.parse_graph(graph).initializer[0])
    result = np.load(run_graph(graph))
    assert result.dtype == wide
    with np.errstate(invalid="ignore"):  # signalling NaNs
        np.testing.assert_array_equal(result.astype(np.float64), expected.astype(np.float64))


@pytest.mark.parametrize(
    ("array", "remedy"),
    [
        (np.array([{"a": 1}], object), "pickled"),
        (np.zeros(2, [("shape", "f4"), ("b", "i4")]), "save each field"),
        (np.zeros(2, "M8[s]"), "astype"),
    ],
)
def test_refusals(tmp_path, array, remedy):
    np.savez(tmp_path / "x.npz", x=array)
    (tmp_path / "model.onnxtxt").write_text(f'<ir_version: 8, opset_import: ["" : 17]> {identity_for(CUBE)}')
    result = nnferry("run", tmp_path / "model.onnxtxt", "--inputs", tmp_path / "x.npz", status=2)
    assert "x.npy" in result.stderr
    assert remedy in result.stderr
