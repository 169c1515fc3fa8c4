"""Writes the models that speed.py times into a folder, each as NAME.onnx with its inputs in NAME.npz.

A folder NAME holds further inputs, or the MXNet graph that the model came from.
"""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import judges.no_telemetry  # noqa: F401

import huggingface_hub
import numpy as np
import numpy.typing as npt
import onnx

from bench import networks
from bench.processes import RELEASE_PROGRAM
from judges.models.corpus import corpus_models
from judges.mxnet.corpus import Recording, corpus_graphs

Feeds = dict[str, npt.NDArray[Any]]


def random_feeds(model: onnx.ModelProto) -> Feeds:
    random = np.random.default_rng(1)
    shapes = {
        info.name: [dim.dim_value for dim in info.type.tensor_type.shape.dim] for info in model.graph.input
    }
    return {name: random.standard_normal(shape, dtype=np.float32) for name, shape in shapes.items()}


def tokens(batch: int, length: int) -> Feeds:
    ids = np.random.default_rng(1).integers(1000, 30000, (batch, length))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids)}


def built_models() -> Iterator[tuple[str, onnx.ModelProto, Feeds]]:
    for build in (networks.resnet50, networks.arcface, networks.unet, networks.mobilenet_v2, networks.lstm):
        model = build()
        yield f"main-{build.__name__}", model, random_feeds(model)
    yield "main-minilm", networks.minilm(), tokens(1, 128)
    for build in (networks.resnet50, networks.mobilenet_v2, networks.lstm):
        model = build(8)
        yield f"batch8-{build.__name__}", model, random_feeds(model)
    yield "batch8-minilm", networks.minilm(), tokens(8, 128)
    yield "tiny-mlp", networks.mlp(), random_feeds(networks.mlp())


def save_feeds(path: Path, feeds: dict[str, Any]) -> None:
    np.savez(path.with_suffix(".npz"), **feeds)


def write_hub_models(folder: Path) -> None:
    def save_tokens(path: Path, length: int) -> None:
        feeds = tokens(1, length)
        save_feeds(path, feeds | {"token_type_ids": np.zeros_like(feeds["input_ids"])})

    model = huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    for name in ("hub-minilm", "lengths-minilm"):
        shutil.copyfile(model, folder / f"{name}.onnx")
    save_tokens(folder / "hub-minilm", 128)
    first, *more = np.random.default_rng(1).permutation(range(4, 52))
    save_tokens(folder / "lengths-minilm", first)
    (folder / "lengths-minilm").mkdir(exist_ok=True)
    for place, length in enumerate(more):
        save_tokens(folder / "lengths-minilm" / f"more-{place:02}", length)


def write_built_models(folder: Path) -> None:
    for name, model, feeds in built_models():
        onnx.save(model, folder / f"{name}.onnx")
        save_feeds(folder / f"{name}.onnx", feeds)


def write_corpora(folder: Path, program: Path) -> None:
    for real in corpus_models():
        path = folder / f"onnx-{real.name}.onnx"
        onnx.save(onnx.load(real.path), path)
        save_feeds(path, real.feeds())
    for graph in corpus_graphs():
        if graph.trained is None:
            continue
        path, feeds = folder / f"mxnet-{graph.name}.onnx", graph.inputs()
        options = [f"--shape={name}={','.join(map(str, array.shape))}" for name, array in feeds.items()]
        call = [program, "convert", graph.symbol, "--params", graph.trained, "-o", path, "--no-verify"]
        call += options
        if subprocess.run(list(map(str, call)), capture_output=True, check=False).returncode != 0:
            print(f"{graph.name} does not convert, and is left out", file=sys.stderr)
            continue
        Recording(graph, path.with_suffix("")).prepare()
        inputs = onnx.load(path).graph.input
        types = {
            info.name: onnx.helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
            for info in inputs
        }
        save_feeds(path, {name: feeds[name].astype(dtype) for name, dtype in types.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--nnferry", type=Path, default=RELEASE_PROGRAM)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    write_built_models(arguments.folder)
    write_hub_models(arguments.folder)
    write_corpora(arguments.folder, arguments.nnferry.resolve())


if __name__ == "__main__":
    main()
