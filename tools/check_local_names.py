"""Checks that no two files of a folder define the same file-local name.

The files of a folder are compiled in unity batches. There, two such definitions clash or, if they are
functions, silently overload each other.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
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


def clashes(root: Path) -> Iterator[str]:
    files: dict[tuple[Path, str], list[str]] = defaultdict(list)
    for path in sorted(root.rglob("*.cpp")):
        source = path.read_text(encoding="utf-8-sig")
        if "HWY_TARGET_INCLUDE" not in source:  # such a file is compiled alone
            for name in set(local_names(source)):
                files[path.parent, name].append(path.name)
    for (folder, name), names in sorted(files.items()):
        if len(names) > 1:
            yield f"{folder}: '{name}' is defined in {', '.join(names)}; rename or share it"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    found = [clash for folder in parser.parse_args().folders for clash in clashes(folder)]
    for clash in found:
        print(clash)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
