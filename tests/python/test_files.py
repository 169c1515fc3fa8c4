"""The package reads files as the command does, also in a host program that has set its own locale."""

import os
import shutil
import subprocess
import sys

import pytest

import nnferry
from judges.files.pipes import fifo_of
from judges.files.small_files import X, write_small_files
from judges.files.wrong_files import WRONG_FILES

IN_LOCALE = """
import locale, pathlib, sys, warnings
import nnferry
warnings.simplefilter("ignore")
locale.setlocale(locale.LC_ALL, sys.argv[1])
assert sys.argv[1] == "C" or locale.localeconv()["decimal_point"] == ","
for source in ("m.onnxtxt", "net-symbol.json"):
    for output in ("I.ONNXTXT", "I-SYMBOL.JSON"):
        nnferry.convert(source, output)
        print(pathlib.Path(output).read_text())
"""


def test_a_wrong_file_is_named_for_what_it_is(tmp_path):
    for contents, cause in WRONG_FILES:
        (tmp_path / "m.onnx").write_bytes(contents)
        for function in (nnferry.load, nnferry.simplify, nnferry.InferenceSession):
            with pytest.raises(nnferry.BadInputError, match=cause):
                function(tmp_path / "m.onnx")


def test_a_pipe_is_read_once(tmp_path):
    model = fifo_of(write_small_files(tmp_path) / "m.onnx")
    nnferry.convert(model, tmp_path / "out-symbol.json", inputs={"data": X.tolist()})
    assert (tmp_path / "out-0000.params").exists()


@pytest.mark.skipif(not shutil.which("localedef"), reason="localedef is absent")
@pytest.mark.parametrize(("language", "encoding"), [("de_DE", "ISO-8859-1"), ("tr_TR", "ISO-8859-9")])
def test_a_host_locale_changes_nothing(tmp_path, language, encoding):
    making = ["localedef", "-i", language, "-f", encoding, tmp_path / language]
    if subprocess.run(making, capture_output=True, check=False).returncode != 0:
        pytest.skip("the sources of locales are absent")
    options = {"cwd": write_small_files(tmp_path), "env": {**os.environ, "LOCPATH": str(tmp_path)}}
    plain, local = (
        subprocess.check_output([sys.executable, "-c", IN_LOCALE, name], **options)
        for name in ("C", language)
    )
    assert b"-2.25" in plain
    assert local == plain
