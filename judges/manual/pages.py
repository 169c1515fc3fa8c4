"""Reads the pages of the manual: their code blocks, links and headings."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from judges.paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "SECURITY.md", *sorted(ROOT.glob("docs/*.md"))]

FENCED = re.compile(
    r"^(?: *<!-- test: (?P<rule>[^:\n]+?)(?:: (?P<argument>[^\n]+))? -->\n)?"
    r" *```(?P<language>[^\n]*)\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)


@dataclass
class Block:
    place: str
    language: str
    code: str
    rule: str | None  # from the comment before it: <!-- test: RULE: ARGUMENT -->
    argument: str | None
    output: str | None = None  # the `text` block that follows it


def page_name(page: Path) -> str:
    return str(page.relative_to(ROOT))


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    blocks: list[Block] = []
    for found in FENCED.finditer(text):
        line = text.count("\n", 0, found.start("code"))
        code = textwrap.dedent(found["code"])
        block = Block(f"{page_name(page)}:{line}", found["language"], code, found["rule"], found["argument"])
        may_print = blocks and blocks[-1].language in ("sh", "python") and blocks[-1].output is None
        if block.language == "text" and not block.rule and may_print:
            blocks[-1].output = code
        else:
            blocks.append(block)
    return blocks


def prose_of(page: Path) -> str:
    return FENCED.sub("(code)", page.read_text())


def code_spans_of(page: Path) -> list[str]:
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose_of(page))]


def links_of(page: Path) -> list[str]:
    """The targets inside the repository."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", prose_of(page)))
    return [target for target in targets if "://" not in target]


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def shows(shown: str, actual: str) -> bool:
    """`...` stands for any part of a line, or alone for any lines. Blank lines and alignment do not count."""

    def lines(text: str) -> list[str]:
        return [" ".join(line.split()) for line in text.splitlines() if line.strip()]

    def pattern(line: str) -> str:
        return r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"

    return bool(re.fullmatch("".join(map(pattern, lines(shown))), "".join(f"{x}\n" for x in lines(actual))))
