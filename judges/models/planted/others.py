"""An image restorer, a translator's decoding step, a recommender and a pose estimator."""

import numpy as np

from judges.models.planted.net import BOOL, FLOAT, INT64, UINT8, Subject


def restorer(n):
    frame = n.input("frame", UINT8, "batch", "height", "width", 3)
    x = n.Transpose(n.Cast(frame, to=FLOAT), perm=[0, 3, 1, 2])
    x = n.Sub(n.Div(x, n.pick("128 for 127.5", 127.5, 128.0)), 1.0)
    x = n.Gather(x, n.pick("channels not reversed", [2, 1, 0], [0, 1, 2]), axis=1)
    x = n.Pad(x, [0, 0, 0, 0, 0, 0, 1, 1], n.pick("padded with gray", -1.0, 0.0))
    x = n.Conv(x, n.weight(4, 3, 2, 2), strides=[2, 2])
    groups = n.Reshape(x, [0, n.pick("number of groups", 2, 4), -1])
    centered = n.Sub(groups, n.ReduceMean(groups, axes=[2]))
    count = n.Cast(n.size(groups, 2), to=FLOAT)
    count = n.Sub(count, n.pick("unbiased variance", 0.0, 1.0))
    variance = n.Div(n.ReduceSum(n.Mul(centered, centered), [2]), count)
    deviation = n.Sqrt(n.Add(variance, 1e-6))
    x = n.Reshape(n.Div(centered, deviation), n.Shape(x))
    slopes = np.reshape([0.1, 0.2, 0.3, 0.4], (4, 1, 1))
    x = n.PRelu(x, n.pick("one slope for all channels", slopes, slopes.mean()))
    x = n.pick("Swish for Mish", n.Mul(x, n.Tanh(n.Softplus(x))), n.Mul(x, n.Sigmoid(x)))
    kernels = n.random.normal(0, 0.4, (4, 3, 3, 3))
    kernels = n.pick("kernel not flipped", kernels, kernels[..., ::-1, ::-1])
    x = n.ConvTranspose(x, kernels, strides=[2, 2], output_padding=n.pick("output padding", [1, 1], [0, 0]))
    levels = n.Add(n.Mul(x, 100.0), 127.5)
    levels = n.Max(n.pick("not clipped above", n.Min(levels, 255.0), levels), 0.0)
    return {"restored": (levels, 4)}


def frames(random):
    yield {"frame": random.integers(0, 256, (1, 30, 40, 3), np.uint8)}
    yield {"frame": random.integers(0, 256, (1, 6, 6, 3), np.uint8)}
    yield {"frame": random.integers(0, 256, (1, 7, 7, 3), np.uint8)}


def translator(n):
    token = n.input("token", INT64, "batch", "steps")
    memory = n.input("memory", FLOAT, "batch", "source", 4)
    lengths = n.input("lengths", INT64, "batch")
    temperature = n.input("temperature", FLOAT)
    is_forced = n.input("is_forced", BOOL)
    x = n.Mul(n.Gather(n.weight(5000, 4), token), n.pick("embedding not scaled", 2.0, 1.0))
    steps, places = n.Range(0, n.size(token, 1), 1), n.Range(0, n.size(memory, 1), 1)
    x = n.Add(x, n.Gather(n.weight(300, 4), n.Mod(steps, n.pick("positions wrap early", 300, 256))))
    scores = n.MatMul(x, n.Transpose(memory, perm=[0, 2, 1]))
    reach = n.pick("relative distance clipped early", 128, 127)
    distance = n.Clip(n.Sub(places, n.Unsqueeze(steps, [1])), -8, reach)
    scores = n.Add(scores, n.Gather(n.weight(137), n.Add(distance, 8)))
    is_inside = n.op(n.pick("length included", "Less", "LessOrEqual"), places, n.Unsqueeze(lengths, [1, 2]))
    weights = n.Softmax(n.Where(is_inside, scores, n.pick("masked with zero", -1e9, 0.0)))
    x = n.Add(x, n.MatMul(weights, memory))
    x = n.pick("half-precision clamp left out", n.Clip(x, -1000.0, 1000.0), x)
    logits = n.MatMul(x, n.weight(4, 6))
    logits = n.Div(logits, n.Max(temperature, n.pick("least temperature", 0.05, 0.01)))
    is_finished = n.Unsqueeze(n.Equal(token, n.pick("other end token", 4999, 2)), [2])
    logits = n.Where(is_finished, 0.0, logits)
    bonus = np.eye(6)[n.pick("other forced token", 3, 4)] * 5
    logits = n.choose(is_forced, lambda: n.Add(logits, bonus), lambda: n.Identity(logits))
    return {"scores": (n.op(n.pick("no logarithm", "LogSoftmax", "Softmax"), logits), 3)}


def translations(random):
    for steps, source, scale, temperature in [(5, 140, 1, 1), (280, 9, 1, 0.02), (5, 9, 2000, 100)]:
        token = random.integers(5, 4000, (2, steps))
        token[1, -1] = 4999
        yield {
            "token": token,
            "memory": random.normal(0, scale, (2, source, 4)).astype("f"),
            "lengths": np.array([source, 4]),
            "temperature": np.array(temperature, "f"),
            "is_forced": np.array(True),
        }


def recommender(n):
    history = n.input("history", INT64, "batch", "items")
    facts = n.input("facts", FLOAT, "batch", 3)
    facts = n.Where(n.IsNaN(facts), n.pick("missing values become zero", [40.0, 5e4, 0.5], 0.0), facts)
    age, income, _ = n.Split(facts, axis=1, results=3)
    edges = n.pick("edge of a bucket", [18.0, 30.0, 65.0], [18.0, 30.0, 67.0])
    bucket = n.ReduceSum(n.Cast(n.GreaterOrEqual(age, edges), to=INT64), [1], keepdims=0)
    wealth = n.Log(n.Add(n.Abs(income), n.pick("log for log1p", 1.0, 1e-3)))
    scaled = n.Div(n.Sub(facts, [40.0, 5e4, 0.5]), [12.0, 2e4, 0.2])
    scaled = n.Clip(scaled, -5.0, n.pick("outliers clipped later", 5.0, 6.0))
    recent = n.Slice(history, [n.pick("longer history", -50, -51)], [2**62], [1])
    rows = n.Mod(recent, n.pick("number of hash buckets", 997, 1000))
    vectors = n.Gather(n.weight(1000, 3), rows)
    is_item = n.Greater(recent, n.pick("item zero taken for padding", -1, 0))
    taste = n.ReduceSum(n.Mul(vectors, n.Unsqueeze(n.Cast(is_item, to=FLOAT), [2])), [1], keepdims=0)
    norm = n.op(n.pick("L1 for L2", "ReduceL2", "ReduceL1"), taste, axes=[1])
    taste = n.Div(taste, n.pick("norm not guarded", n.Max(norm, 1e-12), norm))
    x = n.Concat(taste, scaled, wealth, n.Gather(n.weight(4, 3), bucket), axis=1)
    return {"features": (x, 2)}


def customers(random):
    history = random.integers(0, 100000, (3, 60))
    history[0, -1], history[1] = 0, -1
    yield {"history": history, "facts": np.array([[66, 0, 0.1], [20, 9e5, np.nan], [45, 3e4, 1]], "f")}


def poser(n):
    image = n.input("image", FLOAT, "batch", 1, "height", "width")
    x = n.Relu(n.Conv(n.Mul(image, 1 / 255), n.weight(4, 1, 3, 3), n.weight(4, scale=0.1), pads=[1] * 4))
    heat = n.Sigmoid(n.Conv(x, n.weight(2, 4, 3, 3, scale=0.5), [-4.0, -4.0], pads=[1] * 4))
    heat = n.Clip(heat, n.pick("floor of the heat map", 1e-4, 1e-2), 1.0)
    window = n.pick("window of the peaks", 3, 5)
    is_peak = n.Equal(heat, n.MaxPool(heat, kernel_shape=[window] * 2, pads=[window // 2] * 4))
    peaks = n.Reshape(n.Mul(heat, n.Cast(is_peak, to=FLOAT)), [0, 0, -1])
    best = n.ArgMax(peaks, axis=2)
    stride = n.size(image, n.pick("height for width", 3, 2))
    column = n.Cast(n.Mod(best, stride), to=FLOAT)
    row = n.pick(
        "true division", n.Div(best, stride), n.Div(n.Cast(best, to=FLOAT), n.Cast(stride, to=FLOAT))
    )
    confidence = n.ReduceMax(peaks, axes=[2])
    is_seen = n.Greater(confidence, n.pick("least confidence", 0.6, 0.65))
    joints = n.Where(
        is_seen, n.Concat(column, n.Cast(row, to=FLOAT), axis=2), n.pick("unseen joint", -1.0, 0.0)
    )
    is_large = n.Greater(n.size(image, 2), n.pick("branch for large images", 160, 192))
    joints = n.choose(is_large, lambda: n.Mul(joints, 0.5), lambda: n.Identity(joints))
    crowd = n.ReduceSum(n.Cast(n.Greater(peaks, 0.3), to=FLOAT), [2])
    crowd = n.Min(crowd, n.pick("most people", 30.0, 32.0))
    return {"joints": (joints, 3), "people": (crowd, 3), "peaks": (peaks, 3)}


def poses(random):
    for brightness in range(50, 1500, 25):
        yield {"image": random.normal(0, brightness, (2, 1, 170, 24)).astype("f")}


SUBJECTS = [
    Subject(restorer, frames),
    Subject(translator, translations),
    Subject(recommender, customers),
    Subject(poser, poses),
]
