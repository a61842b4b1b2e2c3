"""Draws one image's evidence: the photograph, its disc enlarged, the heat map and a caption."""

import textwrap

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ocuscreen.domain.arrays import Pixels
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import DISCLAIMER, Disc, HeatMap, ImageResult
from ocuscreen.domain.vocabulary import Status, Triage
from ocuscreen.imaging.decode import Picture
from ocuscreen.imaging.geometry import Square, cut, field_of_view, resize

WHOLE_PX, PANEL_PX, CAPTION_PX, MARGIN_PX = 640, 320, 156, 14
HEAT_OPACITY = 0.6
COLOURS = {Triage.GREEN: "#3fb950", Triage.YELLOW: "#f2cc30", Triage.RED: "#ff5f56"}
DISC_COLOUR, CUP_COLOUR = "#33e0ff", "#1b3cff"


def draw_overlay(
    picture: Picture, image: ImageResult, finding: Finding, status: Status | None = None
) -> Image.Image:
    assert image.disc, "a finding always comes with its disc"
    canvas = Image.new("RGB", (WHOLE_PX + PANEL_PX, WHOLE_PX + CAPTION_PX))
    draw = ImageDraw.Draw(canvas)
    heat = image.heat_maps.get(finding)
    field = field_of_view(picture.pixels).snapped().scaled(picture.shrink)
    crop = Square(heat.x, heat.y, heat.side) if heat else _around(image.disc)

    def view(region: Square, size: int) -> Pixels:
        return cut(picture.pixels, region.scaled(1 / picture.shrink), size)

    canvas.paste(Image.fromarray(view(field, WHOLE_PX)))
    corners = field.locate(crop.place(np.array([[0.0, 0.0], [1.0, 1.0]]))) * WHOLE_PX
    draw.rectangle(corners.ravel().tolist(), outline="white")
    enlarged = view(crop, PANEL_PX)
    canvas.paste(_outlined(enlarged, crop, image.disc), (WHOLE_PX, 0))
    _label(draw, "Disc and cup", 0)
    if heat:
        canvas.paste(Image.fromarray(_heated(enlarged, heat)), (WHOLE_PX, PANEL_PX))
        _label(draw, "What the answer rests on (Grad-CAM)", PANEL_PX)
    _caption(draw, image, finding, status)
    return canvas


def _around(disc: Disc) -> Square:
    outline = np.array(disc.disc_outline)
    x, y = outline.mean(axis=0)
    return Square(x, y, 2 * np.ptp(outline, axis=0).max())


def _outlined(pixels: Pixels, region: Square, disc: Disc) -> Image.Image:
    smoothing = 2  # Pillow draws lines without anti-aliasing
    panel = Image.fromarray(resize(pixels, smoothing * PANEL_PX, smoothing * PANEL_PX))
    for outline, colour in ((disc.disc_outline, DISC_COLOUR), (disc.cup_outline, CUP_COLOUR)):
        points = region.locate(np.array([*outline, outline[0]])) * panel.width
        ImageDraw.Draw(panel).line(points.ravel().tolist(), colour, width=3, joint="curve")
    return panel.reduce(smoothing)


def _heated(pixels: Pixels, heat: HeatMap) -> Pixels:
    """Over a grey copy, because warm colours are lost on a red retina."""
    level = resize(np.array(heat.rows, np.float32) / 100, PANEL_PX, PANEL_PX).clip(0, 1)
    colours = cv2.applyColorMap((level * 255).astype(np.uint8), cv2.COLORMAP_TURBO)[..., ::-1]
    opacity = HEAT_OPACITY * np.minimum(1, 2.5 * level)[..., None]
    blended: Pixels = (pixels[..., 1:2] * (1 - opacity) + colours * opacity).astype(np.uint8)
    return blended


def _label(draw: ImageDraw.ImageDraw, words: str, top: int) -> None:
    font, corner = ImageFont.load_default(14), (WHOLE_PX + 6, top + 4)
    draw.rectangle((WHOLE_PX, top, draw.textbbox(corner, words, font)[2] + 6, top + 23), "black")
    draw.text(corner, words, "white", font)


def _caption(
    draw: ImageDraw.ImageDraw, image: ImageResult, finding: Finding, status: Status | None
) -> None:
    assert image.disc
    result = image.findings[finding]
    top = WHOLE_PX + MARGIN_PX
    draw.rectangle((MARGIN_PX, top + 3, MARGIN_PX + 18, top + 21), COLOURS[result.triage])
    headline = f"{image.side}: {finding.label} {result.wording} ({result.triage})"
    draw.text((MARGIN_PX + 28, top), headline, "white", ImageFont.load_default(22))
    unseen = ", ".join(other.label for other in Finding if other not in image.findings)
    lines = [
        f"Probability {result.probability:.2f}, uncertainty {result.uncertainty:.2f}, "
        f"vertical cup-to-disc ratio {image.disc.vertical_cdr:.2f}."
        + ("" if image.quality.gradable else " The image failed the quality gate."),
        *textwrap.wrap(f"Not assessed: {unseen}.", 120),
        f"{status.capitalize()} report. {DISCLAIMER}" if status else DISCLAIMER,
    ]
    font = ImageFont.load_default(15)
    draw.multiline_text((MARGIN_PX, top + 36), "\n".join(lines), "#d0d4da", font, spacing=8)
