"""Random one-node models, by family of operators, and their comparison with ONNX Runtime."""
