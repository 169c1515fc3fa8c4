"""A size that a file only declares, or that it unpacks to, is checked before any memory is taken for it."""

import gzip
import io
import json
import re
import struct
import tarfile
import zipfile

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from judges.resource_limits import run_limited

HUGE = 1 << 40
MIB = 1 << 20
GIB = 1 << 30
HEADER = '<ir_version: 8, opset_import: ["": 18]> g '


def write(path, contents):
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def write_graph(folder, nodes, **parts):
    output = helper.make_tensor_value_info("y", TensorProto.FLOAT, ["n"])
    model = helper.make_model(helper.make_graph(nodes, "g", [], [output], **parts), ir_version=8)
    model.opset_import[0].version = 18
    return write(folder / "model.onnx", model.SerializeToString())


def write_symbol(folder, operator="relu", attributes=None, input_count=1):
    data = {"op": "null", "name": "data", "attrs": {"__shape__": "(1, 4, 4)"}, "inputs": []}
    node = {"op": operator, "name": "y", "attrs": attributes or {}, "inputs": [[0, 0]] * input_count}
    return write(folder / "model-symbol.json", json.dumps({"nodes": [data, node], "heads": [[1, 0]]}))


def run_on(inputs):
    path = write(inputs.with_name("model"), HEADER + "(float[] x) => (float[] y) { y = Neg(x) }")
    return run_limited("run", path, "--inputs", inputs, status=2)


@pytest.mark.parametrize(
    "elements",
    [
        {"data_type": TensorProto.FLOAT, "raw_data": bytes(4)},
        {"data_type": TensorProto.FLOAT, "float_data": [1]},
        {"data_type": TensorProto.FLOAT},
        {"data_type": TensorProto.INT4, "raw_data": bytes(4)},
        {"data_type": TensorProto.INT4, "int32_data": [1]},
        {"data_type": TensorProto.INT64, "int64_data": [1]},
        {"data_type": TensorProto.STRING, "string_data": [b"a"]},
    ],
)
def test_a_tensor_that_claims_more_than_it_holds(tmp_path, elements):
    weight = TensorProto(name="y", dims=[HUGE], **elements)
    assert str(HUGE) in run_limited("check", write_graph(tmp_path, [], initializer=[weight]), status=2)
    write(tmp_path / "input_0.pb", weight.SerializeToString())
    path = write(tmp_path / "model", HEADER + "(float[] y) => (float[] z) { z = Neg(y) }")
    assert str(HUGE) in run_limited("run", path, "--inputs", tmp_path, status=2)


@pytest.mark.parametrize("tensor", ["float[N] y = {1}", "int4[N] y = {1}", 'string[N] y = {"a"}'])
def test_a_tensor_in_text(tmp_path, tensor):
    text = f"{HEADER} () => (float[] y) <{tensor.replace('N', str(HUGE))}> {{}}"
    assert str(HUGE) in run_limited("check", write(tmp_path / "model", text), status=2)


def test_a_field_longer_than_its_file(tmp_path):
    path = write(tmp_path / "model.onnx", b"\x08\x08\x3a\xff\xff\xff\xff\x07abc")
    assert "truncated" in run_limited("check", path, status=2)


def sparse(name, size):
    values = helper.make_tensor(name, TensorProto.FLOAT, [1], [1])
    return helper.make_sparse_tensor(values, helper.make_tensor("", TensorProto.INT64, [1], [0]), [size])


def write_sparse(folder, in_constants, count, size):
    tensors = {f"w{n}": sparse(f"w{n}", size) for n in range(count)}
    total = helper.make_node("Sum", list(tensors), ["y"])
    if not in_constants:
        return write_graph(folder, [total], sparse_initializer=list(tensors.values()))
    nodes = [helper.make_node("Constant", [], [name], sparse_value=each) for name, each in tensors.items()]
    return write_graph(folder, [*nodes, total])


@pytest.mark.parametrize("in_constants", [False, True])
def test_sparse_tensors_are_made_dense_only_to_run(tmp_path, in_constants):
    for count, size in [(1, HUGE), (1, GIB // 2), (500, 1 << 20)]:
        path = write_sparse(tmp_path, in_constants, count, size)
        assert "valid" in run_limited("check", path)
        run_limited("infer", path, "-o", tmp_path / "out.onnx")
        assert (
            onnx.load(tmp_path / "out.onnx").graph.output[0].type.tensor_type.shape.dim[0].dim_value == size
        )

    run_limited(
        "run", write_sparse(tmp_path, in_constants, 2, 1 << 20), "-o", tmp_path / "y.npy", "--threads", "1"
    )
    assert np.load(tmp_path / "y.npy").tolist() == [2] + [0] * ((1 << 20) - 1)
    path = write_sparse(tmp_path, in_constants, 1, GIB // 2 + 1)
    assert "above the limit of 2 GiB" in run_limited("run", path, "--reference", status=3)


@pytest.mark.parametrize(
    ("descr", "shape"), [("<f4", (HUGE,)), ("<U1", (HUGE,)), ("|S0", (HUGE,)), (f"|S{HUGE}", (1,))]
)
def test_an_npy_header(tmp_path, descr, shape):
    npy = io.BytesIO()
    np.lib.format.write_array_header_1_0(npy, {"descr": descr, "fortran_order": True, "shape": shape})
    printed = run_on(write(tmp_path / "x.npy", npy.getvalue() + bytes(4)))
    assert "x.npy" in printed
    assert "memory" not in printed.replace(str(tmp_path), "")


DENSE = struct.pack("<Ii", 0xF993FAC9, 0)
EMPTY_ROW_SPARSE = struct.pack("<Iiiqqiqqiiiiiq", 0xF993FAC9, 1, 2, 0, 4, 2, HUGE, 4, 1, 0, 0, 6, 1, 0)


@pytest.mark.parametrize(
    ("contents", "status", "message"),
    [
        (struct.pack("<Q", HUGE), 2, "cut short"),
        (struct.pack("<Q", 1) + DENSE + struct.pack("<iqiii", 1, HUGE, 1, 0, 0), 2, "cut short"),
        (struct.pack("<Q", 1) + DENSE + struct.pack("<iQQ", 0, 1, HUGE), 2, "cut short"),
        (struct.pack("<QQ", 0, HUGE), 2, f"{HUGE} names"),
        (struct.pack("<Q", 1) + EMPTY_ROW_SPARSE, 3, "over 2 GiB"),
    ],
    ids=["arrays", "elements", "name", "names", "sparse"],
)
def test_a_params_file(tmp_path, contents, status, message):
    params = write(tmp_path / "w.params", struct.pack("<QQ", 0x112, 0) + contents)
    assert message in run_limited("check", write_symbol(tmp_path), "--params", params, status=status)


@pytest.mark.parametrize(
    ("operator", "attributes", "input_count"),
    [
        ("SliceChannel", {"num_outputs": HUGE}, 1),
        ("_split_v2", {"indices": "()", "sections": HUGE}, 1),
        ("_npi_array_split", {"indices": "()", "sections": HUGE}, 1),
        ("_contrib_quantized_concat", {"num_args": HUGE}, 3),
        ("RNN", {"mode": "gru", "state_size": 4, "num_layers": HUGE}, 3),
        ("expand_dims", {"axis": HUGE}, 1),
    ],
)
def test_an_mxnet_attribute_that_counts(tmp_path, operator, attributes, input_count):
    path = write_symbol(
        tmp_path, operator, {name: str(each) for name, each in attributes.items()}, input_count
    )
    assert f"node 'y' ({operator})" in run_limited("convert", path, "-o", tmp_path / "out.onnx", status=None)
    assert not (tmp_path / "out.onnx").exists()


def test_an_onnx_attribute_that_counts(tmp_path):
    text = f"{HEADER} (float[n] x) => (float[m] y) {{ y = Split<num_outputs = {HUGE}>(x) }}"
    assert f"'num_outputs' is {HUGE}" in run_limited("check", write(tmp_path / "model", text), status=1)


def limit_of(path):
    return min(256 * MIB + 100 * path.stat().st_size, 8 * GIB)


def zip_declaring(path, sizes, stored=1000):
    with zipfile.ZipFile(path, "w") as archive:
        for number, size in enumerate(sizes):
            archive.writestr(f"{number}.npy", bytes(stored))
            archive.getinfo(f"{number}.npy").file_size = size
    with open(path, "r+b") as file:
        file.seek(22)  # the first member's own header has the size too
        file.write(struct.pack("<I", sizes[0]))
    return path


def test_the_members_of_a_zip_file_count_together(tmp_path):
    path = zip_declaring(tmp_path / "x.npz", [3 * GIB] * 3, stored=30 * MIB)
    assert f"more than the limit of {8 * GIB} bytes" in run_on(path)


@pytest.mark.parametrize("excess", [0, 1])
def test_a_small_zip_file_has_a_small_limit(tmp_path, excess):
    limit = limit_of(zip_declaring(tmp_path / "x.npz", [0]))
    printed = run_on(zip_declaring(tmp_path / "x.npz", [limit + excess]))
    assert (f"limit of {limit} bytes; save it with numpy.savez" in printed) == (excess > 0)


def write_tar_gz(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for file in files:
            archive.add(file, file.name)
    return path


@pytest.mark.parametrize("inner", ["model_algo-1", "m-0000.params"])
def test_the_ratios_of_nested_archives_do_not_multiply(tmp_path, inner):
    files = [zip_declaring(tmp_path / inner, [300 * MIB], stored=MIB)]
    assert limit_of(files[0]) > 300 * MIB
    if inner.endswith(".params"):
        files.append(write_symbol(tmp_path).rename(tmp_path / "m-symbol.json"))
    assert "more than the limit" in run_limited("check", write_tar_gz(tmp_path / "m.tar.gz", files), status=2)


def test_a_checkpoint_of_zeros_is_within_the_limit(tmp_path):
    with open(tmp_path / "m-0000.params", "wb") as params:
        np.savez(params, unused=np.zeros(32 * MIB, np.uint8))
    files = [tmp_path / "m-0000.params", write_symbol(tmp_path).rename(tmp_path / "m-symbol.json")]
    path = write_tar_gz(tmp_path / "m.tar.gz", files)
    assert path.stat().st_size < 32 * MIB / 900
    assert "m-0000.params" in run_limited("inspect", path)


def packed_header(size):
    member = tarfile.TarInfo("model-0000.params")
    member.size = size
    return gzip.compress(member.tobuf(), mtime=0)


@pytest.mark.parametrize(
    ("start", "words"),
    [(b"", "not an archive"), (packed_header(9 * GIB), "more than the limit")],
    ids=["", "tar"],
)
def test_a_gzip_file_is_refused_by_its_start(tmp_path, start, words):
    """The file is truncated, so unpacking all of it would give another error."""
    packed = start + gzip.compress(bytes(1 << 22), mtime=0)
    assert words in run_limited("check", write(tmp_path / "model.tar.gz", packed[:-8]), status=2)


def test_a_gzip_file_with_an_honest_start_is_refused_by_its_ratio(tmp_path):
    zeros = gzip.compress(bytes(2 * MIB), mtime=0)
    path = write(tmp_path / "model.tar.gz", (packed_header(2 * MIB) + zeros) * 500)
    message = run_limited("check", path, status=2)
    assert int(re.search(r"limit of (\d+) bytes; if you trust it, unpack", message)[1]) <= limit_of(path)


def test_a_gzip_file_is_measured_before_it_is_kept(tmp_path):
    """It unpacks to more than the cap on memory, and only its end is damaged."""
    stored = gzip.compress(bytes(20 * MIB), compresslevel=0, mtime=0)
    packed = packed_header(2 * GIB) + stored + gzip.compress(bytes(GIB // 64), mtime=0) * 65
    assert "damaged or cut short" in run_limited(
        "check", write(tmp_path / "model.tar.gz", packed[:-8]), status=2
    )


def test_the_channels_of_an_mxnet_batch_norm_count_against_the_budget(tmp_path):
    """Its fixed gamma is stored as ones."""
    nodes = [
        {"op": "null", "name": "data", "inputs": []},
        {"op": "_zeros", "name": "all", "attrs": {"shape": str(GIB)}, "inputs": []},
        {"op": "BatchNorm", "name": "norm", "inputs": [[0, 0], *[[1, 0]] * 4]},
    ]
    path = write(tmp_path / "net-symbol.json", json.dumps({"nodes": nodes, "heads": [[2, 0]]}))
    assert "raise the budget" in run_limited(
        "convert", path, "-o", tmp_path / "net.onnx", "--shape=n,c", status=3
    )
