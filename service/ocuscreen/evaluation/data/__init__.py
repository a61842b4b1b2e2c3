"""Labelled data: manifests of images, their masks, and tables of measurements."""
