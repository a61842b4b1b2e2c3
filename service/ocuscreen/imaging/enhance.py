"""Views of a fundus photograph in which its lesions stand out."""

from collections.abc import Callable

import cv2
import numpy as np

from ocuscreen.domain.arrays import Pixels
from ocuscreen.imaging.geometry import field_mask

MID_GREY = 128
CONTRAST = 170
"""Grey levels for each unit of log brightness, so that a halving or doubling just fits."""
LOCAL_SHARE = 0.8
"""How much of the uneven light is removed. The rest still shows a pale or a raised retina."""
BACKGROUND_CELLS = 56
GREEN_GAIN = 2.0
"""CAD-EYE, table 2."""
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 12)  # the 12 keeps dark noise small


def evened(view: Pixels) -> Pixels:
    """Each pixel's brightness over its surroundings', on mid-grey, channel by channel.

    Flash, white balance and pigment cancel in that ratio. Haze and blur do not.
    """
    size, cells = len(view), (BACKGROUND_CELLS, BACKGROUND_CELLS)
    field = field_mask(view).view(np.uint8)
    light = cv2.copyTo(cv2.LUT(view, _LOGARITHMS), field)
    total, count = (
        cv2.GaussianBlur(cv2.resize(x, cells, interpolation=cv2.INTER_AREA), (0, 0), 2.0)
        for x in (light, field.astype(np.float32))
    )
    overall = total.sum(axis=(0, 1)) / (count.sum() + 1e-6)
    background = LOCAL_SHARE * total / (count[..., None] + 1e-6) + (1 - LOCAL_SHARE) * overall
    background = cv2.resize(background.astype(np.float32), (size, size))
    detail = cv2.addWeighted(light, CONTRAST, background, -CONTRAST, MID_GREY, dtype=cv2.CV_8U)
    return cv2.copyTo(detail, field, np.full_like(view, MID_GREY))


def simulated_fluorescence(view: Pixels) -> Pixels:
    """CAD-EYE's picture: green doubled and blue removed. It shows no dye, and so no leak."""
    return cv2.transform(view, np.diag([1, GREEN_GAIN, 0]))


ENHANCEMENTS: dict[str, Callable[[Pixels], Pixels]] = {
    "evened": evened,
    "fluorescence": simulated_fluorescence,
    "plain": lambda view: view,
}
