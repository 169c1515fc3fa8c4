"""The onnx package's backend test cases."""
