"""Draws a photograph's evidence: the whole, a detail enlarged, the heat map and a caption."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.domain.findings import RETINOPATHY_GRADES, Finding, listed
from ocuscreen.domain.glaucoma import Disc
from ocuscreen.domain.results import HeatMap, ImageResult, not_assessed
from ocuscreen.domain.vocabulary import Status, Triage
from ocuscreen.imaging.geometry import Square, cut, field_of_view, resize
from ocuscreen.imaging.picture import Picture
from ocuscreen.reports.drawing import CAPTION_PX, blend_heat, caption, label

WHOLE_PX, PANEL_PX = 640, 320
SIZE = WHOLE_PX + PANEL_PX, WHOLE_PX + CAPTION_PX
DETAIL_SHARE = 0.25
DISC_COLOUR, CUP_COLOUR = "#33e0ff", "#1b3cff"


def draw_photograph_overlay(
    picture: Picture,
    image: ImageResult,
    finding: Finding,
    status: Status | None = None,
    frame: int | None = None,
) -> Image.Image:
    canvas = Image.new("RGB", SIZE)
    draw = ImageDraw.Draw(canvas)
    heat, disc = image.heat_maps.get(finding), image.disc if finding == Finding.GLAUCOMA else None
    field = field_of_view(picture.pixels).snapped().scaled(picture.shrink)

    def view(region: Square, size: int) -> Pixels:
        return cut(picture.pixels, region.scaled(1 / picture.shrink), size)

    canvas.paste(Image.fromarray(view(field, WHOLE_PX)))
    mapped = Square(heat.x, heat.y, heat.side) if heat else None
    if detail := (mapped or _around(disc)) if disc else heat and _hottest(heat):
        corners = field.locate(detail.place(np.array([[0.0, 0.0], [1.0, 1.0]]))) * WHOLE_PX
        draw.rectangle(corners.ravel().tolist(), outline="white")
        enlarged = view(detail, PANEL_PX)
        panel = _outlined(enlarged, detail, disc) if disc else Image.fromarray(enlarged)
        canvas.paste(panel, (WHOLE_PX, 0))
        label(draw, "Disc and cup" if disc else "The strongest evidence, enlarged", WHOLE_PX, 0)
    if heat and mapped:
        canvas.paste(
            Image.fromarray(blend_heat(view(mapped, PANEL_PX), _levels(heat))), (WHOLE_PX, PANEL_PX)
        )
        label(draw, "What the answer rests on (Grad-CAM)", WHOLE_PX, PANEL_PX)
    figures, notes = list(_figures(image, finding)), list(_notes(image, finding))
    caption(draw, WHOLE_PX, image, finding, status, figures, notes)
    return canvas


def _levels(heat: HeatMap) -> Floats:
    return resize(np.array(heat.rows, np.float32) / 100, PANEL_PX, PANEL_PX).clip(0, 1)


def _hottest(heat: HeatMap) -> Square:
    y, x = np.divmod(int(_levels(heat).argmax()), PANEL_PX)
    x, y = np.clip(np.array([x, y]) / PANEL_PX, DETAIL_SHARE / 2, 1 - DETAIL_SHARE / 2)
    return Square(heat.x, heat.y, heat.side).part(x, y, DETAIL_SHARE)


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


def _figures(image: ImageResult, finding: Finding) -> Iterator[str]:
    if finding == Finding.GLAUCOMA and image.disc:
        yield f"vertical cup-to-disc ratio {image.disc.vertical_cdr:.2f}"
    if grade := image.findings[finding].grade:
        yield f"grade {grade} ({RETINOPATHY_GRADES[grade].meaning.lower()})"


def _notes(image: ImageResult, finding: Finding) -> Iterator[str]:
    if other_findings := [
        f"{other.label} {result.wording}"
        for other, result in image.findings.items()
        if other != finding and result.triage != Triage.GREEN
    ]:
        yield f"Also: {', '.join(other_findings)}."
    yield f"Not assessed from this image: {listed(not_assessed([image]))}."
