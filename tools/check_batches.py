"""Checks what the compiler and clang-tidy miss once files are joined in unity batches.

A file-local function is visible to the later files of its batch, where it could silently overload their own
function of that name, or one from a header. And clang-tidy reports an unused using-declaration only in a main
file.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "src"

UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r'^#include "(.*)"$', re.MULTILINE)
RAW_STRING = re.compile(r'R"(\w*)\(.*?\)\1"', re.DOTALL)
TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")
USING = re.compile(r"^\s*using [\w:]+::(\w+);", re.MULTILINE)
COMMENT_OR_INCLUDE = re.compile(r"(//|#include ).*")
# clang-format starts each definition at the margin, and indents what is inside.
TYPE = re.compile(r"(?:struct|class|enum class|enum|concept) (\w+)")
OTHER = re.compile(r"(?!namespace |using )\w[\w:&*, ]*[ &*](\w+) ?[(\[={;]")


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")


def defined_names(code: str) -> Iterator[str]:
    for line in code.splitlines():
        while TEMPLATE_ARGUMENTS.search(line):
            line = TEMPLATE_ARGUMENTS.sub("", line)
        if definition := TYPE.match(line) or OTHER.match(line):
            yield definition[1]


def local_names(source: str) -> set[str]:
    bodies = UNNAMED_NAMESPACE.findall(RAW_STRING.sub('""', source))
    return {name for body in bodies for name in defined_names(body)}


def calls(source: str, name: str) -> bool:
    return re.search(rf"(?<![\w.:>]){name}\(", COMMENT_OR_INCLUDE.sub("", source)) is not None


def unused_declarations(source: str) -> list[str]:
    code = USING.sub("", COMMENT_OR_INCLUDE.sub("", source))
    return [name for name in USING.findall(source) if not re.search(rf"(?<!::)\b{name}\b", code)]


def problems(batch: Path, in_headers: set[str]) -> Iterator[str]:
    sources = {path: read(Path(path)) for path in INCLUDE.findall(read(batch))}
    owners: dict[str, str] = {}
    for path, source in sources.items():
        for name in unused_declarations(source):
            yield f"{path}: the using-declaration of '{name}' is unused"
        for name in sorted(local_names(source)):
            if owners.setdefault(name, path) != path:
                yield f"'{name}' is defined in {owners[name]} and {path}; rename or share it"
    for name in sorted(in_headers & owners.keys()):
        if any(calls(source, name) for path, source in sources.items() if path != owners[name]):
            yield f"{owners[name]}: '{name}' is also in a header, and its batch calls that; rename it"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", type=Path, nargs="+", help="the unity files that CMake wrote")
    in_headers = {name for header in SOURCE.rglob("*.h") for name in defined_names(read(header))}
    found = [problem for batch in parser.parse_args().batches for problem in problems(batch, in_headers)]
    for problem in found:
        print(problem)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
