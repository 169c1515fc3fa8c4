"""Writes float32 models as people export them from timm, torchvision and the Hugging Face hub.

Each is NAME.onnx with its inputs in NAME.npz. A model that the folder already has is kept.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import judges.no_telemetry  # noqa: F401

import numpy as np
import timm
import torch
import torchvision
import transformers

from bench.precision.models import (
    CLASSIFIERS,
    Feeds,
    download_minilm,
    export,
    picture_feeds,
    pretrained_classifier,
    pretrained_vit,
    pretrained_whisper_encoder,
    token_feeds,
)
from bench.quantization.models import DETECTOR_SIDE, SAMPLE_RATE, pretrained_detector

SECONDS_OF_SPEECH = 3


class FirstOutput(torch.nn.Module):  # type: ignore[misc]
    """For a model that returns a dictionary."""

    def __init__(self, inner: Any) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, *inputs: Any) -> Any:
        return next(iter(self.inner(*inputs).values()))


def pretrained_encoder(name: str) -> Any:
    return FirstOutput(transformers.AutoModel.from_pretrained(name))


def untrained_segmenter(name: str) -> Any:
    return FirstOutput(torchvision.models.get_model(name, weights_backbone=None))


def noise(*shape: int) -> Feeds:
    return {"x": np.random.default_rng(1).standard_normal(shape, dtype=np.float32)}


def recipes() -> Iterator[tuple[str, Callable[[], Any], Feeds]]:
    """Each name, what builds that PyTorch model, and its inputs."""
    picture, sentence = picture_feeds(None)[0], token_feeds()[0]
    for name, weights in (CLASSIFIERS | {"resnet18": "resnet18.a1_in1k"}).items():
        yield name, partial(pretrained_classifier, weights), picture
    for name in ("efficientnet_b0", "convnext_tiny"):
        yield name, partial(timm.create_model, name), picture
    for name in ("densenet121", "swin_t"):
        yield name, partial(torchvision.models.get_model, name), picture
    yield "vit", pretrained_vit, picture
    yield "dinov2", partial(pretrained_encoder, "facebook/dinov2-small"), picture
    words = {name: sentence[name] for name in ("input_ids", "attention_mask")}
    yield "distilbert", partial(pretrained_encoder, "distilbert/distilbert-base-uncased"), words
    yield "whisper", pretrained_whisper_encoder, noise(1, 80, 3000)
    speech = noise(1, SECONDS_OF_SPEECH * SAMPLE_RATE)
    yield "wav2vec2", partial(pretrained_encoder, "facebook/wav2vec2-base-960h"), speech
    scene = noise(1, 3, DETECTOR_SIDE, DETECTOR_SIDE)
    yield "detr", pretrained_detector, scene
    yield "deeplabv3", partial(untrained_segmenter, "deeplabv3_mobilenet_v3_large"), scene


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    download_minilm("model.onnx", folder / "minilm.onnx")
    np.savez(folder / "minilm.npz", allow_pickle=False, **token_feeds()[0])
    for name, build, feeds in recipes():
        path = folder / f"{name}.onnx"
        if not path.exists():
            torch.manual_seed(1)
            export(build, feeds, path)
            np.savez(path.with_suffix(".npz"), allow_pickle=False, **feeds)


if __name__ == "__main__":
    main()
