"""The options of onnxsim's command line that nnferry can honour. Any other is an error."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _native
from .errors import Error
from .pipelines import convert

_FLAGS = (
    "skip-fuse-bn",
    "skip-constant-folding",
    "skip-shape-inference",
    "mutable-initializer",
    "inline-functions",
)
_NEEDLESS_FLAGS = ("enable-fuse-bn", "dynamic-input-shape", "include-subgraph", "skip-schema-import")


def _shape(text: str) -> tuple[str | None, list[int]]:
    name, _, sizes = text.rpartition(":")
    return name or None, [int(size) for size in sizes.split(",")]


def _array(text: str) -> tuple[str, Any]:
    name, _, path = text.rpartition(":")
    try:
        return name, np.load(path)
    except OSError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _parser(version: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m nnferry.onnxsim", description="Simplify an ONNX model.")
    parser.add_argument("input_model")
    parser.add_argument("output_model")
    parser.add_argument("check_n", nargs="?", type=int, default=0, help="above 0, verification must pass")
    for flag in (*_FLAGS, *_NEEDLESS_FLAGS, "save-as-external-data"):
        parser.add_argument(f"--{flag}", action="store_true")
    for names in (["--overwrite-input-shape", "--input-shape"], ["--test-input-shape"]):
        parser.add_argument(*names, nargs="+", type=_shape, default=[], metavar="NAME:1,3,224,224")
    parser.add_argument("--skip-optimization", "--skip-optimizer", nargs="*", help="all, or those named")
    parser.add_argument("--input-data-path", nargs="+", type=_array, default=[], metavar="NAME:FILE.npy")
    parser.add_argument("--input-fill", choices=["random", "ones", "zeros", "arange"], default="random")
    parser.add_argument("--unused-output", nargs="+")
    parser.add_argument("--no-large-tensor", nargs="?", const="1KB", default="1.5GB", metavar="SIZE")
    parser.add_argument("--target-opset", type=lambda text: text if text == "latest" else int(text))
    parser.add_argument(
        "-v", "--version", action="version", version=f"onnxsim {version} (nnferry {_native.__version__})"
    )
    return parser


def run_command(simplify: Callable[..., tuple[Any, bool]], version: str) -> None:
    given = _parser(version).parse_args()
    try:
        result, is_ok = simplify(
            given.input_model,
            check_n=given.check_n,
            perform_optimization=given.skip_optimization != [],
            skipped_optimizers=given.skip_optimization,
            overwrite_input_shapes=dict(given.overwrite_input_shape),
            test_input_shapes=dict(given.test_input_shape),
            input_data=dict(given.input_data_path),
            input_fill=given.input_fill,
            unused_output=given.unused_output,
            tensor_size_threshold=given.no_large_tensor,
            target_opset_version=given.target_opset,
            **{name: getattr(given, name) for name in (flag.replace("-", "_") for flag in _FLAGS)},
        )
        if not is_ok:
            sys.exit("error: the simplified model was not shown to compute the same, so nothing was written")
        convert(result, given.output_model, external_data=given.save_as_external_data or None)
    except Error as error:
        sys.exit(f"error: {error}")
    print(f"wrote {given.output_model}")
