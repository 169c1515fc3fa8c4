"""Checks that each folder of src/ includes only itself and the folders that come before it."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Folders on one line do not know each other.
LAYERS = [
    ["base"],
    ["kernels"],
    ["runtime"],
    ["symbolic"],
    ["schema"],
    ["ir"],
    ["draw"],
    ["formats"],
    ["ops"],
    ["analysis"],
    ["interp"],
    ["target"],
    ["rewrite"],
    ["opset", "simplify", "edits", "mxnet"],
    ["engine"],
    ["compiler"],
    ["verify"],
    ["lossy"],
    ["probe"],
    ["api"],
    ["cli", "library"],
]
LEVELS = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}

SOURCE_SUFFIXES = {".cpp", ".h", ".inc"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def objection(folder: str, header: str) -> str | None:
    """Why a file in `folder` may not include `header`, if it may not."""
    parts = header.split("/")
    if "." in parts or ".." in parts:
        return "write the path from src/"
    target = parts[0]
    if target == folder or target not in LEVELS or LEVELS[target] < LEVELS[folder]:
        return None
    if LEVELS[target] == LEVELS[folder]:
        return f"{folder}/ and {target}/ must not know each other; chain them in api/"
    return f"{target}/ comes after {folder}/"


def violations(source: Path) -> Iterator[str]:
    for path in sorted(path for path in source.rglob("*") if path.suffix in SOURCE_SUFFIXES):
        folder = path.relative_to(source).parts[0]
        if folder not in LEVELS:
            yield f"{path}: is in no known layer; move it, or add its folder to LAYERS"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), start=1):
            if (include := INCLUDE.match(line)) and (reason := objection(folder, include[1])):
                yield f"{path}:{number}: includes {include[1]}: {reason}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, nargs="?", default=Path(__file__).resolve().parents[1] / "src")
    source = parser.parse_args().source
    if not source.is_dir():
        parser.error(f"{source} is not a folder")
    found = list(violations(source))
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
