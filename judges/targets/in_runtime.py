"""Usage: in_runtime.py DRIVER OUTPUT_NAME...

Runs model.onnx on inputs.npz and writes outputs.npz, all in the current folder and in a runtime's own Python.
"""

import runpy
import sys
from typing import Any

import numpy as np


def as_array(output: Any) -> Any:
    """ZipMap's list of maps becomes an array of [rows, sorted keys]."""
    is_zipped = isinstance(output, list)
    return np.asarray([[row[key] for key in sorted(row)] for row in output] if is_zipped else output)


if __name__ == "__main__":
    driver, *output_names = sys.argv[1:]
    with np.load("inputs.npz") as inputs:
        samples = [dict(inputs)]
    (outputs,) = runpy.run_path(driver)["run"]("model.onnx", samples, output_names)
    np.savez("outputs.npz", *map(as_array, outputs))
