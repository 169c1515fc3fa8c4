"""Moves the onnx package's backend cases to other opsets, judged by onnx.checker and ONNX Runtime.

Prints what was not right, grouped by message, and a Markdown table. docs/opsets.md describes the method.
"""

import argparse
import functools
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

import onnx

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests" / "judged"))

import moves  # noqa: E402
from moves import Outcome, Verdict  # noqa: E402
from suite import suite_cases  # noqa: E402

EXAMPLES = 3


def gist(message: str) -> str:
    """The first line, without the names and numbers that differ from case to case."""
    line = message.strip().partition("\n")[0]
    return re.sub(r"(?<![\w-])\d[\d.e+-]*", "N", re.sub(r"'[^']*'", "'_'", line))[:240]


def print_groups(outcomes: list[Outcome], limit: int) -> None:
    for verdict in (verdict for verdict in Verdict if verdict != Verdict.RIGHT):
        groups: dict[str, list[Outcome]] = defaultdict(list)
        for outcome in outcomes:
            if outcome.verdict == verdict:
                groups[gist(outcome.message)].append(outcome)
        for message, group in sorted(groups.items(), key=lambda item: -len(item[1]))[:limit]:
            targets: dict[str, list[str]] = defaultdict(list)
            for outcome in group:
                targets[f"{outcome.case} {outcome.source}"].append(str(outcome.target))
            examples = [f"{case} to {','.join(opsets)}" for case, opsets in targets.items()]
            print(f"{verdict} ({len(group)}): {message}\n    {'; '.join(examples[:EXAMPLES])}")


def print_row(name: str, outcomes: list[Outcome]) -> None:
    if outcomes:
        counts = Counter(outcome.verdict for outcome in outcomes)
        cells = [f"{counts[verdict]:,} ({counts[verdict] / len(outcomes):.1%})" for verdict in Verdict]
        print(f"| {name} | {len(outcomes):,} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression to find in cases' names")
    parser.add_argument("--targets", type=int, nargs="+", default=moves.TARGETS)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "release" / "nnferry")
    parser.add_argument("--onnx", action="store_true", help="also run onnx's converter")
    parser.add_argument("--groups", type=int, default=20, help="how many messages to list for each verdict")
    options = parser.parse_args()

    converters: dict[str, moves.Converter] = {
        "nnferry": functools.partial(moves.move_with_nnferry, options.program.resolve())
    }
    if options.onnx:
        converters[f"onnx {onnx.__version__}"] = moves.move_with_onnx
    cases = [case for case in suite_cases() if re.search(options.pattern, case.name)]
    results = {
        tool: [outcome for case in cases for outcome in moves.move_case(case, options.targets, convert)]
        for tool, convert in converters.items()
    }

    print_groups(results["nnferry"], options.groups)
    print(f"\n| Moves | Pairs | {' | '.join(Verdict)} |\n|---|{'---:|' * (len(Verdict) + 1)}")
    for tool, outcomes in results.items():
        print_row(f"Up, {tool}", [outcome for outcome in outcomes if outcome.target > outcome.source])
        print_row(f"Down, {tool}", [outcome for outcome in outcomes if outcome.target < outcome.source])


if __name__ == "__main__":
    main()
