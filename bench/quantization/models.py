"""Writes the float models that fidelity.py quantizes, with real samples for them.

NAME.onnx has its samples in the folders NAME/given and NAME/judged, and the one to time it on in
NAME.npz. NAME-nncf.onnx is NNCF's default result. What the folder already has is kept.
"""

import argparse
import csv
import io
import subprocess
import wave
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import judges.no_telemetry  # noqa: F401

import numpy as np
import numpy.typing as npt
import transformers
from PIL import Image
from timm.data import create_transform

from bench.precision.models import (
    CLASSIFIERS,
    IMAGE_SIDE,
    Feeds,
    download_minilm,
    export,
    pretrained_classifier,
    pretrained_vit,
    pretrained_whisper_encoder,
    quantize_with_nncf,
    token_feeds,
)

GIVEN_SAMPLES = 100
JUDGED_SAMPLES = 900
JUDGED_SAMPLES_OF_SLOW_MODELS = 100
DETECTOR_SIDE = 384
SAMPLE_RATE = 16_000


def shuffled(items: Iterable[Any]) -> list[Any]:
    ordered = sorted(set(items))
    return [ordered[index] for index in np.random.default_rng(1).permutation(len(ordered))]


def picture_samples(paths: list[Path], side: int, **options: Any) -> Iterator[Feeds]:
    transform = create_transform(side, **options)
    for path in paths:
        yield {"x": transform(Image.open(path).convert("RGB"))[None].numpy()}


def token_samples(sentences: list[str]) -> Iterator[Feeds]:
    tokenizer = transformers.AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    for sentence in sentences:
        yield dict(tokenizer(sentence, return_tensors="np"))


def spoken(sentence: str) -> npt.NDArray[np.float64]:
    sound = subprocess.run(
        ["espeak-ng", "--stdout"], input=sentence.encode(), capture_output=True, check=True
    )
    with wave.open(io.BytesIO(sound.stdout)) as file:
        values, rate = (
            np.frombuffer(file.readframes(file.getnframes()), np.int16) / 2**15,
            file.getframerate(),
        )
    return np.interp(np.arange(0, len(values), rate / SAMPLE_RATE), np.arange(len(values)), values)


def speech_samples(sentences: list[str]) -> Iterator[Feeds]:
    features = transformers.WhisperFeatureExtractor()
    for sentence in sentences:
        yield {"x": features(spoken(sentence), sampling_rate=SAMPLE_RATE, return_tensors="np").input_features}


def pretrained_detector() -> Any:
    import torch

    class Detector(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.detr = transformers.AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50")

        def forward(self, pixels: Any) -> Any:
            found = self.detr(pixels)
            return found.logits, found.pred_boxes

    return Detector()


def write_samples(samples: Iterator[Feeds], folder: Path) -> None:
    for index, feeds in enumerate(samples):
        part = folder / ("given" if index < GIVEN_SAMPLES else "judged")
        part.mkdir(parents=True, exist_ok=True)
        np.savez(part / f"{index}.npz", allow_pickle=False, **feeds)


def recipes(pictures: list[Path], sentences: list[str]) -> Iterator[tuple[str, Any, Iterator[Feeds]]]:
    """Each name, what builds that PyTorch model or else None, and its samples."""
    many, few = GIVEN_SAMPLES + JUDGED_SAMPLES, GIVEN_SAMPLES + JUDGED_SAMPLES_OF_SLOW_MODELS
    for name, weights in CLASSIFIERS.items():
        build: Callable[[], Any] = partial(pretrained_classifier, weights)
        yield name, build, picture_samples(pictures[:many], IMAGE_SIDE, interpolation="bicubic")
    yield "minilm", None, token_samples(sentences[:many])
    yield "vit", pretrained_vit, picture_samples(pictures[:many], IMAGE_SIDE, mean=[0.5] * 3, std=[0.5] * 3)
    yield "detr", pretrained_detector, picture_samples(pictures[:few], DETECTOR_SIDE)
    yield "whisper", pretrained_whisper_encoder, speech_samples(sentences[:few])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pictures", type=Path, required=True, help="a folder of 1000 photographs")
    parser.add_argument("--sentences", type=Path, required=True, help="a CSV file whose rows start with one")
    arguments = parser.parse_args()
    pictures = shuffled(
        path for path in arguments.pictures.iterdir() if path.suffix.lower() in (".jpg", ".jpeg")
    )
    with arguments.sentences.open(newline="", encoding="utf-8") as table:
        sentences = shuffled(row[0] for row in csv.reader(table))
    for name, build, samples in recipes(pictures, sentences):
        path = arguments.folder / f"{name}.onnx"
        if not path.exists():
            write_samples(samples, arguments.folder / name)
            if build is None:
                download_minilm("model.onnx", path)
            else:
                export(build, dict(np.load(arguments.folder / name / "given" / "0.npz")), path)
        timed = token_feeds()[0] if build is None else np.load(arguments.folder / name / "given" / "0.npz")
        np.savez(path.with_suffix(".npz"), allow_pickle=False, **timed)
        peers = path.with_stem(f"{name}-nncf")
        if name in (*CLASSIFIERS, "minilm") and not peers.exists():
            given = sorted((arguments.folder / name / "given").iterdir())
            quantize_with_nncf(path, [dict(np.load(file)) for file in given], peers)


if __name__ == "__main__":
    main()
