"""The outputs that were recorded from MXNet for small graphs."""

import json
import lzma

import numpy as np

from judges.paths import DATA

# Written by tools/record_mxnet/operators.py.
ANSWERS = {
    name: case
    for path in sorted((DATA / "mxnet/answers").glob("*.json.xz"))
    for name, case in json.loads(lzma.decompress(path.read_bytes())).items()
}

# Written by tools/record_mxnet/int8.py.
INT8_ANSWERS = json.loads(lzma.decompress((DATA / "mxnet/int8.json.xz").read_bytes()))


def decoded(array):
    numbers = np.array(array["values"].split(), array["dtype"].replace("bool", "uint8"))
    return numbers.astype(array["dtype"]).reshape(array["shape"])


def decoded_by_name(arrays):
    return {name: decoded(array) for name, array in arrays.items()}
