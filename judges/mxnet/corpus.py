"""The real MXNet graphs in ../shared, with valid inputs, and what MXNet 1.9.1 computes for them."""

import csv
import functools
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from judges.mxnet.interpreter import run_in_mxnet
from judges.paths import SHARED

CORPUS = SHARED / "corpus" / "mxnet"

Arrays = dict[str, npt.NDArray[Any]]
Json = dict[str, Any]

# The operators of forks and of Python code, by graph.
OUTSIDE_CODE = {
    "bmxnet-binary-mnist": ["QActivation", "QConvolution", "QFullyConnected"],
    "deep3d": ["DepthDot"],
    "faster-rcnn-face": ["Custom"],
    "mobilenet-fork-op": ["ChannelwiseConvolution"],
    "sockeye-transformer": ["Custom"],
    "vgg16-custom-quant": ["Custom"],
}
# Where a shape in SOURCES.tsv does not fit its graph.
CORRECTED_SHAPES = {
    "crnn-warpctc": "label=1,24",
    "ocr-gru-warpctc": "label=1,60",
}
# Smaller for the costliest graphs, and larger where the output would be a single number.
CHOSEN_SHAPES = {
    "deepfm-numpy": "data=16,34",
    "fcn8s": "data=1,3,96,128",
    "gluoncv-mask-rcnn-r18": "data=1,3,192,256",
    "i3d-resnet50": "data=1,3,32,64,64",
    "int8-neumf-embedding": "user=64 item=64",
    "neumf": "user=64 item=64",
    "int8-fcn-resnet101": "data=1,3,96,96",
    "retinaface-r50": "data=1,3,192,256",
    "ssh-face": "data=1,3,192,256",
}
# MXNet's fast kernels give these other scores than its portable ones.
WRONG_WITH_MKLDNN = {"lffd-face-v1", "lffd-face-v2", "lffd-head"}
# Inputs that hold whole numbers, from the first up to the second.
WHOLE_NUMBERS = {
    "gluonnlp-bert-qa": {"data0": (0, 30000), "data2": (200, 300)},
    "ocr-ctcloss": {"label": (1, 10)},
    "sagemaker-deepar": {"trainTarget": (1, 20), "observedValuesTrain": (1, 2), "isPaddedTrain": (0, 1)},
}


@dataclass(frozen=True)
class Graph:
    name: str
    symbol: Path
    trained: Path | None
    shapes: dict[str, tuple[int, ...]]
    table_rows: int  # of its smallest embedding, if its inputs are indices

    @functools.cached_property
    def operators(self) -> set[str]:
        return {node["op"] for node in self.load()["nodes"]}

    @property
    def kind(self) -> str:
        """The kind of model, which decides how outputs are compared with MXNet's."""
        marks = {"int8": "quantize", "sampler": "_sample_", "detector": "box_nms|MultiBoxDetection"}
        found = (kind for kind, mark in marks.items() if re.search(mark, " ".join(self.operators)))
        return next(found, "float")

    def load(self) -> Json:
        return dict(json.loads(self.symbol.read_text()))

    def inputs(self) -> Arrays:
        random = np.random.default_rng(2)
        return {name: self._draw(name, shape, random).astype("f") for name, shape in self.shapes.items()}

    def _draw(self, name: str, shape: tuple[int, ...], random: np.random.Generator) -> npt.NDArray[Any]:
        if name in WHOLE_NUMBERS.get(self.name, {}):
            return random.integers(*WHOLE_NUMBERS[self.name][name], shape)
        if self.table_rows and not re.search("_init_|timeFeatures", name):
            return random.integers(0, self.table_rows, shape)
        if name == "label" and len(shape) == 3:  # rows of class and corners
            corner = random.uniform(0, 0.5, (*shape[:2], 2))
            size = random.uniform(0.1, 0.5, corner.shape)
            return np.concatenate([np.zeros((*shape[:2], 1)), corner, corner + size], axis=2)
        if re.search(r'"_image_|"scalar": "(127\.5|255)', self.symbol.read_text()):  # it scales pixels itself
            return random.integers(0, 256, shape)
        return random.uniform(-2, 2, shape)


def corpus_graphs(pattern: str = "") -> list[Graph]:
    """None where the corpus is absent."""
    if not CORPUS.is_dir():
        return []
    with (CORPUS / "SOURCES.tsv").open() as sources:
        rows = [row for row in csv.DictReader(sources, delimiter="\t") if row["folder"] != "format-samples"]
    return [_graph(row) for row in rows if re.search(pattern, row["folder"])]


def parse_shapes(text: str) -> dict[str, tuple[int, ...]]:
    """From "left=2,3 right=2,3"; the last mention of a name counts."""
    return {name: tuple(map(int, sizes.split(","))) for name, sizes in re.findall(r"(\S+)=(\S+)", text)}


def _graph(row: dict[str, str]) -> Graph:
    name = row["folder"]
    shapes = parse_shapes(f"{row['inputs']} {CORRECTED_SHAPES.get(name, '')} {CHOSEN_SHAPES.get(name, '')}")
    trained = next((CORPUS / name).glob("*.params")) if row["has_params"] == "yes" else None
    table = re.search(r"smallest table has (\d+) rows", row["note"])
    return Graph(name, CORPUS / name / row["file"], trained, shapes, int(table[1]) if table else 0)


def runnable(symbol: Json) -> Json:
    """Rewrites the operators that MXNet 1.9 lacks, or whose meaning has changed since the graph was saved."""
    for node in symbol["nodes"]:
        old = node.get("param", {})
        if node["op"].startswith("MultiBox"):
            node["op"] = "_contrib_" + node["op"]
        if node["op"] == "WarpCTC":  # a plug-in, which infers with a softmax
            node.update(op="softmax", inputs=node["inputs"][:1], attr={}, attrs={})
        if node["op"] == "Pooling" and old and "global_pool" not in old:
            old["pooling_convention"] = "full"
        if node["op"] == "BatchNorm" and old and "use_global_stats" not in old:
            old["fix_gamma"] = "False"
        if old.get("scalar_on_left") == "False":
            del old["scalar_on_left"]
    return symbol


@dataclass(frozen=True)
class Recording:
    """The folder in which judges/in_mxnet/record_corpus.py works on a graph."""

    graph: Graph
    folder: Path

    @property
    def params(self) -> Path:
        return self.graph.trained or self.folder / "seeded.params"

    @property
    def symbol(self) -> Path:
        """The graph to judge."""
        return self.folder / "cut.json" if self.is_cut else self.graph.symbol

    @property
    def is_cut(self) -> bool:
        """Rounding to int8 reorders boxes of similar score, so those are compared before suppression."""
        return self.graph.kind == "int8" and "_contrib_box_nms" in self.graph.operators

    def prepare(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        symbol = self.graph.load()
        if self.is_cut:
            symbol["heads"] = [n["inputs"][0] for n in symbol["nodes"] if n["op"] == "_contrib_box_nms"]
            self.symbol.write_text(json.dumps(symbol))
        job = {
            "symbol": str(self.symbol),
            "params": str(self.params),
            "trained": self.graph.trained is not None,
            "mkldnn": self.graph.name not in WRONG_WITH_MKLDNN,
            "kind": self.graph.kind,
            "numpy_shapes": any(op.startswith("_np") for op in self.graph.operators),
        }
        (self.folder / "job.json").write_text(json.dumps(job))
        (self.folder / "runnable.json").write_text(json.dumps(runnable(symbol)))
        inputs: dict[str, Any] = self.graph.inputs()
        np.savez(self.folder / "inputs.npz", **inputs)

    def outputs(self) -> list[npt.NDArray[Any]]:
        """MXNet's outputs, with its runs stacked along the first axis."""
        with np.load(self.folder / "outputs.npz") as arrays:
            return list(arrays.values())

    def failure(self, action: str) -> str:
        lines = (self.folder / f"{action}.log").read_text().strip().splitlines()
        return lines[-1] if lines else "MXNet crashed"


def ask_mxnet(python: str | Path, action: str, recordings: list[Recording]) -> None:
    """Has judges/in_mxnet/record_corpus.py do `action` in the folders where it has not been tried."""
    pending = [each for each in recordings if not (each.folder / f"{action}.log").exists()]
    for recording in pending:
        recording.prepare()
    if pending:
        run_in_mxnet("record_corpus", action, *(each.folder.resolve() for each in pending), python=python)
