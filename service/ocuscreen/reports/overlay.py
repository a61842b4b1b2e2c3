"""Which overlays a screening has, and the drawing for each modality."""

from PIL import Image

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import ImageResult, Screening, by_eye, deciding
from ocuscreen.domain.vocabulary import Modality, Status
from ocuscreen.imaging.picture import Picture
from ocuscreen.reports.photograph_overlay import draw_photograph_overlay
from ocuscreen.reports.scan_overlay import draw_scan_overlay


def draw_overlay(
    picture: Picture,
    image: ImageResult,
    finding: Finding,
    status: Status | None = None,
    frame: int | None = None,
) -> Image.Image:
    if image.amd:
        return draw_scan_overlay(picture, image, finding, status, frame)
    return draw_photograph_overlay(picture, image, finding, status)


def for_the_pacs(screening: Screening) -> list[tuple[int, int | None]]:
    """Positions and frames: each graded eye's deciding photograph, and its deciding B-scans."""
    shown: list[tuple[int, int | None]] = []
    for images in by_eye(screening.images):
        for modality in Modality:
            if graded := [i for i in images if i.modality == modality and i.findings]:
                image = deciding(graded)
                frames = image.amd.deciding_frames if image.amd else [None]
                shown += [(screening.images.index(image), frame) for frame in frames]
    return shown
