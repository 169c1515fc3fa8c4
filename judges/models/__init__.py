"""ONNX models for tests: real, handwritten and random."""
