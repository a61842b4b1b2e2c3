"""Reference outlines: a grey picture with 128 on the disc's rim and 255 on its cup."""

from pathlib import Path

import numpy as np
from PIL import Image

from ocuscreen.domain.arrays import Pixels


def read_mask(path: Path, width: int, height: int) -> Pixels:
    """Rows x columns x (disc, cup), 255 inside. The cup is empty where only the disc was drawn."""
    with Image.open(path) as image:
        grey = np.asarray(image.convert("L").resize((width, height), Image.Resampling.NEAREST))
    return np.stack([grey > 64, grey > 192], axis=-1).astype(np.uint8) * 255
