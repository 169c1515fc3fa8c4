"""Code that imports MXNet. It runs in MXNet's own Python, which has an old NumPy and no ONNX Runtime."""
