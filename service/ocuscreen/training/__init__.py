"""Recipes, networks, the training loop and export: all the torch."""
