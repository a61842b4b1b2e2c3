"""Manifests, statistics, threshold fitting and validation reports."""
