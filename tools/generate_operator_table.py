"""Writes docs/operators.md from what the built program reports. Usage: generate_operator_table.py NNFERRY"""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "operators.md"

INTRODUCTION = """\
# Operators

What nnferry checks, infers and runs. A version is the opset that introduced a definition, which holds
until the next one. An operator that decomposes can be [written with others](opsets.md), for an older
opset or for `--without`. `nnferry ops --json` prints the same lists.
`tools/generate_operator_table.py` writes this page from them.
"""


def page(nnferry: str | Path) -> str:
    report = json.loads(subprocess.check_output([nnferry, "ops", "--json"]))
    lines = [INTRODUCTION]
    for domain in sorted({operator["domain"] for operator in report["onnx"]}):
        operators = [operator for operator in report["onnx"] if operator["domain"] == domain]
        lines += [f"## {domain or 'ai.onnx'} ({len(operators)})", ""]
        lines += ["| Operator | Versions | Decomposes |", "|---|---|---|"]
        for each in operators:
            versions = ", ".join(map(str, each["versions"]))
            lines.append(f"| {each['name']} | {versions} | {'yes' if each['decomposes'] else ''} |")
        lines.append("")
    names = ", ".join(f"`{name}`" for name in report["mxnet"])
    lines += [f"## MXNet ({len(report['mxnet'])})", "", textwrap.fill(names, 120), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(sys.argv[1]))
