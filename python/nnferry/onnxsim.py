"""A replacement for the `onnxsim` package."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _native, pipelines
from ._arguments import ModelLike, Shape, warn
from .errors import ArgumentWarning, BadInputError, CheckFailedError, NotVerifiedWarning, UnsupportedError
from .model import Model, Port

if TYPE_CHECKING:
    from onnx import ModelProto

__all__ = ["main", "simplify"]

__version__ = "0.8.1"
"""The release of onnxsim whose interface this follows."""

_Shapes = Mapping[Any, Sequence[int | str | None]]

_FOLDING_PASSES = ("constants", "shape-operands", "sizes")
# For each optimizer of onnxsim, the passes that can do its work.
_PASSES_OF_OPTIMIZER = {
    "eliminate_common_subexpression": "repeats",
    "eliminate_consecutive_idempotent_ops": "clips reshapes",
    "eliminate_deadend": "dead-code",
    "eliminate_duplicate_initializer": "duplicate-weights",
    "eliminate_identity": "identities outputs",
    "eliminate_if_with_const_cond": "known-branches",
    "eliminate_nop_cast": "identities casts",
    "eliminate_nop_concat": "identities concats",
    "eliminate_nop_dropout": "identities",
    "eliminate_nop_expand": "identities implied",
    "eliminate_nop_flatten": "identities reshapes",
    "eliminate_nop_monotone_argmax": "",
    "eliminate_nop_pad": "identities",
    "eliminate_nop_reshape": "identities reshapes",
    "eliminate_nop_split": "identities",
    "eliminate_nop_transpose": "identities transposes",
    "eliminate_nop_with_unit": "identities",
    "eliminate_shape_gather": "constants shape-operands sizes",
    "eliminate_shape_op": "constants shape-operands sizes",
    "eliminate_slice_after_shape": "constants shape-operands sizes",
    "eliminate_unused_initializer": "dead-code",
    "extract_constant_to_initializer": "constants",
    "fuse_add_bias_into_conv": "scales",
    "fuse_bn_into_conv": "scales",
    "fuse_concat_into_reshape": "shape-operands",
    "fuse_consecutive_concats": "concats",
    "fuse_consecutive_log_softmax": "",
    "fuse_consecutive_reduce_unsqueeze": "unit-axes",
    "fuse_consecutive_slices": "slices",
    "fuse_consecutive_squeeze_unsqueeze": "reshapes",
    "fuse_consecutive_squeezes": "reshapes",
    "fuse_consecutive_transposes": "transposes",
    "fuse_consecutive_unsqueezes": "reshapes",
    "fuse_matmul_add_bias_into_gemm": "gemm",
    "fuse_pad_into_conv": "padding",
    "fuse_pad_into_pool": "padding",
    "fuse_qkv": "",
    "fuse_transpose_into_gemm": "gemm",
    "nop": "",
    "rewrite_where": "",
}


def simplify(
    model: ModelLike,
    check_n: int = 0,
    perform_optimization: bool = True,
    skip_fuse_bn: bool = False,
    overwrite_input_shapes: _Shapes | None = None,
    test_input_shapes: _Shapes | None = None,
    skipped_optimizers: Sequence[str] | None = None,
    skip_constant_folding: bool = False,
    skip_shape_inference: bool = False,
    input_data: Mapping[str, Any] | None = None,
    dynamic_input_shape: bool = False,
    custom_lib: str | None = None,
    include_subgraph: bool = False,
    unused_output: Sequence[str] | None = None,
    tensor_size_threshold: str = "1.5GB",
    mutable_initializer: bool = False,
    *,
    initializers_as_constants: bool = True,
    inline_functions: bool = False,
    import_custom_schemas: bool = True,
    input_shapes: _Shapes | None = None,
    target_opset_version: int | Literal["latest"] | None = None,
    extra_optimizers: Sequence[str] | None = None,
    custom_rewriter: object = None,
    function_rewrite_rules: object = None,
    check_rtol: float = 1e-4,
    check_atol: float = 1e-5,
    input_fill: str = "random",
    providers: object = None,
    gemm_fusion_backend: str = "ort_cpu",
    profile: str | None = None,
    ort_profile: str | None = None,
    merge_ort_profile: bool = False,
    output_path: str | os.PathLike[str] | None = None,
    external_data_threshold: str = "100MB",
    range_opt: bool = False,
    certify: bool | None = None,
    check_hazards: bool = False,
    check_gradients: bool = False,
    gradient_precision: str = "fp32",
) -> tuple[ModelProto, bool]:
    """Simplify a model with `nnferry.simplify`, and return `(ModelProto, ok)`.

    The result is always verified, and what could not be is a NotVerifiedWarning. `ok` is False if
    verification failed, and the model then comes back as it was. With `check_n` above 0, `ok` is also False
    unless verification passed.

    Arguments mean what they mean to onnxsim, and `skipped_optimizers` also takes nnferry's passes, except:

    - UnsupportedError: `initializers_as_constants=False`, `extra_optimizers`, `custom_rewriter`,
      `function_rewrite_rules`, `range_opt`, `certify`, `check_hazards`, `check_gradients`.
    - ArgumentWarning: `custom_lib`, `check_rtol`, `check_atol`, `providers`, `external_data_threshold` and
      the profiles are not used. Local functions are inlined also without `inline_functions`.
    - Not needed: `dynamic_input_shape`, `include_subgraph`, `import_custom_schemas`, `gemm_fusion_backend`,
      `gradient_precision`. Subgraphs are always simplified, and Gemm is made for any runtime.
    """
    if refused := _given(
        initializers_as_constants=not initializers_as_constants,
        extra_optimizers=extra_optimizers,
        custom_rewriter=custom_rewriter,
        function_rewrite_rules=function_rewrite_rules,
        range_opt=range_opt,
        certify=certify,
        check_hazards=check_hazards,
        check_gradients=check_gradients,
    ):
        raise UnsupportedError(f"nnferry has no counterpart of {refused}; keep the default, or use onnxsim")
    if unused := _given(
        custom_lib=custom_lib,
        check_rtol=check_rtol != 1e-4,
        check_atol=check_atol != 1e-5,
        providers=providers,
        profile=profile is not None,
        ort_profile=ort_profile is not None,
        merge_ort_profile=merge_ort_profile,
        external_data_threshold=external_data_threshold != "100MB",
    ):
        warn(ArgumentWarning(f"nnferry does not use {unused}: it runs, compares and saves in its own way"))

    original = pipelines.load(model)
    skipped = _skipped_passes([*(skipped_optimizers or ()), *["fuse_bn_into_conv"] * bool(skip_fuse_bn)])
    if not perform_optimization:
        skipped |= set(_native.pass_names()) - {*_FOLDING_PASSES, "dead-code"}
    if skip_constant_folding:
        skipped.update(_FOLDING_PASSES)
    shapes = _by_input(original, input_shapes or overwrite_input_shapes)
    sample_shapes = {**shapes, **_by_input(original, test_input_shapes)}
    inputs = None
    if input_data or test_input_shapes or input_fill != "random":
        inputs = _sample(original, input_data or {}, sample_shapes, input_fill)

    try:
        result = pipelines.simplify(
            original,
            opset=_native.NEWEST_OPSET if target_opset_version == "latest" else target_opset_version,
            skip=skipped,
            max_growth=_bytes_in(tensor_size_threshold),
            keep_defaults=mutable_initializer,
            inputs=inputs,
            shapes=shapes,
            outputs=_kept_outputs(original, unused_output or ()),
        )
    except CheckFailedError as error:
        warn(NotVerifiedWarning(f"the model is returned as it was: {error}"))
        return original.to_proto(), False

    passed = bool(result.report)
    kept = {port.name for port in result.inputs}
    if removed := [port.name for port in original.inputs if port.name not in kept]:
        warn(ArgumentWarning(f"unlike onnxsim, nnferry removed the inputs {removed}, which no output needs"))
    for finding in result.report.findings:
        if finding.problem.code == "inlined-functions" and not inline_functions:
            warn(ArgumentWarning(f"unlike onnxsim, nnferry {finding.problem}"))
    if not skip_shape_inference:
        result = pipelines.infer_shapes(result)
    if output_path is not None:
        result.save(output_path)
    return result.to_proto(), check_n == 0 or passed


def _given(**arguments: object) -> str:
    return ", ".join(name for name, value in arguments.items() if value)


def _skipped_passes(optimizers: Sequence[str]) -> set[str]:
    passes = set()
    for name in optimizers:
        if name in _PASSES_OF_OPTIMIZER:
            passes.update(_PASSES_OF_OPTIMIZER[name].split())
        elif name in _native.pass_names():
            passes.add(name)
        else:
            warn(ArgumentWarning(f"nnferry knows no optimizer {name!r}, so nothing is skipped for it"))
    return passes


def _bytes_in(size: str) -> int:
    parts = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([KMGT]?)B", size.strip().upper())
    if not parts:
        raise BadInputError(f"tensor_size_threshold is {size!r}; write it like '512KB' or '1.5GB'")
    return int(float(parts[1]) * 1024 ** ["", "K", "M", "G", "T"].index(parts[2]))


def _by_input(model: Model, shapes: _Shapes | None) -> dict[str, Shape]:
    """The key None means the only input, and a size of None or below 1 keeps the model's own."""
    declared = {port.name: port.shape or () for port in model.inputs}
    chosen: dict[str, Shape] = {}
    for key, shape in (shapes or {}).items():
        name = next(iter(declared)) if key is None and len(declared) == 1 else key
        if name not in declared:
            raise BadInputError(f"a shape is given for {key!r}, but the inputs are {list(declared)}")
        own = {axis: size for axis, size in enumerate(declared[name]) if str(size).replace("_", "").isalnum()}
        chosen[name] = [
            size if isinstance(size, str) or (size or 0) > 0 else own.get(axis)
            for axis, size in enumerate(shape)
        ]
    return chosen


def _kept_outputs(model: Model, unused: Sequence[str]) -> list[str]:
    outputs = [port.name for port in model.outputs]
    kept = [name for name in outputs if name not in unused]
    if unused and not (kept and set(unused) <= set(outputs)):
        raise BadInputError(f"unused_output is {list(unused)}; name some but not all of {outputs}")
    return kept if unused else []


def _sample(model: Model, given: Mapping[str, Any], shapes: Mapping[str, Shape], fill: str) -> dict[str, Any]:
    absent = [port for port in model.inputs if port.name not in given]
    return {**given, **{port.name: _filled(port, shapes.get(port.name), fill) for port in absent}}


def _filled(port: Port, shape: Shape | None, fill: str) -> Any:
    shape = port.shape if shape is None else shape
    dtype = "float32" if port.dtype == "float" else port.dtype
    if shape is None or dtype not in np.sctypeDict:
        raise BadInputError(f"cannot make up input {port.name!r} of type {port.type}; give it in input_data")
    sizes = [int(size) if isinstance(size, int | np.integer) else 1 for size in shape]
    makers: dict[str, Any] = {
        "random": np.random.default_rng(0).random,
        "ones": np.ones,
        "zeros": np.zeros,
        "arange": np.arange,
    }
    if fill not in makers:
        raise BadInputError(f"input_fill is {fill!r}; choose one of {list(makers)}")
    return makers[fill](int(np.prod(sizes))).reshape(sizes).astype(dtype)


def main() -> None:
    """The command line of onnxsim, as `python -m nnferry.onnxsim`."""
    from ._onnxsim_command import run_command

    run_command(simplify, __version__)


if __name__ == "__main__":
    main()
