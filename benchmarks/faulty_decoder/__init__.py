"""Pictures that break the decoder of a process started with `environment`."""

import io
import os
from pathlib import Path

from PIL import Image

WIDTHS = {"crash": 331, "hang": 332, "kill": 333}
"""As `sitecustomize.py` has them."""


def environment() -> dict[str, str]:
    paths = str(Path(__file__).parent), os.environ.get("PYTHONPATH")
    return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def fatal_jpeg(fault: str, shade: int = 0) -> bytes:
    Image.new("RGB", (WIDTHS[fault], 300), (150, shade, 40)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()
