"""A loop that feeds a key-value cache back. Its arrays share memory, yet behave like ONNX Runtime's."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import judges.no_telemetry  # noqa: F401

import numpy as np
import onnx
import onnxruntime
import pytest

import nnferry

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

MODEL = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
    g (float[1,S,128] x, int64[1,T] mask, float[1,2,P,16] keys, float[1,2,P,16] values)
      => (float[1,S,64] y, float[1,2,T,16] all_keys, float[1,2,T,16] all_values)
    <int64[1] one = {1}, int64 axis = {1}> {
        count = ReduceSum<keepdims=0>(mask, one) before = Sub(count, one) last = Cast<to=6>(before)
        sizes = Shape(mask) length = Gather(sizes, axis) total = Cast<to=6>(length)
        y, all_keys, all_values = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2>(
            x, "", "", keys, values, last, total)
    }""").SerializeToString()
JUDGE = onnxruntime.InferenceSession(MODEL)
EMPTY = [np.zeros((1, 2, 0, 16), np.float32)] * 2


@pytest.fixture
def session():
    return nnferry.InferenceSession(MODEL)


def feeds_after(caches, seed=0, tokens=1):
    total = caches[0].shape[2] + tokens
    x = np.random.default_rng([seed, total]).standard_normal((1, tokens, 128), np.float32)
    return {"x": x, "mask": np.ones((1, total), np.int64), "keys": caches[0], "values": caches[1]}


def step(session, caches, seed=0, tokens=1):
    """The next caches, after a comparison of all outputs with ONNX Runtime's."""
    feeds = feeds_after(caches, seed, tokens)
    expected = JUDGE.run(None, {name: array.copy() for name, array in feeds.items()})
    y, *grown = session.run(None, feeds)
    np.testing.assert_allclose(y, expected[0], atol=1e-5)
    np.testing.assert_equal(grown, expected[1:])
    return grown


def generate(session, steps=5, seed=0, prompt=4):
    history = [step(session, EMPTY, seed, prompt)]
    for _ in range(steps):
        history.append(step(session, history[-1], seed))
    return history


def snapshot(history):
    return [[array.copy() for array in caches] for caches in history]


def cache_file_of(array):
    with open("/proc/self/maps") as maps:
        for line in maps:
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            if start <= array.ctypes.data < end and "nnferry-cache" in line:
                return line.split()[4]
    return None


def test_the_cache_stays_where_it_is_until_it_is_full(session):
    history = generate(session, steps=14, prompt=248)
    files = [cache_file_of(keys) for keys, _ in history]
    if not any(files):
        pytest.skip("this system does not tell which pages were written")
    assert len(set(files[2:9])) == len(set(files[9:])) == 1
    assert None not in files[2:]
    assert files[8] != files[9]


def test_held_arrays_stay_as_they_are_when_runs_branch_from_them(session):
    history = generate(session)
    before = snapshot(history)
    branches = [step(session, history[start], seed) for seed, start in enumerate([5, 5, 3, 3, 4], 1)]
    kept = snapshot(branches)
    for caches in branches:
        step(session, step(session, caches), tokens=3)
    np.testing.assert_equal(history, before)
    np.testing.assert_equal(branches, kept)


@pytest.mark.parametrize("written", [3, 5])
def test_writing_to_an_array_changes_no_other_and_reaches_the_next_run(session, written):
    history = generate(session)
    expected = snapshot(history)
    for caches in (history[written], expected[written]):
        caches[0][0, 1, 2] = 7
    np.testing.assert_equal(history, expected)
    assert (step(session, history[written])[0][0, 1, 2] == 7).all()
    step(session, history[-1])
    np.testing.assert_equal(history, expected)


def test_an_output_that_is_asked_for_twice_is_two_arrays(session):
    first, second = session.run(["all_keys", "all_keys"], feeds_after(generate(session)[-1]))
    first.fill(0)
    assert second.all()


@pytest.mark.parametrize(
    "changed",
    [
        lambda caches: caches[::-1],
        lambda caches: [caches[0], caches[0]],
        lambda caches: [array[:, :, :-2] for array in caches],
        lambda caches: [array[:, :, 1:] for array in caches],
        lambda caches: [array[:, ::-1] for array in caches],
        lambda caches: [np.broadcast_to(array[:, :1], array.shape) for array in caches],
        lambda caches: pickle.loads(pickle.dumps(caches)),
    ],
)
def test_other_views_of_a_cache_are_read_as_they_are(session, changed):
    step(session, step(session, changed(generate(session)[-1])))


def test_arrays_outlive_their_session_and_serve_another(session):
    caches = generate(nnferry.InferenceSession(MODEL))[-1]
    generate(session, seed=1)
    step(session, step(session, caches))


def test_more_sequences_than_cache_files(session):
    sequences = [generate(session, steps=2, seed=seed)[-1] for seed in range(70)]
    for caches in sequences[::3]:
        step(session, caches)


def test_threads_go_on_from_one_past(session):
    past = generate(session)[-1]

    def go_on(seed):
        caches = past
        for _ in range(10):
            caches = step(session, caches, seed)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(go_on, range(4)))


def test_a_forked_process_has_its_own_cache(session):
    past = generate(session)[-1]
    context = multiprocessing.get_context("fork")
    has_parent_run = context.Event()

    def in_child():
        before = snapshot([past])
        assert has_parent_run.wait(60)
        session.run(None, feeds_after(past, seed=2))
        np.testing.assert_equal([past], before)

    child = context.Process(target=in_child)
    child.start()
    ours = step(session, past, seed=1)
    expected = snapshot([ours])
    has_parent_run.set()
    child.join(60)
    assert child.exitcode == 0
    np.testing.assert_equal([ours], expected)
