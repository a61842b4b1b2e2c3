"""Runs graphs on an NVIDIA GPU: loading, half precision, batching and a self-test."""
