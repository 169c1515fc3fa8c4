"""What ONNX Runtime has in its native module."""
