"""Writes the seeds of each fuzz target into FOLDER/TARGET, from the project's own test files.

FOLDER/models must hold the models that the unit tests recorded: see tests/unit/support/seeds.h.
"""

import io
import json
import lzma
import math
import struct
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/judged/data"
DIGITS = ROOT / "examples/digits"
MAX_BYTES = 16384  # as in run.sh
MXNET_TYPES = {
    "float32": "f",
    "float64": "d",
    "float16": "e",
    "uint8": "B",
    "int32": "i",
    "int8": "b",
    "int64": "q",
}


def contents_of(folder: Path, pattern: str) -> Iterator[bytes]:
    return (path.read_bytes() for path in sorted(folder.rglob(pattern)))


def zipped(members: dict[str, bytes], compression: int = zipfile.ZIP_STORED) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, contents in members.items():
            archive.writestr(zipfile.ZipInfo(name), contents, compression)
    return buffer.getvalue()


def tarred(members: dict[str, bytes], compressed: bool) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz" if compressed else "w") as archive:
        for name, contents in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    return buffer.getvalue()


def npy(
    descr: str, shape: tuple[int, ...], elements: bytes, fortran: bool = False, version: int = 1
) -> bytes:
    header = repr({"descr": descr, "fortran_order": fortran, "shape": shape}).encode() + b"\n"
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    return b"\x93NUMPY" + bytes([version, 0]) + length + header + elements


def field(number: int, value: int | bytes) -> bytes:
    """A protobuf field, for numbers up to 15 and values and lengths up to 127."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    return bytes([number << 3 | 2, len(value)]) + value


def value_files() -> Iterator[bytes]:
    tensor = field(1, 2) + field(2, 1) + field(8, b"x") + field(9, struct.pack("<2f", 1, 2))
    sequence = field(1, b"s") + field(2, 1) + field(3, tensor) * 2
    mapping = field(2, 7) + field(3, 4) + field(3, 5) + field(5, sequence)
    yield b"--value float[]\n" + tensor
    yield b"--value seq(float[])\n" + sequence
    yield b"--value optional(seq(float[]))\n" + field(2, 3) + field(5, sequence)
    yield b"--value map(int64, float[])\n" + mapping
    yield b"--value seq(map(int64, float[]))\n" + field(2, 4) + field(6, mapping)


def unusual_models() -> Iterator[bytes]:
    """Models with what ONNX text cannot express: external data and a sparse initializer."""
    described = field(1, 2) + field(2, 1) + field(8, b"w")
    place = {b"location": b"weights.data", b"offset": b"8", b"length": b"8"}
    external = b"".join(field(13, field(1, key) + field(2, value)) for key, value in place.items())
    indices = field(1, 2) + field(2, 7) + field(7, b"\1\3")
    sparse = field(1, described + field(9, bytes(8))) + field(2, indices) + field(3, 2) + field(3, 3)
    for weights in (field(5, described + external + field(14, 1)), field(15, sparse)):
        yield field(1, 8) + field(7, weights + field(12, field(1, b"w"))) + field(8, field(2, 17))


def text_models() -> Iterator[bytes]:
    yield from contents_of(ROOT / "examples", "*.onnxtxt")
    yield from contents_of(DATA, "*.onnxtxt")


def onnx_seeds(models: Path) -> Iterator[bytes]:
    arrays = [
        npy("<f4", (2, 3), bytes(24)),
        npy(">i2", (2, 1, 3), bytes(12), fortran=True, version=2),
        npy("|b1", (), b"\1"),
        npy("<U2", (2,), "abcd".encode("utf-32-le"), version=3),
        npy("|S3", (1, 2), b"abcde\0", fortran=True),
        npy("<c8", (0, 4), b""),
    ]
    yield from arrays
    yield zipped({f"x{number}.npy": array for number, array in enumerate(arrays)})
    yield from contents_of(DIGITS, "*.npz")
    yield from (b"--shape data=batch,3,224,224", b"--shape 2*n+1,?,(h+1)//2", b"--dtype data=float32")
    yield from value_files()
    yield from unusual_models()
    yield from text_models()
    # Most recorded models exercise the file readers in the same way.
    yield from list(contents_of(models, "*"))[::7]


def mxnet_shape(sizes: list[int]) -> bytes:
    return struct.pack(f"<i{len(sizes)}q", len(sizes), *sizes)


def dense_record(dtype: str, sizes: list[int]) -> bytes:
    device_and_type = struct.pack("<3i", 1, 0, list(MXNET_TYPES).index(dtype))
    ones = struct.pack("<" + MXNET_TYPES[dtype], 1) * math.prod(sizes)
    return struct.pack("<Ii", 0xF993FAC9, 0) + mxnet_shape(sizes) + device_and_type + ones


def sparse_record(storage: int, stored: list[int], indices: list[list[int]]) -> bytes:
    """The .params record of a sparse 3 by 2 float array."""
    header = struct.pack("<Ii", 0xF993FAC9, storage) + mxnet_shape(stored) + mxnet_shape([3, 2])
    described = b"".join(struct.pack("<i", 6) + mxnet_shape([len(each)]) for each in indices)
    listed = b"".join(struct.pack(f"<{len(each)}q", *each) for each in indices)
    return header + struct.pack("<3i", 1, 0, 0) + described + bytes(4 * math.prod(stored)) + listed


def params(records: dict[str, bytes]) -> bytes:
    names = b"".join(struct.pack("<Q", len(name)) + name.encode() for name in records)
    count = struct.pack("<Q", len(records))
    return struct.pack("<2Q", 0x112, 0) + count + b"".join(records.values()) + count + names


def recorded_checkpoints() -> Iterator[bytes]:
    for packed in contents_of(DATA / "mxnet", "*.json.xz"):
        for case in json.loads(lzma.decompress(packed)).values():
            weights = {
                name: dense_record(array["dtype"], array["shape"])
                for name, array in case["weights"].items()
                if array["dtype"] in MXNET_TYPES
            }
            symbol = case["symbol"]
            shapes = "\n".join(case.get("shapes", [])).encode()
            # One output at a time, so that a fault in one operator does not hide the others.
            for head in symbol["heads"]:
                text = json.dumps(symbol | {"heads": [head]}, separators=(",", ":")).encode()
                yield b"\0".join([text, shapes, params(weights) if weights else b""])


def mxnet_seeds() -> Iterator[bytes]:
    yield from recorded_checkpoints()
    yield from (symbol + b"\0data=1,3,8,8" for symbol in contents_of(DATA / "mxnet", "*-symbol.json"))
    legacy = struct.pack("<2I3i", 1, 2, 1, 0, 0) + bytes(8)
    rows, csr = sparse_record(1, [2, 2], [[0, 2]]), sparse_record(2, [2], [[0, 1, 1, 2], [1, 0]])
    yield params({"arg:a": legacy, "arg:b": rows, "aux:c": csr, "d": dense_record("int8", [2])})

    nodes = [{"op": "null", "name": name, "inputs": []} for name in ("data", "w")]
    nodes.append({"op": "broadcast_add", "name": "sum", "inputs": [[0, 0], [1, 0]]})
    symbol = json.dumps({"nodes": nodes, "arg_nodes": [0, 1], "heads": [[2, 0]]}).encode()
    files = {"net-symbol.json": symbol, "net-0001.params": params({"arg:w": dense_record("float32", [4])})}
    yield from (zipped(files), tarred(files, False), tarred({"model_algo-1": zipped(files)}, True))
    folder = {
        "w/format.npy": npy("|S3", (), b"csr"),
        "w/shape.npy": npy("<i8", (2,), struct.pack("<2q", 1, 4)),
        "w/data.npy": npy("<f4", (1,), bytes(4)),
        "w/indices.npy": npy("<i8", (1,), struct.pack("<q", 2)),
        "w/indptr.npy": npy("<i8", (2,), struct.pack("<2q", 0, 1)),
    }
    yield symbol + b"\0n,4\0" + zipped(folder, zipfile.ZIP_DEFLATED)


def profile_seeds() -> Iterator[bytes]:
    """Each shipped profile, in pieces that are short enough to fuzz."""
    for text in contents_of(ROOT / "src/target/profiles", "*.json"):
        profile = json.loads(text)
        operators = list(profile.pop("operators", {}).items())
        for first in range(0, len(operators) + 1, 40):
            piece = profile | {"operators": dict(operators[first : first + 6])}
            if "avoid" in profile:
                piece["avoid"] = profile["avoid"][first // 40 :][:3]
            yield json.dumps(piece).encode()


def write(folder: Path, seeds: list[bytes]) -> None:
    folder.mkdir(exist_ok=True)
    for number, seed in enumerate(seed for seed in seeds if len(seed) <= MAX_BYTES):
        (folder / str(number)).write_bytes(seed)


def main() -> None:
    folder = Path(sys.argv[1])
    models = folder / "models"
    whole_models = [*text_models(), *unusual_models(), *contents_of(models, "*.onnx")]
    write(folder / "onnx", list(onnx_seeds(models)))
    write(folder / "mxnet", list(mxnet_seeds()))
    write(folder / "profile", list(profile_seeds()))
    write(folder / "rewrite", whole_models)
    write(folder / "run", whole_models)


if __name__ == "__main__":
    main()
