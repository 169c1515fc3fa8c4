"""What an output may replace, and outputs that are links, streams or oddly named."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest

from judges.files.saving import X, contents_of, save_model, weight, weight_in
from judges.paths import PROGRAM
from judges.program import nnferry


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model("in.onnx", 2, "in.weights")


def outputs():
    return sorted(name for name in os.listdir() if not name.startswith("in."))


@pytest.mark.parametrize("other", ["a.onnx", "b.onnx.bak"])
def test_data_that_a_neighbour_shares_with_the_old_output_is_spared(other):
    shutil.copy(save_model("b.onnx", 1, "b.onnx.data"), other)
    for _ in range(2):
        nnferry("convert", "in.onnx", "-o", "b.onnx")
    assert (weight_in(other), weight_in("b.onnx")) == (1, 2)
    assert outputs() == sorted([other, "b.onnx", "b.onnx.1.data", "b.onnx.data"])


def test_a_neighbour_that_lacks_its_data_does_not_get_ours():
    save_model("a.onnx", 1, "b.onnx.data")
    os.remove("b.onnx.data")
    nnferry("convert", "in.onnx", "-o", "b.onnx")
    assert outputs() == ["a.onnx", "b.onnx", "b.onnx.1.data"]


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
@pytest.mark.parametrize("other", ["a.onnxtxt", "a.textproto", "a.json"])
def test_data_that_a_model_in_text_shares_is_spared(other):
    onnx.save(onnx.load(save_model("b.onnx", 1, "b.onnx.data"), load_external_data=False), other)
    nnferry("convert", "in.onnx", "-o", "b.onnx")
    assert onnx.numpy_helper.to_array(onnx.load(other).graph.initializer[0])[0, 0] == 1


def test_data_that_an_unreadable_neighbour_may_share_is_spared():
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        folder = Path(name)
        folder.chmod(0o777)
        save_model(folder / "in.onnx", 2, "new.weights")
        shutil.copy(save_model(folder / "b.onnx", 1, "b.onnx.data"), folder / "a.onnx")
        for path in folder.iterdir():
            path.chmod(0 if path.name == "a.onnx" else 0o644)
        command = [shutil.copy(PROGRAM, folder), "convert", "in.onnx", "-o", "b.onnx"]
        for _ in range(2):
            subprocess.run(command, cwd=folder, user=65534 if os.geteuid() == 0 else None, check=True)
        (folder / "a.onnx").chmod(0o644)
        assert (weight_in(folder / "a.onnx"), weight_in(folder / "b.onnx")) == (1, 2)
        assert len(list(folder.glob("*.data"))) == 2


def test_the_old_data_is_replaced_but_never_just_removed():
    save_model("b.onnx", 1, "b.onnx.3.data")
    nnferry("convert", "in.onnx", "-o", "b.onnx")
    assert outputs() == ["b.onnx", "b.onnx.3.data"] and weight_in("b.onnx") == 2
    nnferry("convert", save_model("in.small.onnx", 3), "-o", "b.onnx")
    assert outputs() == ["b.onnx", "b.onnx.3.data"]


def test_data_under_a_name_of_the_users_stays():
    nnferry("convert", "in.onnx", "-o", "in.onnx")
    assert os.path.exists("in.weights")


@pytest.mark.parametrize(
    ("location", "command"),
    [
        ("w.onnx", "convert in.onnx -o w.onnx"),
        ("w.onnxtxt", "convert m.onnx -o w.onnxtxt"),
        ("w-0000.params", "convert m.onnx -o w-symbol.json"),
        ("w.npz", "run m.onnx -o w.npz"),
        ("output_0.pb", "run m.onnx -o ."),
        ("w.dot", "inspect m.onnx --graph w.dot"),
    ],
)
def test_no_output_takes_the_place_of_weights(location, command, tmp_path):
    save_model("m.onnx", 1, location)
    before = contents_of(tmp_path)
    assert "holds the weights of" in nnferry(*command.split(), status=2).stderr
    assert contents_of(tmp_path) == before


@pytest.mark.parametrize(
    "command",
    [
        "run in.onnx --inputs x.npz -o ./x.npz",
        "run in.onnx --inputs x.npz --expect y.npz -o y.npz",
        "run in.onnx --inputs x.npz --expect set -o set/",
        "run model.npz -o model.npz",
        "bench in.onnx --inputs x.npz -o x.npz",
        "bench in.onnx --more-inputs x.npz -o x.npz",
        "bench model.npz -o model.npz",
        "inspect model.dot --graph model.dot",
    ],
)
def test_no_output_takes_the_place_of_what_is_read(command, tmp_path):
    np.savez("x.npz", x=X)
    for output in ("y.npz", "set"):
        nnferry("run", "in.onnx", "--inputs", "x.npz", "-o", output)
    for name in ("model.npz", "model.dot"):
        shutil.copy("in.onnx", name)
    before = contents_of(tmp_path)
    assert "it is also read" in nnferry(*command.split(), status=2).stderr
    assert contents_of(tmp_path) == before


@pytest.mark.parametrize(
    ("graph", "params", "options", "words"),
    [
        ("a-symbol.json", "b-0000.params", ["--params", "b-0000.params"], "it is also read"),
        ("b.json", "b-0000.params", [], "may hold the weights of"),
        ("b-symbol.json", "b-0010.params", [], "would pass for its weights"),
    ],
)
def test_a_checkpoint_neither_takes_nor_adopts_other_weights(graph, params, options, words, tmp_path):
    nnferry("convert", "in.onnx", "-o", "c-symbol.json")
    os.rename("c-symbol.json", graph)
    os.rename("c-0000.params", params)
    before = contents_of(tmp_path)
    result = nnferry("convert", graph, "--shape", "1,32", *options, "-o", "b-symbol.json", status=2)
    assert words in result.stderr
    assert contents_of(tmp_path) == before


def linked_checkpoint(*linked):
    """Folder a has the checkpoint of folder b, some files as links and the others as copies."""
    os.mkdir("a")
    os.mkdir("b")
    nnferry("convert", "in.onnx", "-o", "b/m-symbol.json")
    for name in os.listdir("b"):
        os.symlink(f"../b/{name}", f"a/{name}") if name in linked else shutil.copy(f"b/{name}", "a")


@pytest.mark.parametrize(
    ("linked", "source", "words"),
    [
        ("m-0000.params", "a/m-symbol.json", "it is also read"),
        ("m-0000.params", "a", "it is also read"),
        ("m-symbol.json", "a/m-symbol.json", "would no longer fit its weights"),
    ],
)
def test_half_of_a_linked_checkpoint_is_not_replaced(linked, source, words, tmp_path):
    linked_checkpoint(linked)
    before = contents_of(tmp_path)
    assert words in nnferry("convert", source, "--shape", "1,32", "-o", "b/m-symbol.json", status=2).stderr
    assert contents_of(tmp_path) == before


@pytest.mark.parametrize("folder", ["a", "b"])
def test_all_of_a_linked_checkpoint_may_be_replaced(folder):
    linked_checkpoint("m-symbol.json", "m-0000.params")
    nnferry("convert", "a/m-symbol.json", "--shape", "1,32", "-o", f"{folder}/m-symbol.json")
    nnferry("diff", "a/m-symbol.json", "b/m-symbol.json", "--shape", "1,32", status=4)


def test_data_that_an_input_in_another_folder_shares_is_spared():
    os.mkdir("sub")
    save_model("sub/m.onnx", 1, "m.onnx.data")
    model = onnx.load("sub/m.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "sub/m.onnx.data"
    Path("outer.onnx").write_bytes(model.SerializeToString())
    before = os.stat("sub/m.onnx.data").st_ino
    os.symlink("../outer.onnx", "sub/link.onnx")
    for source in ("outer.onnx", "sub/link.onnx"):
        nnferry("convert", source, "-o", "sub/m.onnx")
        assert os.stat("sub/m.onnx.data").st_ino == before


def test_the_file_behind_a_replaced_link_keeps_its_data():
    os.mkdir("sub")
    save_model("m.onnx", 1, "sub/link.onnx.data")
    os.symlink("../m.onnx", "sub/link.onnx")
    nnferry("convert", "sub/link.onnx", "-o", "sub/link.onnx")
    assert sorted(os.listdir("sub")) == ["link.onnx", "link.onnx.1.data", "link.onnx.data"]


def test_a_link_to_the_output_does_not_pair_the_new_graph_with_its_old_copy_of_the_data():
    os.mkdir("sub")
    save_model("m.onnx", 1, "m.onnx.data")
    Path("sub/m.onnx.data").write_bytes(weight(3).tobytes())
    os.symlink("../m.onnx", "sub/m.onnx")
    nnferry("convert", "sub/m.onnx", "-o", "m.onnx")
    assert outputs() == ["m.onnx", "m.onnx.1.data", "m.onnx.data", "sub"] and weight_in("m.onnx") == 3


def test_external_tensors_of_training_info_are_refused():
    model = onnx.load("in.onnx", load_external_data=False)
    model.training_info.add().algorithm.initializer.extend(model.graph.initializer)
    onnx.save(model, "in.onnx")
    assert "training_info" in nnferry("convert", "in.onnx", "-o", "out.onnx", status=3).stderr
    assert outputs() == []


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_the_blobs_of_a_cache_stay_as_they_are(link, tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    blobs.mkdir()
    snapshot.mkdir()
    save_model(snapshot / "m.onnx", 1, "m.onnx.data")
    for number, name in enumerate(["m.onnx", "m.onnx.data"]):
        link((snapshot / name).rename(blobs / str(number)), snapshot / name)
    before = contents_of(blobs)
    nnferry("convert", "in.onnx", "-o", snapshot / "m.onnx")
    assert contents_of(blobs) == before
    assert sorted(os.listdir(snapshot)) == ["m.onnx", "m.onnx.data"]
    assert weight_in(snapshot / "m.onnx") == 2


def test_a_private_model_gets_private_data():
    os.chmod(save_model("out.onnx", 1), 0o600)
    nnferry("convert", "in.onnx", "-o", "out.onnx")
    assert [os.stat(name).st_mode & 0o777 for name in outputs()] == [0o600, 0o600]


def test_a_name_of_the_greatest_length_has_data_too():
    name = "m" + "é" * 124 + "m.onnx"
    for _ in range(2):
        nnferry("convert", "in.onnx", "-o", name)
    assert weight_in(name) == 2 and len(outputs()) == 2
    assert "too long" in nnferry("convert", "in.onnx", "-o", "m" + name, status=2).stderr


def test_the_standard_output_gets_the_whole_model_and_nothing_else():
    command = [PROGRAM, "convert", "in.onnx", "-o", "/dev/stdout"]
    piped = subprocess.run(command, capture_output=True, check=True).stdout
    stored = onnx.load_from_string(piped).graph.initializer[0]
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(stored), weight(2))
    with open("redirected", "w+b") as file:
        subprocess.run(command, stdout=file, check=True)
        file.seek(0)
        assert file.read() == piped


def test_a_fifo_and_the_null_device_are_written_to():
    nnferry("convert", "in.onnx", "-o", os.devnull)
    nnferry("run", "in.onnx", "-o", os.devnull)
    os.mkfifo("pipe.onnxtxt")
    reader = os.open("pipe.onnxtxt", os.O_RDONLY | os.O_NONBLOCK)
    nnferry("convert", "in.onnx", "-o", "pipe.onnxtxt")
    assert b"MatMul" in os.read(reader, 1 << 16)
    os.close(reader)
    assert outputs() == ["pipe.onnxtxt"]
