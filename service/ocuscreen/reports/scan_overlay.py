"""Draws a B-scan's evidence: the scan, its heat map, the biomarkers' bars and the stages' radar."""

import math
import textwrap

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ocuscreen.domain.amd import FLUIDS, Amd, Biomarker, ScanHeat, Stage
from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import ImageResult
from ocuscreen.domain.vocabulary import Status
from ocuscreen.imaging.geometry import resize
from ocuscreen.imaging.picture import Picture
from ocuscreen.reports.drawing import CAPTION_PX, MARGIN_PX, TEXT, blend_heat, caption, label

SCAN_WIDTH_PX, SCAN_HEIGHT_PX, CHARTS_PX = 680, 310, 340
SIZE = SCAN_WIDTH_PX + CHARTS_PX, 2 * SCAN_HEIGHT_PX + CAPTION_PX
FAINT, GRID, MARK = "#8b949e", "#3a4048", "#58a6ff"


def draw_scan_overlay(
    picture: Picture,
    image: ImageResult,
    finding: Finding,
    status: Status | None = None,
    frame: int | None = None,
) -> Image.Image:
    """Draws one of `amd.deciding_frames`; by default, the frame that shows the finding best."""
    amd = image.amd
    assert amd, "an OCT finding always comes with its staging"
    frame = frame or amd.heat_maps[finding].frame
    here = {name: heat for name, heat in amd.heat_maps.items() if heat.frame == frame}
    seen = [m for m in amd.seen if m in here and (m in FLUIDS or finding == Finding.AMD)]
    # Outlined biomarkers place a lesion better than a whole-scan class does.
    names: list[Finding | Biomarker] = [*seen] or ([finding] if finding in here else [*here])
    pixels = picture.frames[frame - 1] if picture.frames else picture.pixels
    plain, level = _views(pixels, picture, [here[name] for name in names])

    canvas = Image.new("RGB", SIZE)
    canvas.paste(Image.fromarray(plain))
    canvas.paste(Image.fromarray(blend_heat(plain, level)), (0, SCAN_HEIGHT_PX))
    draw = ImageDraw.Draw(canvas)
    label(draw, f"Frame {frame} of {amd.frames}" if amd.frames > 1 else "B-scan", 0, 0)
    evidence = textwrap.shorten(", ".join(name.label for name in names), 90, placeholder=" ...")
    label(draw, f"Evidence for {evidence}", 0, SCAN_HEIGHT_PX)
    _bars(draw, amd)
    _radar(draw, amd)
    summary = f"{amd.summary[0].upper()}{amd.summary[1:]}."
    caption(draw, 2 * SCAN_HEIGHT_PX, image, finding, status, [], [summary])
    return canvas


def _views(pixels: Pixels, picture: Picture, heats: list[ScanHeat]) -> tuple[Pixels, Floats]:
    """Returns the part that holds the retina, and the heat map warped back along its curve."""
    band, scale = heats[0], len(pixels) / picture.height
    first = int(np.clip((min(band.top) - 0.1 * band.depth) * scale, 0, len(pixels) - 1))
    last = int(np.clip((max(band.top) + 1.1 * band.depth) * scale, first + 1, len(pixels)))
    left, right = round(band.left * scale), round(band.right * scale)
    plain = resize(pixels[first:last, left : max(right, left + 1)], SCAN_WIDTH_PX, SCAN_HEIGHT_PX)
    xs = band.left + (np.arange(SCAN_WIDTH_PX) + 0.5) * (band.right - band.left) / SCAN_WIDTH_PX
    ys = (first + (np.arange(SCAN_HEIGHT_PX) + 0.5) * (last - first) / SCAN_HEIGHT_PX) / scale
    level = scan_levels(heats, xs, ys)
    return np.broadcast_to(np.atleast_3d(plain), (*level.shape, 3)).copy(), level


def scan_levels(heats: list[ScanHeat], xs: Floats, ys: Floats) -> Floats:
    """Samples one frame's heat map, from 0 to 1, at these columns and rows of its pixels."""
    band, cells = heats[0], np.max([heat.rows for heat in heats], axis=0).astype(np.float32) / 100
    columns = (xs - band.left) / (band.right - band.left) * cells.shape[1] - 0.5
    top = np.interp(columns, np.arange(len(band.top)), band.top)
    rows = (ys[:, None] - top) / band.depth * cells.shape[0] - 0.5
    places = np.stack(np.broadcast_arrays(columns, rows), axis=-1).astype(np.float32)
    return np.asarray(cv2.remap(cells, places[..., 0], places[..., 1], cv2.INTER_LINEAR), float)


def radar_points(reaches: list[float], radius: float) -> list[tuple[float, float]]:
    """Places a point on each stage's spoke, clockwise from the top, as offsets from the centre."""
    turn = 2 * math.pi / len(Stage)
    return [
        (radius * reach * math.sin(n * turn), -radius * reach * math.cos(n * turn))
        for n, reach in enumerate(reaches)
    ]


def radar_reaches(amd: Amd) -> list[float]:
    """Returns each stage's distance along its spoke.

    Zero lies on a small ring, or a certain stage would be a line with no area.
    """
    return [0.1 + 0.9 * amd.stages.get(stage, 0) for stage in Stage]


def _bars(draw: ImageDraw.ImageDraw, amd: Amd) -> None:
    font, left = ImageFont.load_default(13), SCAN_WIDTH_PX + MARGIN_PX
    length = CHARTS_PX - 2 * MARGIN_PX
    for number, marker in enumerate(Biomarker):
        top, probability = 10 + 34 * number, amd.biomarkers.get(marker)
        name = marker.label.capitalize() + (" (unvalidated)" if marker in amd.unvalidated else "")
        value, colour = (
            ("not assessed", FAINT) if probability is None else (f"{probability:.2f}", TEXT)
        )
        draw.text((left, top), name, colour, font)
        draw.text((left + length, top), value, colour, font, anchor="ra")
        if probability is not None:
            draw.rectangle((left, top + 18, left + length, top + 24), GRID)
            draw.rectangle((left, top + 18, left + probability * length, top + 24), MARK)


def _radar(draw: ImageDraw.ImageDraw, amd: Amd) -> None:
    font, radius = ImageFont.load_default(13), 88
    x, y = SCAN_WIDTH_PX + CHARTS_PX / 2, 1.53 * SCAN_HEIGHT_PX

    def points(reaches: list[float]) -> list[tuple[float, float]]:
        return [(x + across, y + down) for across, down in radar_points(reaches, radius)]

    shape = points(radar_reaches(amd))
    for ring in (0.55, 1):
        draw.polygon(points([ring] * len(Stage)), outline=GRID)
    for end in points([1] * len(Stage)):
        draw.line([(x, y), end], GRID)
    draw.polygon(shape, "#1f4470", MARK, width=2)
    for stage, place in zip(Stage, points([1.25, 1.5, 1.5] * 2), strict=True):
        value = f"{amd.stages[stage]:.2f}" if stage in amd.stages else "not assessed"
        colour = "white" if stage == amd.stage else FAINT
        draw.multiline_text(place, f"{stage}\n{value}", colour, font, "mm", 2, "center")
