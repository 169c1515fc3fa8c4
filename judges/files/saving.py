"""Small models and folders for the tests of saving."""

import numpy as np
import onnx
import onnx.parser

X = np.ones((1, 32), np.float32)


def weight(value):
    return np.full((32, 32), value, np.float32)


def save_model(path, value, location=None):
    """Computes X @ weight(value). The weight's name differs too, so mixed old and new files fail to load."""
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 17]>
        g (float[1,32] x) => (float[1,32] y, float[1,32] z) {{ y = MatMul(x, w{value})  z = Neg(y) }}""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight(value), f"w{value}"))
    onnx.save(model, path, save_as_external_data=location is not None, location=location)
    return path


def weight_in(path):
    return onnx.numpy_helper.to_array(onnx.load(path, format="protobuf").graph.initializer[0])[0, 0]


def contents_of(folder):
    """Each file's bytes, and None for each folder and each link that leads nowhere."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in sorted(folder.rglob("*"))
    }


def restore(folder, contents):
    for path in sorted(folder.rglob("*"), reverse=True):
        path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()
    for name, data in contents.items():
        (folder / name).mkdir() if data is None else (folder / name).write_bytes(data)
