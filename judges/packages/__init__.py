"""Real packages that run models through ONNX Runtime's interface."""
