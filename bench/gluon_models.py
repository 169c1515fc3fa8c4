"""Exports architectures of GluonCV, GluonNLP and GluonTS with seeded weights, and judges their conversions.

python -m bench.gluon_models export FOLDER [NAME...]    where mxnet and the three packages are installed
python -m bench.gluon_models judge FOLDER NNFERRY       where onnxruntime is installed
"""

import importlib
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import judges.no_telemetry  # noqa: F401

import numpy as np

Model = tuple[Any, list[Any]]  # a Gluon block and its inputs
IMAGE = (1, 3, 64, 64)
TOLERANCE = 1e-4  # of an output's peak


def vision(name: str, shape: tuple[int, ...] = IMAGE, **options: Any) -> Model:
    zoo = importlib.import_module("gluoncv.model_zoo")
    return zoo.get_model(name, pretrained=False, **options), [np.random.rand(*shape)]


def faster_rcnn() -> Model:
    block, inputs = vision("faster_rcnn_resnet50_v1b_voc", pretrained_base=False)
    block._rpn_test_post_nms = block.rpn._test_post_nms = 4  # the zoo fixes 300 regions, which is slow
    return block, inputs


def bert() -> Model:
    models = importlib.import_module("gluonnlp.model")
    encoder = models.BERTEncoder(num_layers=2, units=16, hidden_size=32, max_length=16, num_heads=2)
    block = models.BERTModel(
        encoder, vocab_size=50, token_type_vocab_size=2, units=16, embed_size=16, use_decoder=False
    )
    return block, [np.random.randint(50, size=(2, 7)), np.random.randint(2, size=(2, 7)), np.array([7, 4])]


def language_model() -> Model:
    block = importlib.import_module("gluonnlp.model.train").StandardRNN("lstm", 50, 8, 12, 2, 0.2, False)
    return block, [np.random.randint(50, size=(7, 2))]


def deep_ar() -> Model:
    """The training network: its loss is deterministic, whereas the prediction network draws samples."""
    block = importlib.import_module("gluonts.mx.model.deepar._network").DeepARTrainingNetwork(
        num_layers=2,
        num_cells=8,
        cell_type="lstm",
        history_length=7,
        context_length=4,
        prediction_length=3,
        distr_output=importlib.import_module("gluonts.mx.distribution").StudentTOutput(),
        dropout_rate=0.1,
        cardinality=[5],
        embedding_dimension=[3],
        lags_seq=[1, 3],
    )
    static = [np.random.randint(5, size=(2, 1)), np.random.rand(2, 1)]
    past = [np.random.rand(2, 7, 2), np.random.rand(2, 7), np.ones((2, 7)), np.zeros((2, 7))]
    future = [np.random.rand(2, 3, 2), np.random.rand(2, 3), np.ones((2, 3))]
    return block, static + past + future


def n_beats() -> Model:
    block = importlib.import_module("gluonts.mx.model.n_beats._network").NBEATSPredictionNetwork(
        prediction_length=4,
        context_length=8,
        num_stacks=3,
        widths=[8, 8, 8],
        num_blocks=[1, 1, 1],
        num_block_layers=[2, 2, 2],
        expansion_coefficient_lengths=[3, 3, 3],
        sharing=[False, False, False],
        stack_types=["G", "T", "S"],
        scale=True,
    )
    return block, [np.random.rand(2, 8), np.ones((2, 8))]


MODELS: dict[str, Callable[[], Model]] = {
    "MobileNetV3": partial(vision, "mobilenetv3_small"),
    "BERT": bert,
    "LSTM-LM": language_model,
    "DeepAR": deep_ar,
    "N-BEATS": n_beats,
    "SimplePose": partial(vision, "simple_pose_resnet18_v1b", pretrained_base=False),
    "CenterNet": partial(vision, "center_net_resnet18_v1b_voc", pretrained_base=False),
    "YOLOv3": partial(vision, "yolo3_mobilenet0.25_voc", pretrained_base=False),
    "SSD": partial(vision, "ssd_300_mobilenet0.25_voc", (1, 3, 128, 128), pretrained_base=False),
    "ResNeSt": partial(vision, "resnest14"),
    "Fast-SCNN": partial(vision, "fastscnn_citys", crop_size=64, height=64, width=64),
    "R2Plus1D": partial(vision, "r2plus1d_resnet18_kinetics400", (1, 3, 4, 32, 32)),
    "DeepLabV3": partial(vision, "deeplab_resnet50_ade", (1, 3, 32, 32), pretrained_base=False, crop_size=32),
    "Faster-R-CNN": faster_rcnn,
}


def flattened(outputs: Any) -> list[Any]:
    if not isinstance(outputs, (list, tuple)):
        return [outputs]
    return [array for part in outputs for array in flattened(part)]


def export(folder: Path, name: str) -> None:
    mx = importlib.import_module("mxnet")
    np.random.seed(0)
    mx.random.seed(0)
    block, arrays = MODELS[name]()
    inputs = [mx.nd.array(array) for array in arrays]
    # Without shortcuts, smaller weights let the signal fade until rounding decides the order of the boxes.
    magnitude = 6 if name in ("SSD", "YOLOv3") else 3
    # Some blocks bring initializers of their own, under which scores saturate and so are tied.
    for weight in block.collect_params(".*weight").values():
        weight.initialize(mx.init.Xavier(factor_type="in", magnitude=magnitude), force_reinit=True)
    block.collect_params(".*(gamma|_var)$").initialize(mx.init.One())
    block.collect_params("(?!.*(weight|gamma$|_var$))").initialize()
    block.hybridize()
    outputs = flattened(block(*inputs))
    folder.mkdir(parents=True, exist_ok=True)
    block.export(str(folder / "model"))
    names = ["data"] if len(inputs) == 1 else [f"data{index}" for index in range(len(inputs))]
    feeds: dict[str, Any] = {key: value.asnumpy() for key, value in zip(names, inputs, strict=True)}
    np.savez(folder / "in.npz", **feeds)
    np.savez(folder / "expected.npz", *(output.asnumpy() for output in outputs))


def on_onnx_runtime(model: Path) -> str:
    runtime = importlib.import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    outputs = runtime.InferenceSession(model, options).run(None, dict(np.load(model.parent / "in.npz")))
    for found, expected in zip(outputs, np.load(model.parent / "expected.npz").values(), strict=True):
        if found.shape != expected.shape:
            return f"WRONG: shape {found.shape} for {expected.shape}"
        if not np.allclose(found, expected, rtol=0, atol=TOLERANCE * np.abs(expected).max()):
            return f"WRONG by {np.abs(found - expected).max():.3g} of {np.abs(expected).max():.3g}"
    return "right"


def judge(folder: Path, nnferry: str, options: list[str]) -> str:
    model = folder / "model.onnx"
    run = partial(subprocess.run, capture_output=True, text=True, check=False)
    symbol = str(folder / "model-symbol.json")
    converted = run([nnferry, "convert", symbol, "-o", str(model), "--no-verify", *options])
    if converted.returncode:
        return f"refused: {converted.stderr.strip()}"
    recorded = ["--inputs", str(folder / "in.npz"), "--expect", str(folder / "expected.npz")]
    ran = run([nnferry, "run", str(model), "--threads", "1", *recorded])
    own = f"WRONG: {ran.stdout}{ran.stderr}" if ran.returncode else "right"
    return f"ONNX Runtime {on_onnx_runtime(model)}, nnferry {own}"


def free_first_axis(folder: Path) -> list[str]:
    inputs = np.load(folder / "in.npz").items()
    return [f"--shape={name}=" + ",".join(["first", *map(str, array.shape[1:])]) for name, array in inputs]


def main() -> None:
    if len(sys.argv) < 3 or sys.argv[1] not in ("export", "judge"):
        sys.exit(__doc__)
    command, root, *rest = sys.argv[1:]
    if command == "export":
        for name in rest or MODELS:
            export(Path(root) / name, name)
        return
    for folder in sorted(path.parent for path in Path(root).glob("*/expected.npz")):
        print(f"{folder.name}, no --shape: {judge(folder, rest[0], [])}", flush=True)
        print(
            f"{folder.name}, free first axis: {judge(folder, rest[0], free_first_axis(folder))}", flush=True
        )


if __name__ == "__main__":
    main()
