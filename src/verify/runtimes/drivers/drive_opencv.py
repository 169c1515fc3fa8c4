"""The dnn module of OpenCV 4 and 5. real_runtime.py describes a driver."""

from typing import Any, Dict, Iterator, List

import cv2
import numpy as np

VERSION: str = cv2.__version__
TAKES_ONLY_FLOATS = int(VERSION.split(".")[0]) < 5


def as_blob(array: Any) -> Any:
    if TAKES_ONLY_FLOATS:
        array = array.astype(np.float32)
    # Otherwise OpenCV 4 takes an array of three axes for a picture, and its last axis for the channels.
    return cv2.Mat(array, wrap_channels=False) if array.ndim == 3 else array


def run(path: str, samples: List[Dict[str, Any]], output_names: List[str]) -> Iterator[List[Any]]:
    net = cv2.dnn.readNetFromONNX(path)
    for sample in samples:
        for name, array in sample.items():
            net.setInput(as_blob(array), name)
        yield list(net.forward(output_names))
