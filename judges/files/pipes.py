"""Hands a file over through a named pipe."""

import os
import tempfile
import threading
from pathlib import Path


def fifo_of(file):
    """It has one writer, so a second reader would wait for ever."""
    fifo = Path(tempfile.mkdtemp(dir=file.parent)) / "fifo"
    os.mkfifo(fifo)
    threading.Thread(target=fifo.write_bytes, args=[file.read_bytes()], daemon=True).start()
    return fifo
