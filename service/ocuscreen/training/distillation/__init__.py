"""Trains a large network on the whole photograph, and a small one from its answers."""
