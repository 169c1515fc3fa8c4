"""ONNX's test-data layout: folders of input_N.pb and output_N.pb, which hold values of any type."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper


def fed_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """The inputs that have no initializer."""
    stored = {tensor.name for tensor in model.graph.initializer}
    return [info for info in model.graph.input if info.name not in stored]


def write_values(folder: Path, side: str, infos: Any, values: Any) -> None:
    """`side` is input or output. A value is an array, a list of values, None, or a ready message."""
    folder.mkdir(parents=True, exist_ok=True)
    for index, (info, value) in enumerate(zip(infos, values, strict=False)):
        (folder / f"{side}_{index}.pb").write_bytes(_to_message(info, value).SerializeToString())


def read_values(folder: Path, side: str, infos: Any) -> list[Any]:
    return [
        _from_bytes(info, (folder / f"{side}_{index}.pb").read_bytes()) for index, info in enumerate(infos)
    ]


def _to_message(info: onnx.ValueInfoProto, value: Any) -> Any:
    if hasattr(value, "SerializeToString"):
        return value
    match info.type.WhichOneof("value"):
        case "sequence_type":
            return numpy_helper.from_list(value, info.name)
        case "optional_type":
            return numpy_helper.from_optional(value, info.name)
        case "map_type":
            return numpy_helper.from_dict(value, info.name)
    return numpy_helper.from_array(np.asarray(value), info.name)


def _from_bytes(info: onnx.ValueInfoProto, data: bytes) -> Any:
    match info.type.WhichOneof("value"):
        case "sequence_type":
            return numpy_helper.to_list(onnx.SequenceProto.FromString(data))
        case "optional_type":
            return numpy_helper.to_optional(onnx.OptionalProto.FromString(data))
        case "map_type":
            return numpy_helper.to_dict(onnx.MapProto.FromString(data))
    return numpy_helper.to_array(onnx.TensorProto.FromString(data))
