"""Checks that no two files of a unity batch define the same file-local name.

Two such definitions clash or, if they are functions, silently overload each other.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r'^#include "(.*)"$', re.MULTILINE)
RAW_STRING = re.compile(r'R"(\w*)\(.*?\)\1"', re.DOTALL)
TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")
# clang-format starts each definition at the margin, and indents what is inside.
TYPE = re.compile(r"(?:struct|class|enum class|enum|concept) (\w+)")
OTHER = re.compile(r"(?!namespace |using )\w[\w:&*, ]*[ &*](\w+) ?[(\[={;]")


def local_names(source: str) -> Iterator[str]:
    for body in UNNAMED_NAMESPACE.findall(RAW_STRING.sub('""', source)):
        for line in body.splitlines():
            while TEMPLATE_ARGUMENTS.search(line):
                line = TEMPLATE_ARGUMENTS.sub("", line)
            if definition := TYPE.match(line) or OTHER.match(line):
                yield definition[1]


def clashes(batch: Path) -> Iterator[str]:
    files: dict[str, list[str]] = defaultdict(list)
    for path in INCLUDE.findall(batch.read_text(encoding="utf-8")):
        for name in set(local_names(Path(path).read_text(encoding="utf-8-sig"))):
            files[name].append(path)
    for name, paths in sorted(files.items()):
        if len(paths) > 1:
            yield f"'{name}' is defined in {' and '.join(paths)}; rename or share it"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", type=Path, nargs="+", help="the unity files that CMake wrote")
    found = [clash for batch in parser.parse_args().batches for clash in clashes(batch)]
    for clash in found:
        print(clash)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
