"""The options of a session and of a run. One that would change results is honoured or refused."""

from __future__ import annotations

import enum
import operator
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

from . import _native
from .errors import BadInputError, Problem, UnsupportedError

DATA_FOLDER = "session.model_external_initializers_file_folder_path"

# Entries that make ONNX Runtime compute other numbers, with the values that leave them as the model says.
_EXACT_ONLY_AT = {
    "mlas.enable_gemm_fastmath_arm64_bfloat16": ("0",),
    "mlas.qnbit.force_fp32": ("0",),
    "mlas.use_lut_gemm": ("0",),
    "optimization.enable_cast_chain_elimination": ("0",),
    "optimization.enable_gelu_approximation": ("0",),
    "session.enable_quant_qdq_cleanup": ("0",),
    "session.gqa_value_layout": ("BNSH",),
    "session.load_model_format": ("", "ONNX"),
    "session.qdq_matmulnbits_accuracy_level": ("0", "1"),
    "session.set_denormal_as_zero": ("0",),
}


def _refuse(what: str, remedy: str) -> NoReturn:
    raise UnsupportedError(Problem(f"nnferry does not support {what}", remedy))


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise BadInputError(f"the options have no entry {key!r}")
    return entries[key]


class ExecutionOrder(enum.IntEnum):
    """Accepted, and without effect."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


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
    """Scripts may set all attributes. Those with a description have an effect."""

    intra_op_num_threads: int = 0
    """The threads of one run, with the caller's. 0 or less stands for as many as the process may use."""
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
    """An .onnx file to write the simplified model to."""
    max_memory: int = 0
    """The bytes that the session may hold at once. 0 stands for what the process may use."""
    precision: Literal["f32", "bf16"] = "f32"
    """With "bf16", products round their factors to bfloat16, which is faster and less accurate."""
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    use_per_session_threads: bool = True
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _sizes_by_name: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _sizes_by_denotation: dict[str, int] = field(default_factory=dict, init=False, repr=False)

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        """An option that is younger than the pickle gets its default."""
        SessionOptions.__init__(self)
        for name, value in state[1].items():
            setattr(self, name, value)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Raises UnsupportedError for an entry that would change the results in ONNX Runtime."""
        if value not in _EXACT_ONLY_AT.get(key, (value,)):
            _refuse(f"{key}={value}, which changes the results", "leave it out")
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """What `add_session_config_entry` was given."""
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int, /) -> None:
        """Fixes each dimension of the inputs that has this name."""
        self._sizes_by_name[name] = operator.index(size)

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int, /) -> None:
        """Fixes each dimension of the inputs that has this denotation, such as "DATA_BATCH"."""
        self._sizes_by_denotation[denotation.lower()] = operator.index(size)

    def has_providers(self) -> bool:
        """Always False."""
        return False

    def add_initializer(self, name: str, value: object) -> NoReturn:
        """Raises UnsupportedError."""
        _refuse("weights from the options", "put them into the model")

    def add_external_initializers(self, *weights: object) -> NoReturn:
        """Raises UnsupportedError."""
        _refuse("weights from the options", f"put them into the model, or name their folder in {DATA_FOLDER}")

    add_external_initializers_from_files_in_memory = add_external_initializers

    def register_custom_ops_library(self, path: object) -> NoReturn:
        """Raises UnsupportedError."""
        _refuse("libraries of custom operators", "run this model in ONNX Runtime")


class RunOptions(_native.RunControl):
    """Setting `terminate`, from any thread, makes the runs that were given these options fail."""

    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False

    def __init__(self) -> None:
        super().__init__()
        self._entries: dict[str, str] = {}

    def add_run_config_entry(self, key: str, value: str) -> None:
        """The entry is kept, and has no effect. None changes results on the CPU."""
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        """What `add_run_config_entry` was given."""
        return _entry(self._entries, key)

    def add_active_adapter(self, adapter: object) -> NoReturn:
        """Raises UnsupportedError."""
        _refuse("LoRA adapters", "feed their weights as inputs")
