"""Used only where ONNX Runtime is not installed: the one part of its tools that running models needs."""
