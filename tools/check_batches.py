"""Checks what the compiler and clang-tidy miss once files are joined in unity batches.

Two file-local functions of one name would silently overload each other. And clang-tidy reports an unused
using-declaration only in a main file.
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
USING = re.compile(r"^\s*using [\w:]+::(\w+);", re.MULTILINE)
COMMENT_OR_INCLUDE = re.compile(r"(//|#include ).*")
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


def unused_declarations(source: str) -> list[str]:
    code = USING.sub("", COMMENT_OR_INCLUDE.sub("", source))
    return [name for name in USING.findall(source) if not re.search(rf"(?<!::)\b{name}\b", code)]


def problems(batch: Path) -> Iterator[str]:
    files: dict[str, list[str]] = defaultdict(list)
    for path in INCLUDE.findall(batch.read_text(encoding="utf-8")):
        source = Path(path).read_text(encoding="utf-8-sig")
        for name in unused_declarations(source):
            yield f"{path}: the using-declaration of '{name}' is unused"
        for name in set(local_names(source)):
            files[name].append(path)
    for name, paths in sorted(files.items()):
        if len(paths) > 1:
            yield f"'{name}' is defined in {' and '.join(paths)}; rename or share it"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", type=Path, nargs="+", help="the unity files that CMake wrote")
    found = [problem for batch in parser.parse_args().batches for problem in problems(batch)]
    for problem in found:
        print(problem)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
