"""Draws the example's images, each above the digits that nnferry and MXNet read in it.

Exits with 1 if they disagree. Uses only the standard library, so that the demo needs nothing from PyPI.
"""

import argparse
import struct
import sys
import zipfile
from pathlib import Path

HERE = Path(__file__).parent
SIDE = 8
CLASSES = 10
IMAGES_PER_ROW = 6
SHADES = " .+#@"

Row = tuple[float, ...]


def read_rows(path: Path, name: str, length: int) -> list[Row]:
    """A float32 array of an .npz file, cut into rows."""
    with zipfile.ZipFile(path) as archive:
        npy = archive.read(f"{name}.npy")
    (header_size,) = struct.unpack_from("<H", npy, offset=8)
    return list(struct.iter_unpack(f"<{length}f", npy[10 + header_size :]))


def read_digits(path: Path) -> list[int]:
    return [row.index(max(row)) for row in read_rows(path, "softmax_output", CLASSES)]


def draw(image: Row) -> list[str]:
    pixels = "".join(SHADES[round(ink * (len(SHADES) - 1))] for ink in image)
    return [pixels[start : start + SIDE] for start in range(0, len(pixels), SIDE)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outputs", type=Path, help="the .npz that `nnferry run -o` wrote for inputs.npz")
    ours = read_digits(parser.parse_args().outputs)
    recorded = read_digits(HERE / "mxnet-outputs.npz")
    images = read_rows(HERE / "inputs.npz", "data", SIDE * SIDE)

    cards = [
        [*draw(image), f"nnferry {our_digit}", f"MXNet   {their_digit}"]
        for image, our_digit, their_digit in zip(images, ours, recorded, strict=True)
    ]
    for first in range(0, len(cards), IMAGES_PER_ROW):
        print()
        for line in zip(*cards[first : first + IMAGES_PER_ROW], strict=True):
            print("".join(part.ljust(SIDE + 5) for part in line).rstrip())

    agreeing = sum(our_digit == their_digit for our_digit, their_digit in zip(ours, recorded, strict=True))
    print(f"\nnnferry and MXNet read the same digit in {agreeing} of {len(images)} images.")
    return 0 if agreeing == len(images) else 1


if __name__ == "__main__":
    sys.exit(main())
