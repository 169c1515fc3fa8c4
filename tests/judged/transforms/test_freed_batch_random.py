"""Random chains that reshape a batch of one. Each is refused, or gives ONNX Runtime's separate runs."""

import numpy as np
import onnx
import pytest

from judges.program import nnferry
from judges.runtime import onnxruntime_runner

SHAPE = (1, 2, 3, 2)


class Chain:
    """Nodes as text, and for each value an array of its shape."""

    def __init__(self, rng):
        self.rng, self.lines, self.values = rng, [], {"x": np.zeros(SHAPE)}

    def node(self, op, *inputs):
        self.lines.append(f"t{len(self.lines)} = {op}({', '.join(inputs)})")
        return f"t{len(self.lines) - 1}"

    def ints(self, *numbers):
        return self.node(f"Constant<value_ints=[{','.join(map(str, numbers))}]>")

    def floats(self, shape):
        numbers = ",".join(f"{number:.2f}" for number in self.rng.random(shape).ravel())
        return self.node(f"Constant<value=float[{','.join(map(str, shape))}] {{{numbers}}}>")

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def reshape(self, name, like):
        target, left = [], like.size
        while left > 1 and len(target) < 3:
            target.append(self.pick([size for size in range(1, left + 1) if left % size == 0]))
            left //= target[-1]
        target.insert(self.rng.integers(len(target) + 1), left)
        stated = list(target)
        if self.rng.random() < 0.5:
            stated[self.rng.integers(len(stated))] = -1
        return self.node("Reshape", name, self.ints(*stated)), like.reshape(target)

    def step(self):
        name = list(self.values)[-1]
        x, other = self.values[name], self.pick(list(self.values))
        y, axis = self.values[other], int(self.rng.integers(-x.ndim, x.ndim))
        order, keep = self.rng.permutation(x.ndim).tolist(), int(self.rng.integers(2))
        index = int(self.rng.integers(x.shape[axis]))
        own_shape = tuple(self.pick([size, 1]) for size in x.shape[axis:])
        # NumPy goes first, and raises where the shapes do not fit.
        steps = [
            lambda: self.reshape(name, x)[::-1],
            lambda: (x.reshape(y.shape), self.node("Reshape", name, self.node("Shape", other))),
            lambda: (x + y, self.node("Expand", name, self.node("Shape", other))),
            lambda: (x.transpose(order), self.node(f"Transpose<perm={order}>", name)),
            lambda: (x.squeeze(axis), self.node("Squeeze", name, self.ints(axis))),
            lambda: (x.squeeze(), self.node("Squeeze", name)),
            lambda: (np.expand_dims(x, axis), self.node("Unsqueeze", name, self.ints(axis))),
            lambda: (
                x.sum(axis, keepdims=keep),
                self.node(f"ReduceSum<keepdims={keep}>", name, self.ints(axis)),
            ),
            lambda: (x, self.node("CumSum", name, self.node(f"Constant<value_int={axis}>"))),
            lambda: (x, self.node(f"Softmax<axis={axis}>", name)),
            lambda: (x.take([index], axis), self.node(f"Gather<axis={axis}>", name, self.ints(index))),
            lambda: (
                x.take([index], axis),
                self.node("Slice", name, *map(self.ints, [index, index + 1, axis])),
            ),
            lambda: (x * y, self.node("Mul", name, other)),
            lambda: (x @ y, self.node("MatMul", name, other)),
            lambda: (x, self.node("Add", name, self.floats(own_shape))),
            lambda: (x, self.node("MatMul", name, self.floats((x.shape[-1], x.shape[-1])))),
            lambda: (np.concatenate([x, y], axis), self.node(f"Concat<axis={axis}>", name, other)),
            lambda: (
                np.concatenate([x, x], axis),
                self.node(f"Concat<axis={axis}>", self.floats(x.shape), name),
            ),
        ]
        try:
            result, made = self.pick(steps)()
        except ValueError:
            return
        if result.ndim > 0 and result.size <= 200:
            self.values[made] = result

    def model(self, steps):
        while len(self.values) <= steps:
            self.step()
        last = list(self.values)[-1]
        sizes = ",".join("?" * self.values[last].ndim)
        graph = (
            f"g (float[1,2,3,2] x) => (float[{sizes}] y) {{ {' '.join(self.lines)} y = Identity({last}) }}"
        )
        return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}')


def holds_runs(joined, runs):
    """Whether the result is [outer, runs, inner] for any split of a run's elements."""
    size = runs[0].size
    stacked = (np.stack([run.reshape(n, -1) for run in runs], 1) for n in range(1, size + 1) if size % n == 0)
    return joined.size == size * len(runs) and any(
        np.allclose(joined.ravel(), rows.ravel(), rtol=1e-4, atol=1e-6) for rows in stacked
    )


def is_freed(seed, folder):
    rng = np.random.default_rng(seed)
    model = Chain(rng).model(steps=rng.integers(2, 7))
    onnx.save(model, folder / "fixed.onnx")
    options = ["-o", folder / "freed.onnx", "--shape", "batch,2,3,2", "--no-verify"]
    status = nnferry("convert", folder / "fixed.onnx", *options, status=None).returncode
    assert status in (0, 3), seed
    if status == 0:
        batch, run = rng.standard_normal((5, *SHAPE), np.float32), onnxruntime_runner(model)
        joined = onnxruntime_runner(folder / "freed.onnx")({"x": np.concatenate(batch)})["y"]
        assert holds_runs(joined, [run({"x": sample})["y"] for sample in batch]), seed
    return status == 0


@pytest.mark.parametrize("first_seed", [0, 100])
def test_a_chain_is_refused_or_right(first_seed, tmp_path):
    assert sum(is_freed(seed, tmp_path) for seed in range(first_seed, first_seed + 100)) >= 30
