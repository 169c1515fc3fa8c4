"""The real ONNX models in ../shared, with seeded feeds from the recipes in their SOURCES.tsv."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx

from judges.paths import SHARED

CORPUS = SHARED / "corpus" / "onnx"


@dataclass(frozen=True)
class CorpusModel:
    path: Path
    recipes: dict[str, str]  # by input: DIMS for floats in [0, 1), DIMS@int:LOW:HIGH, or @const:VALUE

    @property
    def name(self) -> str:
        return self.path.stem

    def feeds(self, seed: int = 0) -> dict[str, npt.NDArray[Any]]:
        rng = np.random.default_rng(seed)
        graph = onnx.load(self.path, load_external_data=False).graph
        types = {info.name: info.type.tensor_type.elem_type for info in graph.input}
        return {
            name: _follow(recipe, rng).astype(onnx.helper.tensor_dtype_to_np_dtype(types[name]))
            for name, recipe in self.recipes.items()
        }


def corpus_models() -> list[CorpusModel]:
    """None where the corpus is absent."""
    if not CORPUS.is_dir():
        return []
    with (CORPUS / "SOURCES.tsv").open() as sources:
        return [
            CorpusModel(CORPUS / row["file"], dict(recipe.split("=") for recipe in row["inputs"].split()))
            for row in csv.DictReader(sources, delimiter="\t")
        ]


def _follow(recipe: str, rng: np.random.Generator) -> npt.NDArray[Any]:
    dims, _, values = recipe.partition("@")
    shape = [int(size) for size in dims.split(",") if size]
    match values.split(":"):
        case ["const", value]:
            return np.full(shape, float(value))
        case ["int", low, high]:
            return np.asarray(rng.integers(int(low), int(high), shape))
        case [""]:
            return np.asarray(rng.random(shape))
    raise ValueError(f"unknown recipe '{recipe}'")
