"""Drawing helpers that the photograph's and the scan's overlays share."""

import textwrap
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import ImageDraw, ImageFont

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import DISCLAIMER, SIDE_CAVEAT, ImageResult, is_side_judged
from ocuscreen.domain.vocabulary import Status, Triage

CAPTION_PX, MARGIN_PX = 170, 14
HEAT_OPACITY = 0.6
COLOURS = {Triage.GREEN: "#3fb950", Triage.YELLOW: "#f2cc30", Triage.RED: "#ff5f56"}
TEXT = "#d0d4da"


def heat_layer(level: Floats) -> tuple[Pixels, Floats]:
    """Returns a heat map's colours and opacity. `level` is 0 to 1."""
    colours = cv2.applyColorMap((level * 255).astype(np.uint8), cv2.COLORMAP_TURBO)[..., ::-1]
    return colours, HEAT_OPACITY * np.minimum(1, 2.5 * level)[..., None]


def blend_heat(pixels: Pixels, level: Floats) -> Pixels:
    """Blends a heat map over a grey copy of the image: warm colours are lost on a red retina."""
    colours, opacity = heat_layer(level)
    blended: Pixels = (pixels[..., 1:2] * (1 - opacity) + colours * opacity).astype(np.uint8)
    return blended


def label(draw: ImageDraw.ImageDraw, words: str, left: int, top: int) -> None:
    font, corner = ImageFont.load_default(14), (left + 6, top + 4)
    draw.rectangle((left, top, draw.textbbox(corner, words, font)[2] + 6, top + 23), "black")
    draw.text(corner, words, "white", font)


def caption(
    draw: ImageDraw.ImageDraw,
    top: int,
    image: ImageResult,
    finding: Finding,
    status: Status | None,
    figures: Sequence[str],
    notes: Sequence[str],
) -> None:
    """Writes the finding's result under an overlay.

    `figures` follow the probability and the uncertainty; `notes` are whole sentences.
    """
    result = image.findings[finding]
    top += MARGIN_PX
    draw.rectangle((MARGIN_PX, top + 3, MARGIN_PX + 18, top + 21), COLOURS[result.triage])
    headline = f"{image.side}: {finding.label} {result.wording} ({result.triage})"
    draw.text((MARGIN_PX + 28, top), headline, "white", ImageFont.load_default(22))
    first = [f"Probability {result.probability:.2f}", f"uncertainty {result.uncertainty:.2f}"]
    failed = "" if image.quality.gradable else " The image failed the quality gate."
    judged = f" {SIDE_CAVEAT}." if is_side_judged(image) else ""
    lines = [
        f"{', '.join([*first, *figures])}.{failed}{judged}",
        *textwrap.wrap(" ".join(notes), 130, max_lines=3),
        f"The automated result; the {status} report prevails. {DISCLAIMER}"
        if status
        else DISCLAIMER,
    ]
    font = ImageFont.load_default(15)
    draw.multiline_text((MARGIN_PX, top + 36), "\n".join(lines), TEXT, font, spacing=7)
