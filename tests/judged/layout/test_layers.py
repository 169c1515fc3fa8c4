"""tools/check_layers.py, on small made-up source trees."""

import subprocess
import sys

import pytest

from judges.paths import ROOT


def check(source, path, text):
    (source / path).parent.mkdir(parents=True, exist_ok=True)
    (source / path).write_text(text, encoding="utf-8")
    command = [sys.executable, ROOT / "tools" / "check_layers.py", source]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("ir/node.cpp", '#include "ir/node.h"\n#include "base/error.h"'),
        ("mxnet/to_onnx/sum.cpp", '#include "mxnet/files/symbol.h"\n#include "rewrite/builder.h"'),
        ("api/convert.cpp", '#include "mxnet/import.h"\n#include "opset/convert.h"'),
        ("base/error.h", "#include <string>\n#include <fmt/core.h>"),
        ("base/error.h", '// #include "cli/table.h"'),
    ],
)
def test_accepts(tmp_path, path, text):
    result = check(tmp_path, path, text)
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("base/text.h", '\n#include "ir/node.h"', "text.h:2: includes ir/node.h: ir/ comes after base/"),
        ("base/text.h", '\ufeff#include "ir/node.h"\r\n', "ir/ comes after base/"),
        ("ops/core/families.inc", "#  include <engine/session.h>", "engine/ comes after ops/"),
        ("mxnet/to_onnx/sum.cpp", '#include "opset/step.h"', "must not know each other"),
        ("opset/step.cpp", '#include "simplify/fold.h"', "must not know each other"),
        ("base/text.h", '#include "../cli/table.h"', "write the path from src/"),
        ("extras/thing.cpp", "", "is in no known layer"),
    ],
)
def test_rejects(tmp_path, path, text, message):
    result = check(tmp_path, path, text)
    assert result.returncode == 1
    assert message in result.stdout
