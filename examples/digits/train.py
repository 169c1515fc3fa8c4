"""Trains the example checkpoint with MXNet, and records MXNet's outputs for some held-out images.

Needs mxnet==1.9.1, numpy<1.24 and scikit-learn. Writes its files beside itself.
"""

import os
from pathlib import Path

import mxnet as mx
import numpy as np
from sklearn.datasets import load_digits

EPOCHS = 20
BATCH = 50
TRAINING_IMAGES = 1500  # the other 297 are held out
RECORDED_IMAGES = 36
FULL_INK = 16  # the largest pixel value in the data set


def block(x: mx.sym.Symbol, name: str, filters: int) -> mx.sym.Symbol:
    x = mx.sym.Convolution(x, kernel=(3, 3), pad=(1, 1), num_filter=filters, name=f"{name}_conv")
    x = mx.sym.BatchNorm(x, fix_gamma=False, name=f"{name}_norm")
    x = mx.sym.Activation(x, act_type="relu", name=f"{name}_relu")
    return mx.sym.Pooling(x, kernel=(2, 2), stride=(2, 2), pool_type="max", name=f"{name}_pool")


def network() -> mx.sym.Symbol:
    x = block(mx.sym.Variable("data"), "block1", filters=16)
    x = block(x, "block2", filters=32)
    x = mx.sym.FullyConnected(x, num_hidden=10, name="scores")
    return mx.sym.SoftmaxOutput(x, name="softmax")


def main() -> None:
    os.chdir(Path(__file__).parent)
    np.random.seed(0)
    mx.random.seed(0)
    digits = load_digits()
    images = (digits.images[:, np.newaxis] / FULL_INK).astype(np.float32)
    training_images, held_images = np.split(images, [TRAINING_IMAGES])
    training_labels, held_labels = np.split(digits.target, [TRAINING_IMAGES])

    model = mx.mod.Module(network())
    model.fit(
        mx.io.NDArrayIter(training_images, training_labels, BATCH, shuffle=True),
        num_epoch=EPOCHS,
        initializer=mx.init.Xavier(),
        optimizer_params={"learning_rate": 0.05, "momentum": 0.9, "wd": 1e-3},
    )
    model.save_checkpoint("digits", EPOCHS)

    outputs = model.predict(mx.io.NDArrayIter(held_images, batch_size=BATCH)).asnumpy()
    print(f"held-out accuracy: {np.sum(outputs.argmax(axis=1) == held_labels)} of {len(held_labels)}")
    np.savez_compressed("inputs.npz", data=held_images[:RECORDED_IMAGES])
    np.savez_compressed("mxnet-outputs.npz", softmax_output=outputs[:RECORDED_IMAGES])


if __name__ == "__main__":
    main()
