"""`OrtValue` and `IOBinding`, over NumPy arrays."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .errors import BadInputError, Problem, UnsupportedError

if TYPE_CHECKING:
    from .session import InferenceSession
    from .session_options import RunOptions

# By their numbers in ONNX's TensorProto, from 1.
_TYPE_NAMES = (
    *("float", "uint8", "int8", "uint16", "int16", "int32", "int64", "string"),
    *("bool", "float16", "double", "uint32", "uint64", "complex64", "complex128", "bfloat16"),
)
_NUMPY_NAMES = {"float": "float32", "double": "float64", "string": "object"}


def numpy_type(element_type: DTypeLike | int) -> np.dtype[Any]:
    """Of a NumPy type, or of its number in ONNX."""
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    if not 1 <= element_type <= len(_TYPE_NAMES):
        raise UnsupportedError(Problem(f"element type {element_type} cannot be bound", "use `run`"))
    name = _TYPE_NAMES[element_type - 1]
    if name == "bfloat16":
        import ml_dtypes

        element_type = ml_dtypes.bfloat16
    else:
        element_type = _NUMPY_NAMES.get(name, name)
    return numpy_type(element_type)


def _require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise UnsupportedError(Problem(f"there is no device {device_type!r}", "use 'cpu'"))


def _array_at(address: int, shape: Sequence[int], element_type: DTypeLike | int) -> NDArray[Any]:
    dtype = numpy_type(element_type)
    size = math.prod(shape) * dtype.itemsize
    if size and not address:
        raise BadInputError("the address of a bound buffer is 0")
    return np.ndarray(
        tuple(shape), dtype, memoryview((ctypes.c_char * size).from_address(address)) if size else None
    )


def _overwrite(target: NDArray[Any], values: NDArray[Any], what: str) -> None:
    if (target.dtype, target.shape) != (values.dtype, values.shape):
        found, needed = (f"{array.dtype}{list(array.shape)}" for array in (target, values))
        raise BadInputError(f"{what} is {found}, but its contents are {needed}")
    target[...] = values


class OrtValue:
    """A tensor in the CPU's memory, or a sequence of them."""

    def __init__(self, contents: Any) -> None:
        self._contents = contents

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: NDArray[Any], /, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> OrtValue:
        """It shares the memory of a contiguous array."""
        _require_cpu(device_type)
        return cls(np.asarray(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: NDArray[Any], /, onnx_element_type: int) -> OrtValue:
        """The same memory, read as another type of the same width."""
        return cls(np.asarray(data, order="C").view(numpy_type(onnx_element_type)))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike | int,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> OrtValue:
        """New memory."""
        _require_cpu(device_type)
        return cls(np.zeros(shape, numpy_type(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> OrtValue:
        """It shares the memory."""
        return cls(np.from_dlpack(data))

    def numpy(self) -> NDArray[Any]:
        """The tensor, without a copy."""
        if not self.is_tensor():
            raise BadInputError("only a tensor can become an array")
        array: NDArray[Any] = self._contents
        return array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.numpy().__dlpack_device__()

    def data_ptr(self) -> int:
        """The address of the dense elements."""
        self._contents = np.asarray(self.numpy(), order="C")  # a decoder's cache has gaps
        return int(self._contents.ctypes.data)

    def update_inplace(self, data: NDArray[Any] | OrtValue) -> None:
        """Copies elements of the same type and shape into this one's memory."""
        _overwrite(self.numpy(), np.asarray(data), "the OrtValue")

    def device_name(self) -> str:
        return "cpu"

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def element_type(self) -> int:
        """Its number in ONNX's TensorProto."""
        dtype = self.numpy().dtype
        name = "object" if dtype.kind in "SU" else dtype.name
        return 1 + [_NUMPY_NAMES.get(each, each) for each in _TYPE_NAMES].index(name)

    def data_type(self) -> str:
        """Such as "tensor(float)"."""
        if self.is_tensor_sequence() and self._contents:
            return f"seq({OrtValue(self._contents[0]).data_type()})"
        return f"tensor({_TYPE_NAMES[self.element_type() - 1]})"

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def has_value(self) -> bool:
        return self._contents is not None

    def is_tensor(self) -> bool:
        return isinstance(self._contents, np.ndarray)

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._contents, list) and all(
            isinstance(item, np.ndarray) for item in self._contents
        )


class IOBinding:
    """Inputs and outputs for `run_with_iobinding`. Their memory is read and written anew in each run."""

    def __init__(self, session: InferenceSession) -> None:
        self._inputs: dict[str, OrtValue] = {}
        self._outputs: dict[str, OrtValue] = {}
        self._given: set[str] = set()  # the outputs whose memory is the caller's
        self._input_names = {
            port.name for port in session.get_inputs() + session.get_overridable_initializers()
        }

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        if name not in self._input_names:
            raise BadInputError(f"the model has no input {name!r}")
        self._inputs[name] = OrtValue(arr_on_cpu)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """The caller keeps the memory at `buffer_ptr` alive."""
        _require_cpu(device_type)
        self._inputs[name] = OrtValue(_array_at(buffer_ptr, shape, element_type))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without `buffer_ptr`, a run allocates the output, and later ones of that shape reuse it."""
        _require_cpu(device_type)
        if buffer_ptr is None:
            self._outputs[name] = OrtValue(None)
            self._given.discard(name)
        elif element_type is None or shape is None:
            raise BadInputError("a buffer needs its `element_type` and `shape`")
        else:
            self.bind_ortvalue_output(name, OrtValue(_array_at(buffer_ptr, shape, element_type)))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._outputs[name] = ortvalue
        self._given.add(name)

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were bound."""
        return list(self._outputs.values())

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [
            value.numpy().copy() if value.is_tensor() else value._contents for value in self.get_outputs()
        ]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._given.clear()
        self._outputs.clear()

    def synchronize_inputs(self) -> None:
        """Has no effect on the CPU."""

    def synchronize_outputs(self) -> None:
        """Has no effect on the CPU."""

    def _run(self, session: InferenceSession, options: RunOptions | None) -> None:
        if not self._outputs:
            raise BadInputError(Problem("no output is bound", "call `bind_output`"))
        feeds = {name: value._contents for name, value in self._inputs.items()}
        results = session.run(list(self._outputs), feeds, options)
        for (name, target), result in zip(list(self._outputs.items()), results, strict=True):
            if name in self._given or (target.is_tensor() and target.numpy().shape == np.shape(result)):
                _overwrite(target.numpy(), result, f"the buffer for output {name!r}")
            else:
                self._outputs[name] = OrtValue(result)
