"""The glaucoma results that the service would give for a manifest's photographs."""

from collections.abc import Sequence
from pathlib import Path

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import ImageResult
from ocuscreen.evaluation.cases import cases_of
from ocuscreen.evaluation.manifest import Row
from ocuscreen.evaluation.scoring import score
from ocuscreen.inference.bundle import read_bundle
from ocuscreen.inference.fundus import FundusDescription
from ocuscreen.settings import read_settings


def graded(rows: Sequence[Row], models_dir: Path | None = None) -> list[tuple[Row, ImageResult]]:
    """By the installed bundle. Photographs that it would not grade are left out."""
    settings = read_settings(models_dir)
    bundle = read_bundle(FundusDescription, settings.models_dir)
    return [
        (case.row, case.served)
        for case in cases_of(score(rows, bundle, settings.device), bundle)
        if Finding.GLAUCOMA in case.served.findings
    ]
