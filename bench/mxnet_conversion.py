"""Converts the MXNet graphs of ../shared, and judges the results by what real MXNet computes.

Prints what was not right, and a Markdown table. docs/correctness.md describes the method. The program is
$NNFERRY, or else the release build.
"""

import argparse
import os
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from judges.mxnet.corpus import Recording, ask_mxnet, corpus_graphs
from judges.mxnet.verdicts import Outcome, Verdict, judge_mx2onnx, judge_nnferry
from judges.paths import ROOT


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression to find in folder names")
    parser.add_argument("--opsets", type=int, nargs="*", default=[7, 11, 13, 17])
    parser.add_argument(
        "--mxnet",
        default=os.environ.get("NNFERRY_MXNET_PYTHON", ROOT / "build" / "venv" / "mxnet" / "bin" / "python"),
        help="a Python with the packages of tests/requirements-mxnet.txt",
    )
    parser.add_argument("--mx2onnx", action="store_true", help="also run MXNet's own exporter")
    parser.add_argument("--no-verify", action="store_true", help="skip nnferry's own checks, to save time")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path(tempfile.gettempdir()) / "nnferry-mxnet-corpus",
        help="keeps seeded weights and MXNet's outputs, some gigabytes; remove a graph's folder to renew it",
    )
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    recordings = [Recording(graph, options.cache / graph.name) for graph in corpus_graphs(options.pattern)]
    ask_mxnet(options.mxnet, "run", recordings)
    if options.mx2onnx:
        ask_mxnet(options.mxnet, "export", recordings)

    counts: dict[str, Counter[Verdict]] = defaultdict(Counter)

    def report(tool: str, recording: Recording, outcome: Outcome) -> None:
        counts[tool][outcome.verdict] += 1
        if outcome.verdict != Verdict.RIGHT:
            message = " ".join(outcome.message.split())[:400]
            print(f"{recording.graph.name}, {tool}: {outcome.verdict}: {message}", flush=True)

    flags = ["--no-verify"] if options.no_verify else []
    with tempfile.TemporaryDirectory() as folder:
        for recording in recordings:
            for opset in options.opsets:
                outcome = judge_nnferry(recording, opset, Path(folder), *flags)
                report(f"nnferry, opset {opset}", recording, outcome)
            if options.mx2onnx:
                report("mx2onnx, opset 13", recording, judge_mx2onnx(recording))

    print(f"\n| {len(recordings)} graphs | {' | '.join(Verdict)} |\n|---|{'---:|' * len(Verdict)}")
    for tool, count in counts.items():
        print(f"| {tool} | {' | '.join(str(count[verdict]) for verdict in Verdict)} |")


if __name__ == "__main__":
    main()
