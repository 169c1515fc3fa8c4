"""Runs models, with the interface of ONNX Runtime's Python package."""

from __future__ import annotations

import copy
import operator
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _native
from ._arguments import ModelLike, in_bfloat16, source
from .errors import ArgumentWarning, BadInputError
from .model import Model, encoded_path
from .pipelines import load, simplify
from .session_options import DATA_FOLDER, RunOptions, SessionOptions

# Pickles of release 0.1.0 look for these in this module.
from .session_options import ExecutionMode as ExecutionMode
from .session_options import GraphOptimizationLevel as GraphOptimizationLevel

if TYPE_CHECKING:
    from .ort_values import IOBinding, OrtValue

_CPU = "CPUExecutionProvider"
Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]


def get_available_providers() -> list[str]:
    """nnferry runs on the CPU only."""
    return [_CPU]


def get_device() -> str:
    """Always "CPU"."""
    return "CPU"


def set_seed(seed: int) -> None:
    """Makes the random operators that have no seed of their own repeatable, from now on."""
    _native.set_seed(operator.index(seed))


def set_default_logger_severity(severity: int) -> None:
    """Has no effect, since nnferry keeps no log."""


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
    CPU's are ignored with a warning. The keywords are accepted and have no effect.
    """

    def __init__(
        self,
        path_or_bytes: ModelLike,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        *,
        disabled_optimizers: Iterable[str] | None = (),
        **keywords: object,
    ) -> None:
        if not isinstance(sess_options, SessionOptions | None):
            kind = type(sess_options)
            raise TypeError(
                f"sess_options is a nnferry.SessionOptions; got {kind.__module__}.{kind.__name__}"
            )
        self._options = copy.deepcopy(sess_options) or SessionOptions()
        if self._options.enable_profiling:
            warnings.warn(
                "enable_profiling writes no file; use `nnferry bench --profile`",
                ArgumentWarning,
                stacklevel=2,
            )
        _check_providers(providers, provider_options)
        self._in_bfloat16 = _uses_bfloat16(self._options)
        is_path = isinstance(path_or_bytes, str | os.PathLike)
        # Packages read these of ONNX Runtime's sessions.
        self._model_path = os.fspath(path_or_bytes) if isinstance(path_or_bytes, str | os.PathLike) else None
        self._model_bytes = path_or_bytes if isinstance(path_or_bytes, bytes) else None
        self._providers, self._provider_options = self.get_providers(), self.get_provider_options()
        self._sess_options = self._options
        self._model = _load(path_or_bytes, self._options)
        if is_path:
            self._model = Model(_native.with_own_weights(self._model._native), self._model.report)
        self._session = self._compile(self._model._native)
        if self._options.optimized_model_filepath:
            _save_optimized(self._model, self._options)
        self._scalars = [port.name for port in self._model.inputs if port.shape == ()]

    def _compile(self, model: _native.Model) -> _native.Session:
        threads = max(self._options.intra_op_num_threads, 0)
        return _native.Session(model, threads, self._options.max_memory, self._in_bfloat16)

    @cached_property
    def _session_for_any_scalars(self) -> _native.Session:
        """ONNX Runtime takes an array of any shape for a scalar, and computes with that shape."""
        return self._compile(self._model._native.with_open_scalars())

    def __getstate__(self) -> tuple[Model, SessionOptions]:
        options = self.get_session_options()
        options.optimized_model_filepath = ""  # it was written already
        return self._model, options

    def __setstate__(self, state: tuple[Model, SessionOptions]) -> None:
        InferenceSession.__init__(self, *state)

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
        for name in self._scalars:
            if _has_axes(feeds.get(name)):
                return self._session_for_any_scalars.run(output_names, feeds, run_options)
        return self._session.run(output_names, feeds, run_options)

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on a new thread, which then calls `callback(outputs, user_data, error)`. No error is ""."""
        feeds = dict(input_feed)

        def work() -> None:
            try:
                outputs, failure = self.run(output_names, feeds, run_options), ""
            except Exception as error:
                outputs, failure = [], str(error)
            callback(outputs, user_data, failure)

        threading.Thread(target=work).start()

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """As `run`, with each value in an `OrtValue`."""
        from .ort_values import OrtValue

        feeds = {name: value._contents for name, value in input_dict_ort_values.items()}
        return [OrtValue(output) for output in self.run(output_names, feeds, run_options)]

    def io_binding(self) -> IOBinding:
        """For `run_with_iobinding`."""
        from .ort_values import IOBinding

        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        """Runs on the bound inputs, and fills the bound outputs."""
        iobinding._run(self, run_options)

    def end_profiling(self) -> str:
        """Always "", since no profile is written."""
        return ""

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
        return copy.deepcopy(self._options)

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


def _has_axes(value: Any) -> bool:
    array = getattr(value, "_contents", value)  # of an OrtValue
    return isinstance(array, list) or getattr(array, "ndim", 0) > 0


def _load(model: ModelLike, options: SessionOptions) -> Model:
    folder = options._entries.get(DATA_FOLDER)
    if folder and not isinstance(model, Model):
        given = source(model)
        given.set_data_folder(encoded_path(folder))
        loaded = Model(*_native.load(given))
    else:
        loaded = load(model)
    if not options._sizes_by_name and not options._sizes_by_denotation:
        return loaded
    return Model(
        loaded._native.with_fixed_sizes(options._sizes_by_name, options._sizes_by_denotation), loaded.report
    )


def _uses_bfloat16(options: SessionOptions) -> bool:
    is_asked = in_bfloat16(options.precision)
    if is_asked and (reason := _native.why_no_bfloat16()):
        warnings.warn(reason, ArgumentWarning, stacklevel=3)
    return is_asked


def _save_optimized(model: Model, options: SessionOptions) -> None:
    """The engine's own fusions have no form in ONNX, so the simplifier stands in for them."""
    path = options.optimized_model_filepath
    if options.graph_optimization_level == GraphOptimizationLevel.ORT_DISABLE_ALL:
        model.save(path)
    else:
        simplify(model, path, keep_defaults=True)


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
