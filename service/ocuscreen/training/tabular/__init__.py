"""Trains the small networks over tables of numbers."""
