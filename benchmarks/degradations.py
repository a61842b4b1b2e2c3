"""Ways to degrade a photograph, export a scan, or draw a foreign picture, for `benchmarks.gate`.

They share no code with the examples that the gate was fitted on. Lengths are pixels at 512.
"""

from collections.abc import Callable

import cv2
import numpy as np
import skimage.data
from numpy.random import Generator
from PIL import Image, ImageDraw

from benchmarks.robustness import saved
from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.imaging.geometry import aperture, lit, resize

SIDE = 512
Change = Callable[[Pixels, Generator], Pixels]


def _bytes(levels: Floats) -> Pixels:
    return levels.clip(0, 255).round().astype(np.uint8)


def _behind_the_aperture(view: Pixels, kernel: Floats, rng: Generator) -> Pixels:
    """Blurs as optics do: the field's edge stays sharp, and the sensor's noise comes after."""
    field = lit(view)[..., None].astype(np.float32)
    total, count = (cv2.filter2D(x, -1, kernel / kernel.sum()) for x in (view * field, field))
    return _bytes(field * (total / (count[..., None] + 1e-3) + rng.normal(0, 1.5, view.shape)))


def gaussian(sigma: float) -> Change:
    return lambda view, _: cv2.GaussianBlur(view, (0, 0), sigma)


def defocus(radius: int) -> Change:
    disc = aperture(2 * radius + 1).astype(np.float32)
    return lambda view, rng: _behind_the_aperture(view, disc, rng)


def shake(length: int) -> Change:
    def change(view: Pixels, rng: Generator) -> Pixels:
        line = np.zeros((length, length), np.float32)
        line[length // 2] = 1
        turn = cv2.getRotationMatrix2D((length // 2, length // 2), rng.uniform(0, 180), 1)
        return _behind_the_aperture(view, cv2.warpAffine(line, turn, line.shape), rng)

    return change


def haze(share: float) -> Change:
    veil = np.array([200, 180, 160])
    return lambda view, _: _bytes(lit(view)[..., None] * ((1 - share) * view + share * veil))


def shadow(depth: float) -> Change:
    """Over the middle of the field, as behind a small pupil."""
    offsets = np.linspace(-1, 1, SIDE)
    patch = np.exp(-((np.hypot(offsets[:, None], offsets) / 0.42) ** 4))[..., None]
    return lambda view, _: _bytes(view * (1 - depth * patch))


def noise(sigma: float) -> Change:
    return lambda view, rng: _bytes(view + lit(view)[..., None] * rng.normal(0, sigma, view.shape))


LADDERS = {
    "Gaussian blur": (gaussian, (1, 1.5, 2, 3, 5)),
    "defocus": (defocus, (2, 4, 6, 9)),
    "shake": (shake, (7, 15, 25)),
    "haze": (haze, (0.2, 0.4, 0.6, 0.8)),
    "shadow": (shadow, (0.4, 0.7, 0.95)),
    "noise": (noise, (4, 8, 16)),
}


def encoded(pixels: Pixels, kind: str = "JPEG") -> bytes:
    return saved(Image.fromarray(pixels), kind, quality=92)


def _beside_localiser(scan: Pixels, *, is_round: bool, is_left: bool) -> Pixels:
    side = len(scan)
    retina = skimage.data.retina() if is_round else skimage.data.retina()[300:1100, 100:900]
    localiser = np.dstack([resize(retina[..., 1], side, side)] * 3)
    cv2.line(localiser, (0, side // 2), (side, side // 2), (0, 255, 0), 2)
    return np.hstack([localiser, np.dstack([scan] * 3)][:: 1 if is_left else -1])


def _on_page(picture: Pixels, size: tuple[int, int], colour: str) -> bytes:
    page = Image.new("RGB", (size[0] + picture.shape[1], size[1] + len(picture)), colour)
    ImageDraw.Draw(page).text((40, 20), "Macula line scan   Signal 8/10", "grey", font_size=28)
    page.paste(Image.fromarray(picture), (size[0] // 3, size[1] // 3))
    return encoded(np.asarray(page))


def _with_information_bar(picture: Pixels) -> Pixels:
    framed = np.pad(picture, ((0, 100), (0, 0), (0, 0)))
    cv2.putText(framed, "IR&OCT 30 ART(9) Q: 28", (10, len(framed) - 40), 0, 0.7, (255, 255, 255))
    return framed


EXPORTS: dict[str, Callable[[Pixels], bytes]] = {
    "beside a round localiser": lambda scan: encoded(
        _beside_localiser(scan, is_round=True, is_left=False)
    ),
    "with a square localiser and a bar": lambda scan: encoded(
        _with_information_bar(_beside_localiser(scan, is_round=False, is_left=True))
    ),
    "on a printed page": lambda scan: _on_page(scan, (600, 1000), "white"),
    "in a viewer, with its localiser": lambda scan: _on_page(
        _beside_localiser(scan, is_round=False, is_left=True), (400, 300), "#30343c"
    ),
    "linear, in 16 bits": lambda scan: encoded(
        np.asarray(65535 * (scan / 255) ** 4 + 0.5, np.uint16), "PNG"
    ),
}
