"""Ctrl-C during long work."""

import contextlib
import functools
import os
import signal
import threading

import numpy as np
import pytest

import nnferry
from judges.models.session_models import ENDLESS, counting_loop, model_of


@contextlib.contextmanager
def interrupted(by=signal.SIGINT, handler=signal.default_int_handler, raising=KeyboardInterrupt):
    """Interrupts the work in the `with` block, which must not end by itself."""
    before = signal.signal(by, handler)
    timer = threading.Timer(0.2, os.kill, (os.getpid(), by))
    try:
        with pytest.raises(raising):
            timer.start()
            yield
    finally:
        timer.cancel()
        signal.signal(by, before)


@pytest.mark.parametrize("step", ["next = Add(sum, one)", "next = Identity(sum)"])
def test_an_endless_loop_stops_and_the_session_stays_usable(step):
    session = nnferry.InferenceSession(counting_loop(step))
    with interrupted():
        session.run(None, ENDLESS)
    assert session.run(None, {"n": 3, "x": 1}) == [4 if "Add" in step else 1]


def test_a_single_long_node_stops():
    session = nnferry.InferenceSession(model_of("(int64[N,N] x) => (int64[N,N] y) { y = MatMul(x, x) }"))
    x = np.zeros((3000, 3000), np.int64)
    with interrupted():
        session.run(None, {"x": x})


def test_what_any_handler_raises_comes_through():
    def give_up(*_):
        raise TimeoutError

    session = nnferry.InferenceSession(counting_loop())
    with interrupted(signal.SIGUSR1, give_up, TimeoutError):
        session.run(None, ENDLESS)


@pytest.mark.parametrize("pipeline", [nnferry.simplify, functools.partial(nnferry.convert, opset=13)])
def test_a_pipeline_stops_and_writes_nothing(pipeline, tmp_path):
    model = model_of("(int64[N,N] x) => (int64[N,N] y) { z = Identity(x) y = MatMul(x, z) }")
    x = np.zeros((3000, 3000), np.int64)
    with interrupted():
        pipeline(model, tmp_path / "out.onnx", inputs={"x": x})
    assert list(tmp_path.iterdir()) == []
