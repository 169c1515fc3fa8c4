"""Converts backend cases and real models to other opsets, judged by onnx.checker and ONNX Runtime.

Prints what was not right, grouped by message, and a Markdown table. docs/correctness.md describes the method.
"""

import argparse
import functools
import re
from collections import Counter, defaultdict
from pathlib import Path

import onnx

from bench.processes import RELEASE_PROGRAM
from judges.backend.suite import suite_cases
from judges.models.corpus import corpus_models
from judges.opset import conversions
from judges.opset.conversions import Outcome, Verdict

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
    parser.add_argument(
        "pattern", nargs="?", default="", help="a regular expression to find in test_NAME or corpus/NAME"
    )
    parser.add_argument("--targets", type=int, nargs="+")
    parser.add_argument("--program", type=Path, default=RELEASE_PROGRAM)
    parser.add_argument("--onnx", action="store_true", help="also run onnx's converter")
    parser.add_argument("--groups", type=int, default=20, help="how many messages to list for each verdict")
    options = parser.parse_args()

    converters: dict[str, conversions.Converter] = {
        "nnferry": functools.partial(conversions.convert_with_nnferry, options.program.resolve())
    }
    if options.onnx:
        converters[f"onnx {onnx.__version__}"] = conversions.convert_with_onnx
    cases = [case for case in suite_cases() if re.search(options.pattern, case.name)]
    models = [entry for entry in corpus_models() if re.search(options.pattern, f"corpus/{entry.name}")]
    case_targets, model_targets = (
        options.targets or conversions.TARGETS,
        options.targets or conversions.CORPUS_TARGETS,
    )
    rows: dict[str, list[Outcome]] = {}
    for tool, convert in converters.items():
        of_cases = [each for case in cases for each in conversions.convert_case(case, case_targets, convert)]
        of_models = [
            each
            for entry in models
            for each in conversions.convert_corpus_model(entry, model_targets, convert)
        ]
        for kind, outcomes in (("Backend cases", of_cases), ("Real models", of_models)):
            rows[f"{kind} up, {tool}"] = [each for each in outcomes if each.target > each.source]
            rows[f"{kind} down, {tool}"] = [each for each in outcomes if each.target < each.source]
        if tool == "nnferry":
            print_groups(of_cases + of_models, options.groups)

    print(f"\n| Moves | Pairs | {' | '.join(Verdict)} |\n|---|{'---:|' * (len(Verdict) + 1)}")
    for name in sorted(rows):
        print_row(name, rows[name])


if __name__ == "__main__":
    main()
