"""What a released version pickled still opens."""

import pickle
from pathlib import Path

import numpy as np

import nnferry
from judges.compare import assert_close
from judges.models.example_models import example
from judges.runtime import run_onnxruntime


def test_pickles_of_the_first_release():
    stored = pickle.loads((Path(__file__).parent / "stored" / "0.1.0.pickle").read_bytes())
    feeds = {"image": np.random.default_rng(0).random((2, 1, 2, 2), np.float32)}
    [expected] = run_onnxruntime(example("exported"), feeds).values()
    for session in (stored["session"], nnferry.InferenceSession(stored["model"])):
        assert_close(session.run(None, feeds)[0], expected)

    assert stored["session"].get_session_options().precision == "f32"

    report = stored["model"].report
    assert (report.verdict, report.after.nodes, report.findings) == ("passed", 4, ())
    assert nnferry.convert(stored["model"], opset=13).report
    assert "node 'pool'" in str(stored["report"]) and stored["report"].first_difference.code == ""
    assert "TopK" in str(stored["error"])
