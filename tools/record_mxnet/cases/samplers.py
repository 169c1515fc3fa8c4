"""Samplers, by distribution: each output says whether the share of samples below a point is MXNet's."""

from collections.abc import Iterator
from typing import Any

import mxnet as mx
import numpy as np

from tools.record_mxnet.cases import Case, S, x

COUNT = 1500
MARGIN = 0.075  # over five standard errors of a share of that many samples


def agrees(samples: Any) -> list[Any]:
    """For three points, 1 if the samples fall below it as often as in a run of MXNet."""
    mx.random.seed(1)
    feeds = {name: mx.nd.ones((2, 3)) for name in samples.list_arguments()}
    drawn = np.stack([samples.eval(**feeds)[0].asnumpy() for _ in range(40)])
    values = S.Cast(samples, dtype="float32")
    points = np.quantile(drawn, [0.1, 0.5, 0.85]) + 1e-3
    errors = [S.abs(S.mean(values < float(point)) - float(np.mean(drawn < point))) for point in points]
    return [S.concat(*errors, dim=0) < MARGIN]


PARAMETERS: dict[str, dict[str, float]] = {
    "uniform": {"low": -1, "high": 3},
    "normal": {"loc": 2, "scale": 3},
    "exponential": {"lam": 4},
    "gamma": {"alpha": 0.6, "beta": 2},
    "poisson": {"lam": 3},
    "negative_binomial": {"k": 5, "p": 0.25},
    "generalized_negative_binomial": {"mu": 40, "alpha": 0.1},
}


def samplers() -> Iterator[Case]:
    one = S.mean(x * 0, axis=0) + 1
    ones = S._internal._sample_uniform(one, one, shape=COUNT // 3)
    for name, parameters in PARAMETERS.items():
        heads = agrees(getattr(S._internal, f"_random_{name}")(shape=(COUNT,), **parameters))
        heads += agrees(getattr(S.random, f"{name}_like")(data=ones, **parameters))
        sample = getattr(S._internal, f"_sample_{name}")
        heads += agrees(sample(*(one * value for value in parameters.values()), shape=COUNT // 3))
        yield Case(f"sampler-{name}", heads, "data=n,3")

    chances = S.concat(one * 0.05, one * (0.85 / 3), dim=0)
    classes, log_chances = S._internal._sample_multinomial(chances, shape=COUNT, get_prob=True)
    heads = agrees(classes) + agrees(log_chances) + agrees(S.random.randint(-3, 4, shape=(COUNT,)))
    heads += [S._internal._sample_multinomial(S.softmax(x), shape=shape) * 0 for shape in [(), (2, 2)]]
    heads += [S._internal._sample_normal(x, x * x, dtype="float64") * 0]
    heads += [S._internal._sample_poisson(x * x, shape=(2, 1)) * 0]
    heads += agrees(S.Dropout(ones, p=0.3, mode="always"))
    shared = S.Dropout(ones, p=0.3, mode="always", axes=(0,))
    heads += [S.max(S.max(shared, axis=0) - S.min(shared, axis=0)), S.max(shared)]
    yield Case("sampler-discrete", heads, "data=n,3")


FAMILIES = [samplers]
