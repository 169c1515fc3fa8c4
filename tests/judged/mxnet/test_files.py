"""Checkpoints in folders and archives, and from old versions of MXNet."""

import gzip
import io
import json
import tarfile
import zipfile

import numpy as np
import pytest

from judges.compare import assert_close, assert_mentions
from judges.mxnet.checkpoints import convert, write_checkpoint
from judges.mxnet.small_graphs import WEIGHTS, classifier, input_shapes, one_operator
from judges.program import nnferry
from judges.runtime import run_onnxruntime


def tar_of(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, contents in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(contents, bytes):
                member.size = len(contents)
                archive.addfile(member, io.BytesIO(contents))
            else:
                member.type, member.linkname = tarfile.SYMTYPE, str(contents)
                archive.addfile(member)
    return stream.getvalue()


def tar_gz_of(files):
    return gzip.compress(tar_of(files))


def zip_of(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return stream.getvalue()


def under(folder, files):
    return {folder + name: contents for name, contents in files.items()}


@pytest.fixture
def files(tmp_path):
    (tmp_path / "plain").mkdir()
    write_checkpoint(tmp_path / "plain", classifier(), WEIGHTS)
    return {path.name: path.read_bytes() for path in (tmp_path / "plain").iterdir()}


@pytest.fixture
def packed(tmp_path):
    def write(contents):
        (tmp_path / "packed").write_bytes(contents)
        return tmp_path / "packed"

    return write


PACKINGS = {
    "tar": tar_of,
    "tar.gz": lambda files: tar_gz_of(under("./", files)),
    "from macOS": lambda files: tar_gz_of(files | under("._", dict.fromkeys(files, b"\0\5\x16\7"))),
    "zip of a folder": lambda files: zip_of(under("modèle/", files)),
    "zip in a tar.gz": lambda files: tar_gz_of({"model_algo-1": zip_of(files)}),
    "paths that lead out": lambda files: tar_gz_of(under("../", files)),
    "weights of another name": lambda files: zip_of(
        {"deploy.json": files["net-symbol.json"], "best.params": files["net-0000.params"]}
    ),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_an_archive_gives_the_same_model(packing, files, packed, tmp_path):
    expected = convert(tmp_path / "plain/net-symbol.json", tmp_path, []).read_bytes()
    assert convert(packed(PACKINGS[packing](files)), tmp_path, []).read_bytes() == expected
    assert {path.name for path in tmp_path.iterdir()} == {"plain", "packed", "net.onnx"}


@pytest.mark.parametrize(
    ("name", "document"),
    [
        ("model-shapes.json", [{"name": "data", "shape": [32, 3, 4, 4]}, {"name": "truth", "shape": [32]}]),
        ("signature.json", {"inputs": [{"data_name": "data", "data_shape": [0, 3, 4, 4]}]}),
    ],
)
def test_saved_shapes_count_unless_the_user_chooses(name, document, files, packed, tmp_path):
    (tmp_path / "plain" / name).write_text(json.dumps(document))
    for source in [tmp_path / "plain", packed(tar_gz_of(files | {name: json.dumps(document).encode()}))]:
        assert input_shapes(convert(source, tmp_path, [])) == {"data": ["batch", 3, 4, 4]}
        assert input_shapes(convert(source, tmp_path, ["2,3,3,6"])) == {"data": [2, 3, 3, 6]}


def test_several_graphs_are_ambiguous(files, packed, tmp_path):
    (tmp_path / "plain/deploy.json").write_bytes(files["net-symbol.json"])
    for source in [tmp_path / "plain", packed(zip_of(files | {"deploy.json": files["net-symbol.json"]}))]:
        message = nnferry("inspect", source, status=2).stderr
        assert_mentions(message, "ambiguous", "'deploy.json', 'net-symbol.json'")


def test_bad_archives(files, packed, tmp_path):
    stored = gzip.compress(tar_of(files), compresslevel=0)
    huge = tarfile.TarInfo("net-0000.params")
    huge.size = 1 << 40
    for contents, part in [
        (tar_gz_of({"model.pth": b"1"}), "no MXNet graph, only 'model.pth'"),
        (tar_gz_of(files)[:-20], "cut short"),
        (stored.replace(np.float32(1).tobytes(), np.float32(2).tobytes(), 1), "damaged"),
        (gzip.compress(files["net-symbol.json"]), "gunzip"),
        (huge.tobuf(tarfile.GNU_FORMAT) + bytes(1024), "limit"),
        (tar_of(files | {"net-0000.params": tmp_path / "plain/net-0000.params"}), "no weights file"),
    ]:
        assert part in nnferry("inspect", packed(contents), status=2).stderr


@pytest.mark.parametrize(("later", "scale"), [({}, 3), ({"use_global_stats": "False"}, 1)])
def test_batch_norm_from_before_may_2016_uses_its_gamma(later, scale, tmp_path):
    nodes = [{"op": "null", "param": {}, "name": name, "inputs": []} for name in ["data", "g", "b"]]
    param = {"eps": "0", "fix_gamma": "True", "momentum": "0.9"} | later
    nodes += [{"op": "BatchNorm", "param": param, "name": "bn", "inputs": [[0, 0], [1, 0], [2, 0]]}]
    values = {"arg:g": 3, "arg:b": 5, "aux:bn_moving_mean": 1, "aux:bn_moving_var": 4}
    weights = {name: np.float32([value]) for name, value in values.items()}
    path = write_checkpoint(tmp_path, {"nodes": nodes, "heads": [[3, 0]]}, weights)
    result = nnferry("convert", path, "-o", tmp_path / "net.onnx", "--shape", "2,1")
    assert ("May 2016" in result.stderr) == (scale == 3)
    x = np.float32([[3], [7]])
    assert_close(run_onnxruntime(tmp_path / "net.onnx", {"data": x})["bn_output"], (x - 1) / 2 * scale + 5)


@pytest.mark.parametrize(("symbol", "weights"), [(classifier(), WEIGHTS), (one_operator("square"), {})])
def test_an_array_that_is_no_input_is_not_blamed_on_shape(symbol, weights, tmp_path):
    np.savez(tmp_path / "x.npz", image=np.ones((1, 3, 4, 4), np.float32))
    path = write_checkpoint(tmp_path, symbol, weights)
    message = nnferry("run", path, "--inputs", tmp_path / "x.npz", status=2).stderr
    assert_mentions(message, "'image'", "'data'")
    assert "--shape" not in message
