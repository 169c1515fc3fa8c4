from collections.abc import Sequence
from typing import Any, TypeAlias, final

from typing_extensions import disjoint_base

from .model import Port
from .reports import CheckReport, InferReport, Report, SimplifyReport

__version__: str
NEWEST_OPSET: int
OLDEST_OPSET: int

_Inputs: TypeAlias = bytes | dict[str, Any]
_Doubts: TypeAlias = tuple[str, ...]  # the lines of `not_verified` that deserve a warning

@final
class Model:
    is_translation: bool
    def inputs(self) -> tuple[Port, ...]: ...
    def outputs(self) -> tuple[Port, ...]: ...
    def opsets(self) -> dict[str, int]: ...
    def node_count(self) -> int: ...
    def to_bytes(self) -> bytes: ...
    def save(self, path: bytes, /) -> tuple[str, ...]: ...
    def save_binary(self, path: bytes, /) -> None: ...
    def with_outputs(self, order: list[tuple[int, str]], /) -> Model: ...

@final
class Source:
    def __init__(
        self,
        path: bytes,
        model: Model | bytes | None,
        params: bytes,
        shapes: list[str],
        dtypes: list[str],
        outputs: list[str],
        max_memory: int,
    ) -> None: ...

def load(source: Source, /) -> tuple[Model, Report, _Doubts]: ...
def convert(
    source: Source,
    output: bytes,
    opset: int | None,
    without: list[str],
    inputs: _Inputs,
    verify: bool,
    float16: bool,
) -> tuple[Model, Report, _Doubts]: ...
def simplify(
    source: Source,
    output: bytes,
    skip: list[str],
    max_growth: int | None,
    keep_defaults: bool,
    inputs: _Inputs,
    verify: bool,
    float16: bool,
) -> tuple[Model, SimplifyReport, _Doubts]: ...
def infer_shapes(source: Source, output: bytes, /) -> tuple[Model, InferReport, _Doubts]: ...
def extract(
    source: Source, output: bytes, start: list[str], end: list[str], inputs: _Inputs, verify: bool, /
) -> tuple[Model, Report, _Doubts]: ...
def check(source: Source, /) -> CheckReport: ...
def diff(source: Source, other: Source, inputs: _Inputs, /) -> Report: ...
def weight_names(params: bytes, /) -> tuple[str, ...]: ...
def pass_names() -> tuple[str, ...]: ...
def with_own_weights(model: Model, /) -> Model: ...

_SessionPort: TypeAlias = tuple[str, str, list[int | str | None]]

@disjoint_base
class RunControl:
    terminate: bool

@final
class Session:
    def __init__(self, model: Model, threads: int, max_memory: int, /) -> None: ...
    def run(
        self, output_names: Sequence[str] | None, feeds: dict[str, Any], control: RunControl | None, /
    ) -> list[Any]: ...
    def inputs(self) -> list[_SessionPort]: ...
    def defaults(self) -> list[_SessionPort]: ...
    def outputs(self) -> list[_SessionPort]: ...
    def metadata(self) -> dict[str, Any]: ...
