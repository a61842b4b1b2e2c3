"""The pictures of a result: overlays, heat-map layers, plain JPEGs and simulated fluorescence."""

import io
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from ocuscreen.domain.amd import Biomarker
from ocuscreen.domain.arrays import Pixels
from ocuscreen.domain.errors import NotFound
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import ImageResult, Screening, by_eye, deciding
from ocuscreen.domain.vocabulary import Modality, Status
from ocuscreen.imaging.enhance import simulated_fluorescence
from ocuscreen.imaging.geometry import cut, field_of_view, resize
from ocuscreen.imaging.picture import Picture
from ocuscreen.reports import photograph_overlay, scan_overlay
from ocuscreen.reports.drawing import CAPTION_PX, COLOURS, MARGIN_PX, heat_layer
from ocuscreen.reports.photograph_overlay import draw_photograph_overlay
from ocuscreen.reports.scan_overlay import draw_scan_overlay, scan_levels

DRAWINGS = {Modality.FUNDUS: draw_photograph_overlay, Modality.OCT: draw_scan_overlay}
OVERLAY_SIZES = photograph_overlay.SIZE, scan_overlay.SIZE
HEAT_PX = 256
FLUORESCENCE_PX, BANNER_PX = 768, 68


def draw_overlay(
    picture: Picture,
    image: ImageResult,
    finding: Finding,
    status: Status | None = None,
    frame: int | None = None,
) -> Image.Image:
    """Draws the evidence for one finding. `frame` chooses among a volume's B-scans."""
    return DRAWINGS[image.modality](picture, image, finding, status, frame)


def shows_overlay(pixels: Pixels) -> bool:
    """Whether a picture has an overlay's caption: a square of a triage colour, on black."""
    top, tolerance = len(pixels) - CAPTION_PX + MARGIN_PX, 32  # levels, for lossy compression
    square = pixels[top + 7 : top + 18, MARGIN_PX + 4 : MARGIN_PX + 15].astype(int)
    is_on_black = pixels[top : top + 100, : MARGIN_PX // 2].mean() < tolerance
    return bool(is_on_black) and any(
        np.abs(square - ImageColor.getrgb(colour)).mean() < tolerance for colour in COLOURS.values()
    )


def pacs_overlays(screening: Screening) -> list[tuple[int, int | None]]:
    """Lists the overlays for the PACS, as positions and frames.

    They are each graded eye's deciding photograph, and its deciding B-scans.
    """
    shown: list[tuple[int, int | None]] = []
    for images in by_eye(screening.images):
        for modality in Modality:
            if graded := [i for i in images if i.modality == modality and i.findings]:
                image = deciding(graded)
                frames: Sequence[int | None] = image.deciding_frames or (None,)
                shown += [(screening.images.index(image), frame) for frame in frames]
    return shown


def plain_jpeg(pixels: Pixels, longest_px: int | None = None) -> bytes:
    image = Image.fromarray(pixels)
    if longest_px:
        image.thumbnail((longest_px, longest_px))
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=88 if longest_px else 95, subsampling=0)
    return buffer.getvalue()


def heat_png(image: ImageResult, name: Finding | Biomarker) -> bytes:
    """Draws a heat map as a transparent layer.

    A photograph's covers its heat map's square; a B-scan's covers the whole frame.
    """
    if image.amd and name in image.amd.heat_maps and image.width and image.height:
        steps = (np.arange(HEAT_PX) + 0.5) / HEAT_PX
        level = scan_levels([image.amd.heat_maps[name]], steps * image.width, steps * image.height)
    elif isinstance(name, Finding) and name in image.heat_maps:
        level = resize(np.array(image.heat_maps[name].rows, np.float32) / 100, HEAT_PX, HEAT_PX)
    else:
        raise NotFound(f"the image has no heat map of {name}")
    colours, opacity = heat_layer(level.clip(0, 1))
    layers = np.dstack([colours[..., ::-1], (255 * opacity).astype(np.uint8)])
    return cv2.imencode(".png", layers)[1].tobytes()


def draw_fluorescence(picture: Picture) -> Image.Image:
    """Draws CAD-EYE's simulated fluorescence, under a banner that says it is no angiogram."""
    view = simulated_fluorescence(
        cut(picture.pixels, field_of_view(picture.pixels), FLUORESCENCE_PX)
    )
    canvas = Image.new("RGB", (FLUORESCENCE_PX, BANNER_PX + FLUORESCENCE_PX), "#f2cc30")
    canvas.paste(Image.fromarray(view), (0, BANNER_PX))
    draw = ImageDraw.Draw(canvas)
    draw.text(
        (14, 8), "SIMULATED fluorescence: not an angiogram", "black", ImageFont.load_default(24)
    )
    caption = "A colour photograph with its green doubled and its blue removed. No dye was given."
    draw.text((14, 40), caption, "black", ImageFont.load_default(16))
    return canvas
