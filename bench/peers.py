"""Times models in one other runtime, for speed.py. Their times and outputs go to FOLDER/NAME.npz."""

import argparse
import importlib
import multiprocessing
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import judges.no_telemetry  # noqa: F401

import numpy as np
import numpy.typing as npt

LEAST_RUNS = 5

Array = npt.NDArray[Any]
Run = Callable[[], list[Array]]


def times_ms(run: Callable[[], object], seconds: float) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < LEAST_RUNS or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(1000 * (time.perf_counter() - start))
    return times


def feeds_of(model: Path) -> dict[str, Array]:
    return dict(np.load(model.with_suffix(".npz")))


def open_openvino(openvino: Any, model: Path, threads: int) -> Run:
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "EXECUTION_MODE_HINT": "ACCURACY",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
    }
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    feeds = feeds_of(model)
    return lambda: list(request.infer(feeds, share_inputs=True, share_outputs=True).values())


def open_ncnn(ncnn: Any, model: Path, threads: int) -> Run:
    feeds = list(feeds_of(model).values())
    files = [f"in{place}.npy" for place in range(len(feeds))]
    net = ncnn.Net()
    net.opt.num_threads = threads
    for option in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage", "vulkan_compute"):
        setattr(net.opt, f"use_{option}", False)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.onnx").symlink_to(model.resolve())
        for file, x in zip(files, feeds, strict=True):
            np.save(folder / file, x)
        pnnx = Path(ncnn.__file__).parents[1] / "pnnx" / "pnnx"
        subprocess.run([pnnx, "model.onnx", "input=" + ",".join(files), "fp16=0"], cwd=folder, check=True)
        if net.load_param(f"{folder}/model.ncnn.param") or net.load_model(f"{folder}/model.ncnn.bin"):
            raise RuntimeError("ncnn does not load what pnnx wrote")
        # Only pnnx's example script tells which axis it took for the batch.
        batch_axes = re.findall(r"Mat\(.*batch_index=(\d+)", (folder / "model_ncnn.py").read_text())
    arrays = [x.astype(np.int32) if x.dtype == np.int64 else x for x in feeds]
    inputs = [ncnn.Mat(x, batch_index=int(axis)).clone() for x, axis in zip(arrays, batch_axes, strict=True)]

    def run() -> list[Array]:
        with net.create_extractor() as extractor:
            for place, matrix in enumerate(inputs):
                extractor.input(f"in{place}", matrix)
            return [np.array(extractor.extract(name)[1]) for name in net.output_names()]

    return run


def open_tvm(tvm: Any, model: Path, _threads: int) -> Run:
    """Without a search for schedules, and for models with one output."""
    import onnx
    from tvm.relax.frontend.onnx import from_onnx

    feeds = feeds_of(model)
    module = from_onnx(onnx.load(model), {name: list(x.shape) for name, x in feeds.items()})
    module = tvm.relax.transform.DecomposeOpsForInference()(module)
    target = tvm.target.Target({"kind": "llvm", "mcpu": tvm.target.codegen.llvm_get_system_cpu()})
    machine = tvm.relax.VirtualMachine(tvm.compile(module, target), tvm.cpu())
    inputs = [tvm.runtime.tensor(x) for x in feeds.values()]
    return lambda: [machine["main"](*inputs).numpy()]


def open_mxnet(_mxnet: Any, model: Path, _threads: int) -> Run:
    """Runs the checkpoint that the model was converted from."""
    from judges.in_mxnet.record_corpus import load_job, load_weights
    from judges.in_mxnet.run_checkpoint import bind, fill

    job, symbol, inputs = load_job(model.with_suffix(""))
    executor = bind(symbol, inputs)
    fill(executor, load_weights(job["params"]) | inputs)
    return lambda: [output.asnumpy() for output in executor.forward(is_train=False)]


PEERS = {"OpenVINO": open_openvino, "ncnn": open_ncnn, "TVM": open_tvm, "MXNet": open_mxnet}


def record(package: Any, model: Path, arguments: argparse.Namespace) -> None:
    run = PEERS[arguments.peer](package, model, arguments.threads)
    times = times_ms(run, arguments.seconds)
    np.savez(arguments.folder / f"{model.stem}.npz", times, *run())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=0.5)
    arguments = parser.parse_args()
    os.environ.update(
        OMP_NUM_THREADS=str(arguments.threads),
        TVM_NUM_THREADS=str(arguments.threads),
        MXNET_ENGINE_TYPE="NaiveEngine",
    )
    package = importlib.import_module(arguments.peer.lower())
    for model in arguments.models:
        # A runtime that aborts on one model still gets the others.
        process = multiprocessing.get_context("fork").Process(target=record, args=(package, model, arguments))
        process.start()
        process.join()


if __name__ == "__main__":
    main()
