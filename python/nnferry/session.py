"""Runs models, with the interface of ONNX Runtime's Python package."""

from __future__ import annotations

import copy
import enum
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from . import _native
from ._arguments import ModelLike
from .errors import ArgumentWarning, BadInputError
from .model import Model
from .pipelines import load

_CPU = "CPUExecutionProvider"
Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]


def get_available_providers() -> list[str]:
    """nnferry runs on the CPU only."""
    return [_CPU]


def get_device() -> str:
    """Always "CPU"."""
    return "CPU"


def set_default_logger_severity(severity: int) -> None:
    """Has no effect, since nnferry keeps no log."""


class GraphOptimizationLevel(enum.IntEnum):
    """Accepted, and without effect: a session always fuses what it can."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Accepted, and without effect: nodes run in turn, each on all threads."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass(slots=True)
class SessionOptions:
    """Only `intra_op_num_threads`, `max_memory` and `precision` have an effect; scripts may set the rest."""

    intra_op_num_threads: int = 0
    """The threads of one run, with the caller's. 0 stands for as many as the process may use."""
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    max_memory: int = 0
    """The bytes that the session may hold at once. 0 stands for what the process may use."""
    precision: Literal["f32", "bf16"] = "f32"
    """With "bf16", products round their factors to bfloat16, which is faster and less accurate."""
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        """An option that is younger than the pickle gets its default."""
        SessionOptions.__init__(self)
        for name, value in state[1].items():
            setattr(self, name, value)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """The entry is kept, and has no effect."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """What `add_session_config_entry` was given."""
        if key not in self._entries:
            raise BadInputError(f"the options have no entry {key!r}")
        return self._entries[key]


class RunOptions(_native.RunControl):
    """Setting `terminate`, from any thread, makes the runs that were given these options fail."""

    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""


@dataclass(frozen=True)
class NodeArg:
    """An input or output of a model."""

    name: str
    type: str
    """Such as "tensor(float)" or "seq(map(int64,tensor(float)))"."""
    shape: list[int | str | None]
    """A dynamic dimension is a name or None. Also empty if the rank is unknown."""


@dataclass(frozen=True)
class ModelMetadata:
    """What a model says of itself."""

    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


class InferenceSession:
    """A model that is compiled to run on the CPU. Threads may share it; it pickles and survives `fork`.

    `path_or_bytes` is anything that `nnferry.load` takes, an MXNet checkpoint too. Providers other than the
    CPU's are ignored with a warning. `disabled_optimizers` is accepted and has no effect.
    """

    def __init__(
        self,
        path_or_bytes: ModelLike,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        *,
        disabled_optimizers: Iterable[str] = (),
    ) -> None:
        if not isinstance(sess_options, SessionOptions | None):
            kind = type(sess_options)
            raise TypeError(
                f"sess_options is a nnferry.SessionOptions; got {kind.__module__}.{kind.__name__}"
            )
        self._options = copy.copy(sess_options) or SessionOptions()
        _warn_of_unwritten_files(self._options)
        _check_providers(providers, provider_options)
        in_bfloat16 = _uses_bfloat16(self._options)
        self._model = load(path_or_bytes)
        if isinstance(path_or_bytes, str | os.PathLike):
            self._model = Model(_native.with_own_weights(self._model._native), self._model.report)
        self._session = _native.Session(
            self._model._native, self._options.intra_op_num_threads, self._options.max_memory, in_bfloat16
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._model, self._options)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """The named outputs, or all of them for None. Other threads go on meanwhile, and Ctrl-C stops it.

        A tensor is a NumPy array, a sequence a list, a map a dict, and an empty optional None. An array must
        have the element type that the model declares; nested lists and scalars are converted to it.
        Contiguous inputs are read in place, so no thread may change them during the run.
        """
        feeds = input_feed if isinstance(input_feed, dict) else dict(input_feed)
        return self._session.run(output_names, feeds, run_options)

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that have no default."""
        return [NodeArg(*port) for port in self._session.inputs()]

    def get_outputs(self) -> list[NodeArg]:
        """The outputs. Inference fills in the sizes that the model leaves open."""
        return [NodeArg(name, kind, list(shape)) for name, kind, shape in self._outputs]

    @cached_property
    def _outputs(self) -> list[tuple[str, str, list[int | str | None]]]:
        return self._session.outputs()

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default, and may be fed all the same."""
        return [NodeArg(*port) for port in self._session.defaults()]

    def get_modelmeta(self) -> ModelMetadata:
        """The model's producer, descriptions, version and metadata."""
        return ModelMetadata(**self._session.metadata())

    def get_session_options(self) -> SessionOptions:
        """A copy of the options that the session was made with."""
        return copy.copy(self._options)

    def get_providers(self) -> list[str]:
        """Always only the CPU provider."""
        return get_available_providers()

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """The CPU's provider has none."""
        return {_CPU: {}}

    def disable_fallback(self) -> None:
        """Has no effect, since there is no other provider."""

    def enable_fallback(self) -> None:
        """Has no effect, since there is no other provider."""

    def set_providers(
        self, providers: Providers | None = None, provider_options: Sequence[Mapping[Any, Any]] | None = None
    ) -> None:
        """Checks them as the constructor does. The session stays on the CPU."""
        _check_providers(providers, provider_options)


def _uses_bfloat16(options: SessionOptions) -> bool:
    if options.precision not in ("f32", "bf16"):
        raise BadInputError(f'precision is "f32" or "bf16"; found {options.precision!r}')
    if options.precision == "bf16" and (reason := _native.why_no_bfloat16()):
        warnings.warn(reason, ArgumentWarning, stacklevel=3)
    return options.precision == "bf16"


def _warn_of_unwritten_files(options: SessionOptions) -> None:
    if options.enable_profiling:
        message = "enable_profiling writes no file; use `nnferry bench --profile`"
        warnings.warn(message, ArgumentWarning, stacklevel=3)
    if options.optimized_model_filepath:
        message = "optimized_model_filepath writes no file; use nnferry.simplify"
        warnings.warn(message, ArgumentWarning, stacklevel=3)


def _check_providers(providers: Providers | None, options: Sequence[Mapping[Any, Any]] | None) -> None:
    if providers is None:
        return
    if options is not None and len(options) != len(providers):
        raise BadInputError(f"there are {len(providers)} providers, but {len(options)} provider_options")
    for provider in [providers] if isinstance(providers, str) else providers:
        name = provider[0] if isinstance(provider, tuple) and provider else provider
        if not isinstance(name, str):
            raise BadInputError(f"a provider is a name, or a name with its options; found {provider!r}")
        if name != _CPU:
            message = f"provider {name!r} is not available, so the model runs on {_CPU!r}"
            warnings.warn(message, ArgumentWarning, stacklevel=3)
