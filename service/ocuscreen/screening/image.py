"""One image's result, from its reading and a bundle's thresholds."""

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import ImageResult
from ocuscreen.inference.bundle import Calibration
from ocuscreen.screening.glaucoma import disc_measurements, glaucoma_finding, heat_map
from ocuscreen.screening.reader import Reading


def image_result(
    name: str, reading: Reading, calibration: Calibration, *, grade_all: bool
) -> ImageResult:
    """An image that failed the gate has no findings, unless `grade_all` asks for them."""
    disc = reading.disc if reading.quality.gradable or grade_all else None
    heat = heat_map(disc) if disc else None
    return ImageResult(
        name=name,
        modality=reading.modality,
        eye_in_picture=reading.eye,
        quality=reading.quality,
        findings={Finding.GLAUCOMA: glaucoma_finding(disc, calibration)} if disc else {},
        disc=disc_measurements(disc) if disc else None,
        heat_maps={Finding.GLAUCOMA: heat} if heat else {},
        width=reading.width,
        height=reading.height,
    )
