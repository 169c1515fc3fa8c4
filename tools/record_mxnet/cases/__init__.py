"""Small graphs that sweep the attributes of each MXNet translation. operators.py records their answers.

Each module has a list FAMILIES of functions that yield cases.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import mxnet as mx
import numpy as np
from numpy.typing import NDArray

from judges import paths

DATA = paths.DATA / "mxnet"
# Each graph runs once with each of these values for its free sizes.
SIZES = [{"n": 2, "h": 6, "w": 7}, {"n": 3, "h": 9, "w": 8}]

S = mx.sym
C = S.contrib
x, y = S.var("data"), S.var("other")

Random = np.random.RandomState
Shape = tuple[int, ...]
Draw = Callable[[Random, Shape], NDArray[Any]]


def between(low: float, high: float, dtype: str = "float32") -> Draw:
    return lambda random, shape: random.uniform(low, high, shape).astype(dtype)


def among(values: Any, dtype: str = "float32") -> Draw:
    """Each value in turn, shuffled."""
    return lambda random, shape: (
        random.permutation(np.resize(values, np.prod(shape))).reshape(shape).astype(dtype)
    )


@dataclass
class Case:
    name: str
    heads: list[Any]  # symbols; variants of one operator share a graph
    shapes: str = "data=n,2,h,w"
    dtype: str = "float32"
    labels: str = ""  # shapes that only MXNet needs
    numpy_shapes: bool = False  # rank 0 exists
    values: dict[str, Draw] = field(default_factory=dict)  # inputs that need another range or type
