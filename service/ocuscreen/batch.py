"""Screens files and folders, with no server or database."""

import os
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ocuscreen.domain.context import Context, Patient
from ocuscreen.domain.errors import NotFound, OcuscreenError, UnreadableImage
from ocuscreen.domain.identity import is_same_person
from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.imaging.content import MAX_FILE_BYTES
from ocuscreen.imaging.file import File, images_of, picture_of_series, requested
from ocuscreen.imaging.raster import is_overlay, save_overlay
from ocuscreen.progress import tracked
from ocuscreen.reports.overlay import draw_fluorescence, draw_overlay
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener
from ocuscreen.settings import Settings

IGNORED_NAMES = {"thumbs.db", "desktop.ini", "dicomdir", "__macosx"}
FILES_FOR_GPU = 500
"""With fewer, starting a GPU and its worker processes is not worth the wait."""


@dataclass(frozen=True)
class BatchOptions:
    overlays: Path | None
    by_study: bool
    grade_all: bool
    fluorescence: bool


@dataclass(frozen=True)
class Failure:
    name: str
    code: str
    message: str


Outcome = Screening | Failure


def find_files(paths: Sequence[Path], spreadsheet: Path | None) -> list[Path]:
    """Lists the files to screen. `spreadsheet` is this run's own output, which is left out."""
    if not (files := [file for path in paths for file in _files(path, spreadsheet)]):
        raise NotFound(f"there are no files in {', '.join(map(str, paths))}")
    return files


def screen_files(
    files: Sequence[Path], options: BatchOptions, settings: Settings
) -> Generator[Outcome, None, None]:
    """Screens each file, or each study, and yields the outcomes in order."""
    groups = _studies(files) if options.by_study else [[path] for path in files]
    device = "cpu" if settings.device == "auto" and len(files) < FILES_FOR_GPU else settings.device
    models = read_models(settings.models_dir)
    with Screener(models, device, programme=settings.programme) as screener:
        pool = ThreadPoolExecutor(screener.capacity)
        try:
            outcomes = pool.map(
                partial(_screen, screener, options), groups, range(1, len(groups) + 1)
            )
            yield from tracked(outcomes, "screening", total=len(groups))
        finally:
            pool.shutdown(cancel_futures=True)


def _files(path: Path, spreadsheet: Path | None) -> Iterator[Path]:
    """Lists a folder's files in order, except what file managers or an earlier run left there."""
    if not path.is_dir():
        yield path
        return
    for file in sorted(path.rglob("*")):
        parts = file.relative_to(path).parts
        is_ignored = any(part[0] == "." or part.lower() in IGNORED_NAMES for part in parts)
        if file.is_file() and not is_ignored and not _is_output(file, spreadsheet):
            yield file


def _is_output(file: Path, spreadsheet: Path | None) -> bool:
    with suppress(OSError):  # it is reported when the file is screened
        if file.suffix == ".png":
            with file.open("rb") as stream:
                return is_overlay(stream)
        return bool(spreadsheet and file.samefile(spreadsheet))
    return False


def _read(path: Path) -> File:
    if path.is_file():
        return File.of(_name(path), path)
    with path.open("rb") as pipe:  # which can be read only once
        return File.of(_name(path), pipe.read(MAX_FILE_BYTES + 1))


def _name(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")


def _studies(paths: Sequence[Path]) -> list[list[Path]]:
    """Groups DICOM files by study and patient. Any other file stands alone."""
    groups: list[list[Path]] = []
    people: dict[object, list[tuple[set[Patient], list[Path]]]] = defaultdict(list)
    for path in paths:
        group: list[Path] = []
        with suppress(OcuscreenError, OSError):  # it is reported when the file is screened
            if path.is_file() and (header := _read(path).header):
                known = people[header.source.study_uid, header.patient.id]
                same = (entry for entry in known if is_same_person(header.patient, entry[0]))
                records, group = next(same, (set(), group))
                if not records:
                    known.append((records, group))
                records.add(header.patient)
        if not group:
            groups.append(group)
        group.append(path)
    return groups


def _screen(
    screener: Screener, options: BatchOptions, paths: Sequence[Path], number: int
) -> Outcome:
    try:
        files = requested([_read(path) for path in paths])
        screening = screener.screen(
            files,
            Context() if options.by_study else None,
            grade_all=options.grade_all,
            keep_unreadable=len(files) > 1,
        )
    except OcuscreenError as error:
        return Failure(_name(paths[0]), error.code, str(error))
    except OSError as error:
        name = _name(Path(error.filename or paths[0]))
        return Failure(name, UnreadableImage.code, f"{name}: {error.strerror}")
    if options.overlays:
        return _with_overlays(screening, files, options.overlays / f"{number:05}", options)
    return screening


def _with_overlays(
    screening: Screening, files: Sequence[File], stem: Path, options: BatchOptions
) -> Screening:
    """Saves the overlays, numbered because files in different folders often share a name."""
    sources, saved = images_of(files), {}
    for position, (image, source) in enumerate(zip(screening.images, sources, strict=True)):
        if not image.findings:
            continue
        picture = picture_of_series(source)
        drawings = {str(f): draw_overlay(picture, image, f) for f in image.findings}
        if options.fluorescence and image.modality == Modality.FUNDUS:
            drawings["simulated-fluorescence"] = draw_fluorescence(picture)
        place = [str(position + 1)] if len(sources) > 1 else []
        name = "-".join([stem.name, *place, Path(image.name).stem[:150]])
        for subject, drawing in drawings.items():
            path = saved[position, subject] = stem.with_name(f"{name}-{subject}.png")
            with path.open("wb") as stream:
                save_overlay(drawing, stream)
    return screening.with_overlays(lambda position, finding: str(saved[position, finding]))
