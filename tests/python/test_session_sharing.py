"""One session in several threads and processes."""

import multiprocessing
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nnferry
from judges.models.session_models import ENDLESS, counting_loop, dense, model_of

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

MODEL, WEIGHTS = dense()
BATCHES = [np.random.default_rng(rows).standard_normal((rows, 256), np.float32) for rows in range(60, 68)]
PATIENCE = 60  # seconds, after which a run counts as hung


@pytest.fixture
def session():
    """A session whose thread pool has started."""
    session = nnferry.InferenceSession(MODEL, nnferry.SessionOptions(intra_op_num_threads=2))
    session.run(None, {"x": BATCHES[0]})
    return session


def assert_right(results, batches=BATCHES):
    for [y], x in zip(results, batches, strict=True):
        np.testing.assert_allclose(y, np.float64(x) @ WEIGHTS, atol=1e-5)


def assert_passes_in_fork(check):
    child = multiprocessing.get_context("fork").Process(target=check)
    child.start()
    child.join(PATIENCE)
    status = child.exitcode
    child.kill()
    assert status == 0


def test_threads_share_a_session(session):
    with ThreadPoolExecutor(4) as pool:
        assert_right(pool.map(lambda x: session.run(None, {"x": x}), BATCHES * 8), BATCHES * 8)


def test_another_thread_goes_on_during_a_run_and_can_end_it():
    session, options = nnferry.InferenceSession(counting_loop()), nnferry.RunOptions()
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    with pytest.raises(nnferry.Error, match="terminate"):
        session.run(None, ENDLESS, options)
    options.terminate = False
    assert session.run(None, {"n": 3, "x": 1}, options) == [4]


def test_a_pickle_holds_the_model_and_the_options(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(MODEL.SerializeToString())
    pickled = pickle.dumps(nnferry.InferenceSession(path, nnferry.SessionOptions(intra_op_num_threads=3)))
    path.unlink()
    session = pickle.loads(pickled)
    assert session.get_session_options().intra_op_num_threads == 3
    assert_right(session.run(None, {"x": x}) for x in BATCHES)


def test_a_session_with_threads_survives_fork(session):
    def check():
        assert_right(session.run(None, {"x": x}) for x in BATCHES)

    assert_passes_in_fork(check)
    check()


def test_a_session_survives_fork_while_another_thread_runs_it():
    """Each new input size takes the session's lock, so the other thread holds it most of the time."""
    chain = " ".join(f"v{i + 1} = Softmax(v{i})" for i in range(200))
    session = nnferry.InferenceSession(model_of(f"(float[N] v0) => (float[N] v200) {{ {chain} }}"))
    has_run, done = threading.Event(), threading.Event()

    def check(size=1000):
        np.testing.assert_allclose(session.run(None, {"v0": [0] * size})[0], 1 / size, rtol=1e-4)

    def keep_running():
        size = 0
        while not done.is_set():
            size = size % 100 + 1
            check(size)
            has_run.set()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(keep_running)
        try:
            for _ in range(8):
                has_run.clear()
                assert has_run.wait(PATIENCE)
                assert_passes_in_fork(check)
        finally:
            done.set()
        running.result()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_spreads_batches(session, method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert_right(pool.starmap_async(session.run, [(None, {"x": x}) for x in BATCHES]).get(PATIENCE))


def test_dask_spreads_batches(session):
    from distributed import Client, LocalCluster

    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        shared = client.scatter(session, broadcast=True)
        futures = [client.submit(nnferry.InferenceSession.run, shared, None, {"x": x}) for x in BATCHES]
        assert_right(client.gather(futures))
