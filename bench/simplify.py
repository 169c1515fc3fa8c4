"""Compares `nnferry simplify` with onnxslim and onnxsim: nodes left in the corpus, and time on ResNet-50.

Prints Markdown tables. docs/correctness.md describes the method.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bench.processes import RELEASE_PROGRAM, measure, write_resnet50
from judges.models.corpus import CorpusModel, corpus_models
from judges.simplified import assert_equivalent, corpus_feeds, count_operators

PEERS = ("onnxslim", "onnxsim")
SECONDS_ALLOWED = 120

Outcome = Counter[str] | str  # the operators of a right result, or else what went wrong


def run(command: list[str | Path], result: Path) -> None:
    """Leaves a log beside the result, and no result after a failure."""
    result.parent.mkdir(parents=True, exist_ok=True)
    with result.with_suffix(".log").open("w") as log:
        limited = ["timeout", str(SECONDS_ALLOWED), *command]
        if subprocess.run(limited, stdout=log, stderr=log, check=False).returncode != 0:
            result.unlink(missing_ok=True)


def judge(model: CorpusModel, result: Path) -> Outcome:
    if not result.exists():
        return "failed"
    try:
        assert_equivalent(model.path, result, corpus_feeds(model))
    except AssertionError:
        return "differs"
    except Exception:  # ONNX Runtime's errors have no other common base
        return "invalid"
    return count_operators(result)


def describe(outcome: Outcome) -> str:
    return outcome if isinstance(outcome, str) else str(outcome.total())


def differences(ours: Counter[str], theirs: Counter[str]) -> str:
    return ", ".join(
        f"{op} {ours[op] - theirs[op]:+}" for op in sorted(ours | theirs) if ours[op] != theirs[op]
    )


def compare_nodes(program: Path, peers: Path, cache: Path, scratch: Path) -> None:
    print(f"| Model | Original | {' | '.join(PEERS)} | nnferry | Beside the better right peer |")
    print("|---|---:|---:|---:|---:|---|")
    models = corpus_models()
    right = Counter[str]()
    no_worse = our_total = their_total = 0
    for model in models:
        outcomes = {}
        for peer in PEERS:
            result = cache / peer / model.path.name
            if not result.with_suffix(".log").exists():
                run([peers / peer, model.path, result], result)
            outcomes[peer] = judge(model, result)
        original = count_operators(model.path)
        right_peers = [outcome for outcome in outcomes.values() if isinstance(outcome, Counter)]
        best = min(right_peers, key=Counter.total, default=original)

        result = scratch / model.path.name
        run([program, "simplify", model.path, "-o", result], result)
        ours = outcomes["nnferry"] = judge(model, result)
        right.update(name for name, outcome in outcomes.items() if isinstance(outcome, Counter))
        left = ours if isinstance(ours, Counter) else original
        no_worse += isinstance(ours, Counter) and ours.total() <= best.total()
        our_total += left.total()
        their_total += best.total()
        counts = " | ".join(map(describe, [original, *outcomes.values()]))
        print(f"| {model.name} | {counts} | {differences(left, best)} |", flush=True)

    tally = ", ".join(f"{name} {count}" for name, count in right.items())
    print(f"\nRight results of {len(models)}: {tally}.")
    print(f"nnferry leaves no more nodes than the better right peer in {no_worse} models (goal: 90%),")
    print(f"and {our_total} in all against {their_total} (goal: fewer).\n")


def compare_times(program: Path, peers: Path, scratch: Path, turns: int) -> None:
    source, result = str(scratch / "resnet50.onnx"), scratch / "simple.onnx"
    write_resnet50(source)
    commands = {peer: [str(peers / peer), source, str(result)] for peer in PEERS}
    commands["nnferry"] = [str(program), "simplify", source, "-o", str(result), "--no-verify"]
    best = {}
    for name, command in commands.items():
        seconds = min(measure(command).seconds for _ in range(turns))
        best[name] = seconds, count_operators(result).total()
    print("| ResNet-50, unverified | Nodes left | Seconds | Of the faster peer's (goal: 0.3) |")
    print("|---|---:|---:|---:|")
    faster_peer = min(best[peer][0] for peer in PEERS)
    for name, (seconds, nodes) in best.items():
        print(f"| {name} | {nodes} | {seconds:.2f} | {seconds / faster_peer:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=RELEASE_PROGRAM)
    parser.add_argument(
        "--peers", type=Path, default=Path(sys.executable).parent, help="their programs' folder"
    )
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' results between runs")
    parser.add_argument("--only", choices=["nodes", "times"])
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if options.only != "times":
            compare_nodes(options.program, options.peers, options.cache or scratch, scratch)
        if options.only != "nodes":
            compare_times(options.program, options.peers, scratch, options.turns)


if __name__ == "__main__":
    main()
