"""Trains the OCT bundle."""
