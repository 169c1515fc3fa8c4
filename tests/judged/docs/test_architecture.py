"""The table of layers in docs/architecture.md, against the tree and the check of the layers."""

import re

from judges.paths import ROOT
from tools.check_layers import LAYERS

PAGE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", PAGE[: PAGE.index("\n## ")], re.MULTILINE)


def test_lists_the_layers_in_their_order():
    assert [layer for layer, _ in ROWS] == [layer for level in LAYERS for layer in level]


def test_lists_every_subfolder():
    listed = {layer: set(re.findall(r"`(\w+)`", subfolders)) for layer, subfolders in ROWS}
    found = {
        layer.name: {path.name for path in layer.iterdir() if path.is_dir()}
        for layer in (ROOT / "src").iterdir()
    }
    assert listed == found
