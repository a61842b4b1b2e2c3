"""Finds the folders that ship with the code."""

from pathlib import Path


def shipped(folder: str) -> Path:
    """Inside the package once installed from a wheel; at the top of a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parents[1] / folder
