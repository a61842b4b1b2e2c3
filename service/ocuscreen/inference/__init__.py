"""Bundles, ONNX Runtime and the batcher."""
