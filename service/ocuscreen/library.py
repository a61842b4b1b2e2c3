"""Screening from Python, with no server or database. The package offers these names as its own."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from PIL import Image

from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import InvalidRequest, OcuscreenError
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import Screening
from ocuscreen.imaging.file import File, images_of, picture_of_series, requested
from ocuscreen.inference.runtime import Device
from ocuscreen.reports.overlay import draw_overlay
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener
from ocuscreen.settings import read_settings

__all__ = ["Context", "Finding", "OcuscreenError", "Screening", "overlays", "screen"]

Source: TypeAlias = str | os.PathLike[str] | bytes
"""A file's path, or its content."""


def screen(
    *images: Source,
    context: Context | Mapping[str, Any] | None = None,
    models: str | os.PathLike[str] | None = None,
    grade_all: bool = False,
) -> Screening:
    """Screen one patient's photographs and scans together. Nothing is stored or sent.

    `context` is that of `POST /v1/screen`. `models` is a folder of bundles to use in place of the
    shipped ones. `grade_all` also gives findings for images that failed the quality gate.

    The first call loads the networks. Calls from several threads share them.
    Raises `OcuscreenError` for a file that is no image, or for files of two patients.
    """
    known, files = Context.model_validate(context or {}), _files(images)
    settings = read_settings(Path(models) if models else None)
    folder = settings.models_dir.resolve() if settings.models_dir else None
    screener = _screener(folder, settings.device, settings.programme, os.getpid())
    return screener.screen(files, known, grade_all=grade_all)


def overlays(result: Screening, *images: Source) -> list[dict[Finding, Image.Image]]:
    """For each of `result.images`, a picture of the evidence for each of its findings.

    `images` are those that were screened, given in the same way and order.
    """
    sources, screened = images_of(_files(images)), [image.name for image in result.images]
    if [source[0].name for source in sources] != screened:
        raise InvalidRequest(f"give the images that this result is of: {', '.join(screened)}")
    drawn = []
    for image, source in zip(result.images, sources, strict=True):
        picture = picture_of_series(source)
        drawn.append({finding: draw_overlay(picture, image, finding) for finding in image.findings})
    return drawn


def _files(images: Sequence[Source]) -> list[File]:
    files = []
    for number, image in enumerate(images, 1):
        if isinstance(image, bytes):
            files.append(File.of(f"image-{number}", image))
        elif isinstance(image, str | os.PathLike):
            files.append(File.of(os.fspath(image), Path(image)))
        else:
            raise TypeError(
                f"give each image as a path or a file's bytes, not as {type(image).__name__}; "
                "for one patient's list of files, write screen(*files)"
            )
    return requested(files)


@cache
def _screener(
    models: Path | None, device: Device, programme: tuple[Finding, ...], process: int
) -> Screener:
    """The shared screener. Each process has its own, since a fork loses the worker threads."""
    # A script that asked for nothing should not be given a worker process for each core.
    device = "cpu" if device == "auto" else device
    return Screener(read_models(models), device, programme=programme)
