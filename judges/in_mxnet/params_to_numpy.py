"""Saves the arrays of the Nth file as FOLDER/N.npz.

python -m judges.in_mxnet.params_to_numpy FOLDER PARAMS...
"""

import sys
from pathlib import Path

from judges.in_mxnet.record_corpus import load_weights
from judges.in_mxnet.run_checkpoint import save_arrays

if __name__ == "__main__":
    folder, *paths = sys.argv[1:]
    for index, path in enumerate(paths):
        save_arrays(Path(folder, f"{index}.npz"), load_weights(path))
