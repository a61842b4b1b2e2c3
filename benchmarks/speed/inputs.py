"""Files as a camera writes them."""

import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ocuscreen.imaging.decode import decode
from ocuscreen.imaging.geometry import cut, field_of_view
from ocuscreen.inference.runtime import cores

SIZES = {"0.3": (640, 480), "3": (2048, 1536), "24": (6000, 4000)}
"""By megapixels."""


@dataclass(frozen=True)
class Inputs:
    photographs: list[Path]
    scale: float
    files: int
    _made: dict[tuple[str, int], list[bytes]] = field(default_factory=dict)

    def count(self, usual: int) -> int:
        return max(2, round(usual * self.scale))

    def jpegs(self, megapixels: str, count: int = 16) -> list[bytes]:
        sources = self.photographs or [Path(str(files("skimage") / "data" / "retina.jpg"))]
        if (megapixels, count) not in self._made:
            with ThreadPoolExecutor(cores()) as pool:
                chosen, size = islice(cycle(sources), count), SIZES[megapixels]
                made = pool.map(_camera_jpeg, chosen, [size] * count, range(count))
                self._made[megapixels, count] = list(made)
        return self._made[megapixels, count]


def _camera_jpeg(source: Path, size: tuple[int, int], seed: int) -> bytes:
    """Scales a photograph up and adds sensor noise, which is what makes a JPEG slow to decode."""
    pixels = decode(source).pixels
    view = Image.fromarray(cut(pixels, field_of_view(pixels), size[1]))
    clean = np.asarray(ImageOps.pad(view, size))
    noise = np.random.default_rng(seed).standard_normal(clean.shape, np.float32) * 2.5
    buffer = io.BytesIO()
    Image.fromarray((clean + noise).clip(0, 255).astype(np.uint8)).save(buffer, "JPEG", quality=95)
    return buffer.getvalue()
