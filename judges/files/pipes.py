"""Hands a file over through a named pipe."""

import os
import tempfile
import threading
from pathlib import Path


def fifo_of(file):
    """A named pipe with the file's contents. They are written once, so a second read would block."""
    fifo = Path(tempfile.mkdtemp(dir=file.parent)) / "fifo"
    os.mkfifo(fifo)
    threading.Thread(target=fifo.write_bytes, args=[file.read_bytes()], daemon=True).start()
    return fifo
