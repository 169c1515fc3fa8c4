"""How much `nnferry infer` resolves in the backend suite and the corpus, and that none of it is false."""

from collections import defaultdict
from statistics import fmean

import onnx

from judges.backend.suite import suite_cases
from judges.marks import needs_shared
from judges.models.corpus import corpus_models
from judges.shapes.coverage import Share, corpus_trials, resolved_output_sizes, resolved_values, suite_trials
from judges.shapes.declarations import (
    checker_error,
    exposed,
    false_declarations,
    infer,
    observe,
    open_session,
    other_feeds,
    try_run,
)

# ONNX Runtime runs these wrongly, so only their recorded outputs are used.
WRONG_IN_ONNXRUNTIME = {
    "test_attention_bidirectional_window": "it accepts queries and keys of different batch sizes",
    "test_averagepool_1d_dilations_same_lower": "its output has another shape than the recorded one",
    "test_averagepool_1d_dilations_same_upper": "its output has another shape than the recorded one",
}


def onnx_can_infer(model):
    try:
        onnx.shape_inference.infer_shapes(model, strict_mode=True)
    except onnx.shape_inference.InferenceError:
        return False
    return True


def has_ranks(model):
    tensors = [info.type.tensor_type for info in model.graph.output if info.type.HasField("tensor_type")]
    return all(tensor.HasField("shape") for tensor in tensors)


def faults_in_runs(inferred, trial):
    """Returns the wrong shapes at the recorded size and at a second one, and whether a second size ran."""
    session = open_session(exposed(inferred))
    if session is None:
        return ["ONNX Runtime no longer loads it"] if open_session(trial.model) else [], False
    faults = false_declarations(inferred, trial.feeds, try_run(session, trial.feeds) or {})
    for feeds in other_feeds(inferred, trial.feeds):
        if values := try_run(session, feeds):
            return faults + false_declarations(inferred, feeds, values), True
    return faults, False


def test_suite(tmp_path):
    """Every case in the symbolic form, and to save time every fourth in the other two."""
    shares, faults, second_sizes = defaultdict(Share), [], 0
    for index, case in enumerate(suite_cases()):
        trials = suite_trials(case)
        for trial in trials if index % 4 == 0 else trials[-1:]:
            inferred = infer(trial.model, tmp_path)
            shares[trial.form].add(resolved_output_sizes(inferred, trial))
            found = false_declarations(inferred, trial.feeds, trial.outputs)
            objection = has_ranks(inferred) and checker_error(inferred)
            if objection and onnx_can_infer(trial.model):
                found.append(objection)
            if trial is trials[-1] and case.name not in WRONG_IN_ONNXRUNTIME:
                in_runs, ran_another = faults_in_runs(inferred, trial)
                found += in_runs
                second_sizes += ran_another
            faults += [f"{case.name}, {trial.form}: {fault}" for fault in found]
    assert not faults, "\n".join(faults)
    assert fmean(share.percent for share in shares.values()) >= 88
    assert second_sizes >= 700


@needs_shared
def test_corpus(tmp_path):
    shares, faults = defaultdict(Share), []
    for entry in corpus_models():
        for trial in corpus_trials(entry):
            inferred = infer(trial.model, tmp_path)
            shares[trial.form].add(resolved_values(inferred))
            runs = [(trial.feeds, *observe(inferred, trial.feeds))]
            assert runs[0][2], f"ONNX Runtime does not run {entry.name} with {trial.form}"
            for feeds in other_feeds(inferred, trial.feeds):
                if (run := (feeds, *observe(inferred, feeds)))[2]:
                    runs.append(run)
                    break
            found = [
                fault for feeds, flat, values in runs for fault in false_declarations(flat, feeds, values)
            ]
            if trial.form == "symbolic inputs" and len(runs) == 1:
                found.append("it ran at one size only")
            faults += [f"{entry.name}, {trial.form}: {fault}" for fault in found]
    assert not faults, "\n".join(faults)
    assert shares["fixed inputs"].percent >= 95
    assert shares["symbolic inputs"].percent >= 90


@needs_shared
def test_corpus_stays_valid_and_a_second_pass_changes_nothing(tmp_path):
    for entry in corpus_models():
        model = onnx.load(entry.path)
        inferred = infer(model, tmp_path)
        assert checker_error(inferred) is None or checker_error(model), entry.name
        assert infer(inferred, tmp_path) == inferred, entry.name
