"""Trains the networks that read fundus photographs."""
