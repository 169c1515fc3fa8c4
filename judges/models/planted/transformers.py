"""A text encoder, a decoder with a sliding window, and a speech front end."""

import numpy as np

from judges.models.planted.net import FLOAT, INT64, Subject

WIDTH = 8
PAD, SEPARATOR, FIRST_UNKNOWN = 1, 102, 900


def heads(n, x):
    split = n.Reshape(n.MatMul(x, n.weight(WIDTH, WIDTH)), [0, 0, 2, WIDTH // 2])
    return n.Transpose(split, perm=[0, 2, 1, 3])


def attend(n, scores, values):
    return n.Reshape(n.Transpose(n.MatMul(n.Softmax(scores), values), perm=[0, 2, 1, 3]), [0, 0, WIDTH])


def gelu(n, x):
    exact = n.Mul(n.Mul(x, 0.5), n.Add(n.Erf(n.Div(x, 2**0.5)), 1.0))
    return n.pick("quick GELU", exact, n.Mul(x, n.Sigmoid(n.Mul(x, 1.702))))


def encoder(n):
    tokens = n.input("tokens", INT64, "batch", "length")
    present = n.input("present", INT64, "batch", "length")
    unknown = n.op(n.pick("first unknown token kept", "GreaterOrEqual", "Greater"), tokens, FIRST_UNKNOWN)
    x = n.Gather(n.weight(1000, WIDTH, scale=0.02), n.Where(unknown, 3, tokens))
    x = n.Where(n.Unsqueeze(n.Equal(tokens, n.pick("other pad token", PAD, 0)), [2]), 0.0, x)
    separators = n.Cast(n.Equal(tokens, n.pick("other separator", SEPARATOR, 103)), to=INT64)
    segments = n.Min(n.CumSum(separators, 1, exclusive=n.pick("separator in the next segment", 1, 0)), 1)
    positions = n.Add(n.Range(0, n.size(tokens, 1), 1), n.pick("positions without their offset", 2, 0))
    positions = n.Min(positions, n.pick("positions clamped early", 159, 127))
    x = n.Add(x, n.Gather(n.weight(2, WIDTH, scale=0.02), segments))
    x = n.Add(x, n.Gather(n.weight(160, WIDTH, scale=0.02), positions))
    x = n.LayerNormalization(x, [1.0] * WIDTH, epsilon=n.pick("layer norm epsilon", 1e-12, 1e-5))

    keep = n.Cast(present, to=FLOAT)
    attended = n.pick("mask of the first row for all", keep, n.Slice(keep, [0], [1], [0]))
    penalty = n.Mul(n.Sub(1.0, attended), n.pick("weak mask", -3e38, -4.0))
    penalty = n.Unsqueeze(penalty, n.pick("queries masked for keys", [1, 2], [1, 3]))
    scores = n.MatMul(heads(n, x), n.Transpose(heads(n, x), perm=[0, 1, 3, 2]))
    scores = n.Mul(scores, n.pick("attention scale left out", 0.5, 1.0))
    x = n.Add(x, attend(n, n.Add(scores, penalty), heads(n, x)))
    x = n.Add(x, gelu(n, n.MatMul(x, n.weight(WIDTH, WIDTH))))

    total = n.ReduceSum(n.Mul(x, n.Unsqueeze(keep, [2])), [1], keepdims=0)
    counted = n.pick("padding counted in the mean", keep, n.Max(keep, 1.0))
    count = n.Max(n.ReduceSum(counted, [1]), n.pick("empty row not guarded", 1e-9, 0.0))
    return {"embedding": (n.Div(total, count), 2)}


def sentences(random):
    for length, kept in [(12, 7), (150, 150), (12, 0)]:
        tokens = random.integers(4, 1000, (2, length))
        tokens[0, [2, 4, -1]] = FIRST_UNKNOWN, SEPARATOR, PAD
        yield {"tokens": tokens, "present": (np.arange(length) < [[length], [kept]]).astype(np.int64)}


def rotate(n, x, positions):
    base = n.pick("rotary base", 10000.0, 500000.0)
    angles = n.Mul(n.Unsqueeze(n.Cast(positions, to=FLOAT), [1]), base ** -np.array([0, 0.5, 0, 0.5]))
    partners = n.Gather(x, n.pick("rotary pairs interleaved", [2, 3, 0, 1], [1, 0, 3, 2]), axis=3)
    return n.Add(n.Mul(x, n.Cos(angles)), n.Mul(n.Mul(partners, [-1.0, -1.0, 1.0, 1.0]), n.Sin(angles)))


def decoder(n):
    x = n.input("states", FLOAT, "batch", "length", WIDTH)
    bias = n.input("bias", FLOAT, "batch", 1, 1, "length")
    power = n.ReduceMean(n.Mul(x, x), axes=[2])
    outside = n.Add(n.Sqrt(power), 1e-6)
    x = n.Div(x, n.pick("epsilon outside the root", n.Sqrt(n.Add(power, 1e-6)), outside))
    positions = n.Range(0, n.size(x, 1), 1)
    queries, keys = rotate(n, heads(n, x), positions), rotate(n, heads(n, x), positions)
    scores = n.MatMul(queries, n.Transpose(keys, perm=[0, 1, 3, 2]))
    scores = n.pick("soft cap left out", n.Mul(n.Tanh(n.Div(scores, 10.0)), 10.0), scores)
    scores = n.Add(scores, n.Max(bias, n.pick("additive mask clipped", -1e9, -5.0)))
    distance = n.Sub(n.Unsqueeze(positions, [1]), positions)
    is_past = n.GreaterOrEqual(distance, n.pick("one future token visible", 0, -1))
    is_near = n.Less(distance, n.pick("window longer by one", 96, 97))
    x = attend(n, n.Where(n.And(is_past, is_near), scores, -1e9), heads(n, x))
    halves = n.Split(n.MatMul(x, n.weight(WIDTH, 2 * WIDTH)), axis=2, results=2)
    gate, value = n.pick("gate and value swapped", halves, halves[::-1])
    x = n.Mul(n.Mul(gate, n.Sigmoid(gate)), value)
    return {"recent": (n.Slice(x, [n.pick("shorter cache", -200, -192)], [2**62], [1]), 3)}


def prompts(random):
    for length, scale in [(10, 1), (210, 1), (10, 1e-3)]:
        bias = np.where(random.random((2, 1, 1, length)) < 0.3, -1e4, 0).astype("f")
        bias[..., 0] = 0
        yield {"states": random.normal(0, scale, (2, length, WIDTH)).astype("f"), "bias": bias}


def speech(n):
    audio = n.input("audio", FLOAT, "batch", "samples")
    rate = n.input("rate", INT64)
    is_narrow = n.Equal(rate, n.pick("branch for another rate", 8000, 11025))
    audio = n.Slice(audio, [0], [n.pick("clip cut shorter", 480, 400)], [1])
    step = n.pick("mistake inside a branch", 2, 3)
    wave = n.choose(is_narrow, lambda: n.Slice(audio, [0], [2**62], [1], [step]), lambda: n.Identity(audio))
    is_silent = n.Less(n.ReduceMean(n.Abs(wave), keepdims=0), n.pick("silence threshold", 0.03, 0.035))
    heard = n.choose(is_silent, lambda: n.Mul(wave, 0.5), lambda: n.Identity(wave))
    frames = n.Conv(n.Unsqueeze(heard, [1]), n.weight(4, 1, 4), strides=[2], pads=[2, 2])
    power = n.Log(n.Max(n.Mul(frames, frames), n.pick("floor of the logarithm", 1e-10, 1e-8)))
    direction = n.pick("recurrence runs backward", "forward", "reverse")
    states = n.GRU(
        n.Transpose(frames, perm=[2, 0, 1]),
        n.weight(1, 9, 4, scale=0.5),
        n.weight(1, 9, 3, scale=0.5),
        hidden_size=3,
        direction=direction,
        linear_before_reset=n.pick("reset gate applied first", 1, 0),
    )
    return {"power": (power, 3), "states": (states, 4)}


def recordings(random):
    for samples, rate, loudness in [(500, 8000, 0.3), (100, 16000, 0.041), (100, 16000, 1e-5)]:
        yield {"audio": random.normal(0, loudness, (4, samples)).astype("f"), "rate": np.array(rate)}


SUBJECTS = [Subject(encoder, sentences), Subject(decoder, prompts), Subject(speech, recordings)]
