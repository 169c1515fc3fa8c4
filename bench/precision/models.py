"""Writes the models that speed.py and decoding.py time, as the exporters and quantizers write them.

Each is NAME.onnx with its inputs in NAME.npz. A model that the folder already has is kept.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import judges.no_telemetry  # noqa: F401

import huggingface_hub
import numpy as np
import numpy.typing as npt
import onnx
from onnxruntime import quantization

Feeds = dict[str, npt.NDArray[Any]]

CLASSIFIERS = {
    "resnet50": "resnet50.a1_in1k",
    "mobilenetv2": "mobilenetv2_100.ra_in1k",
    "mobilenetv3": "mobilenetv3_large_100.ra_in1k",
}
DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"
CALIBRATION_SAMPLES = 8  # their number does not change the speed
IMAGE_SIDE = 224
TOKENS = 128


def picture_feeds(pictures: Path | None) -> list[Feeds]:
    if pictures is None:
        noise = np.random.default_rng(1).standard_normal((CALIBRATION_SAMPLES, 1, 3, IMAGE_SIDE, IMAGE_SIDE))
        return [{"x": image} for image in noise.astype(np.float32)]
    from PIL import Image
    from timm.data import create_transform

    transform = create_transform(IMAGE_SIDE)
    paths = sorted(path for path in pictures.iterdir() if path.suffix.lower() in (".jpg", ".jpeg", ".png"))
    chosen = paths[:: max(len(paths) // CALIBRATION_SAMPLES, 1)][:CALIBRATION_SAMPLES]
    return [{"x": transform(Image.open(path).convert("RGB"))[None].numpy()} for path in chosen]


def token_feeds() -> list[Feeds]:
    sentences = np.random.default_rng(1).integers(1000, 30000, (CALIBRATION_SAMPLES, 1, TOKENS))
    return [
        {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        for ids in sentences
    ]


def export(build: Callable[[], Any], feeds: Feeds, path: Path) -> None:
    import torch

    examples = tuple(torch.from_numpy(array) for array in feeds.values())
    torch.onnx.export(build().eval(), examples, path, input_names=list(feeds), opset_version=17, dynamo=False)


def pretrained_classifier(name: str) -> Any:
    import timm

    return timm.create_model(name, pretrained=True)


def pretrained_vit() -> Any:
    import transformers

    return transformers.AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")


def pretrained_whisper_encoder() -> Any:
    import transformers

    return transformers.AutoModel.from_pretrained("openai/whisper-tiny").encoder


def download_minilm(file: str, path: Path) -> None:
    shutil.copyfile(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"), path)


def quantize_with_onnxruntime(source: Path, samples: list[Feeds], path: Path, **options: Any) -> None:
    class Reader:
        def __init__(self) -> None:
            self.get_next = partial(next, iter(samples), None)

    model = onnx.load(source)
    if model.opset_import[0].version < 13:  # which has scales per channel
        model = onnx.version_converter.convert_version(model, 17)
    quantization.quantize_static(model, path, Reader(), **options)


def quantize_dynamically(source: Path, path: Path) -> None:
    quantization.quantize_dynamic(source, path, weight_type=quantization.QuantType.QUInt8)


def quantize_with_nncf(source: Path, samples: list[Feeds], path: Path) -> None:
    import nncf

    model = onnx.load(source)
    kind = None
    if "input_ids" in samples[0]:
        model, kind = onnx.version_converter.convert_version(model, 17), nncf.ModelType.TRANSFORMER
    onnx.save(nncf.quantize(model, nncf.Dataset(samples), subset_size=len(samples), model_type=kind), path)


def quantize_to_four_bits(source: Path, accuracy_level: int | None, path: Path) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, accuracy_level=accuracy_level)
    quantizer.process()
    onnx.save(quantizer.model.model, path)


def optimize_transformer(source: Path, path: Path) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    optimize_model(str(source), "bert", num_heads=12, hidden_size=384).save_model_to_file(str(path))


def recipes(folder: Path, pictures: Path | None) -> Iterator[tuple[str, Callable[[Path], None], Feeds]]:
    """Each name, what writes that model to a path, and its inputs. Float models come first."""
    images, sentences = picture_feeds(pictures), token_feeds()
    for name, weights in CLASSIFIERS.items():
        yield name, partial(export, partial(pretrained_classifier, weights), images[0]), images[0]
    yield "minilm", partial(download_minilm, "model.onnx"), sentences[0]

    per_channel = {"per_channel": True, "activation_type": quantization.QuantType.QUInt8}
    operators = per_channel | {"quant_format": quantization.QuantFormat.QOperator}
    for name in [*CLASSIFIERS, "minilm"]:
        source, samples = folder / f"{name}.onnx", sentences if name == "minilm" else images
        yield f"{name}-ort", partial(quantize_with_onnxruntime, source, samples), samples[0]
        yield (
            f"{name}-ort-channels",
            partial(quantize_with_onnxruntime, source, samples, **per_channel),
            samples[0],
        )
        yield (
            f"{name}-ort-operators",
            partial(quantize_with_onnxruntime, source, samples, **operators),
            samples[0],
        )
        yield f"{name}-nncf", partial(quantize_with_nncf, source, samples), samples[0]

    for name in CLASSIFIERS:
        yield f"{name}-dynamic", partial(quantize_dynamically, folder / f"{name}.onnx"), images[0]
    minilm = folder / "minilm.onnx"
    yield "minilm-dynamic", partial(download_minilm, "model_quantized.onnx"), sentences[0]
    yield "minilm-4bit", partial(quantize_to_four_bits, minilm, None), sentences[0]
    yield "minilm-4bit-int8", partial(quantize_to_four_bits, minilm, 4), sentences[0]
    yield "minilm-optimized", partial(optimize_transformer, minilm), sentences[0]

    spectrogram = {"x": np.random.default_rng(1).uniform(-1, 1, (1, 80, 3000)).astype(np.float32)}
    yield "vit", partial(export, pretrained_vit, images[0]), images[0]
    yield "whisper", partial(export, pretrained_whisper_encoder, spectrogram), spectrogram


def build_decoder(precision: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as cache_folder:
        source = huggingface_hub.snapshot_download(
            DECODER, allow_patterns=["*.json", "*.txt", "*.safetensors"]
        )
        options = ["-i", source, "-o", str(folder), "-p", precision, "-e", "cpu", "-c", cache_folder]
        subprocess.run([sys.executable, "-m", "onnxruntime_genai.models.builder", *options], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pictures", type=Path, help="a folder of photographs, to use instead of noise")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, write, feeds in recipes(arguments.folder, arguments.pictures):
        path = arguments.folder / f"{name}.onnx"
        if not path.exists():
            write(path)
            np.savez(path.with_suffix(".npz"), allow_pickle=False, **feeds)
    for precision in ("fp32", "int4"):
        if not (arguments.folder / f"smollm2-{precision}" / "model.onnx").exists():
            build_decoder(precision, arguments.folder / f"smollm2-{precision}")


if __name__ == "__main__":
    main()
