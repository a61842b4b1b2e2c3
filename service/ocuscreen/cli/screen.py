"""`ocuscreen screen`: files and folders through the pipeline, with no server or database."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ocuscreen.cli.tables import Failure, Outcome, lines_of, print_table, write_csv
from ocuscreen.domain.context import Context, Patient
from ocuscreen.domain.errors import InvalidSettings, NotFound, OcuscreenError, UnreadableImage
from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.imaging.content import MAX_FILE_BYTES
from ocuscreen.imaging.file import File, images_of, picture_of_series, requested
from ocuscreen.imaging.raster import is_overlay, save_overlay
from ocuscreen.progress import tracked
from ocuscreen.reports.overlay import draw_fluorescence, draw_overlay
from ocuscreen.screening.identity import is_same_person
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener
from ocuscreen.settings import read_settings

FOLDER_LITTER = {"thumbs.db", "desktop.ini", "dicomdir", "__macosx"}
FILES_FOR_GPU = 500
"""With fewer, starting a GPU and its worker processes is not worth the wait."""


@dataclass(frozen=True)
class Options:
    json: bool
    csv: Path | None
    overlays: Path | None
    by_study: bool
    grade_all: bool
    models: Path | None
    fluorescence: bool = False


def screen_paths(paths: Sequence[Path], options: Options) -> bool:
    """Whether every file could be screened."""
    settings = read_settings(options.models)
    found = [file for path in paths for file in _files(path, options.csv)]
    if not found:
        raise NotFound(f"there are no files in {', '.join(map(str, paths))}")
    if options.fluorescence and not options.overlays:
        raise InvalidSettings(
            "--fluorescence saves its pictures with the overlays; add --overlays DIR"
        )
    # Fail now, and not after the last image, if the results have nowhere to go.
    if options.overlays:
        options.overlays.mkdir(parents=True, exist_ok=True)
    if options.csv:
        options.csv.touch()
    groups = _studies(found) if options.by_study else [[path] for path in found]
    lines = []
    device = "cpu" if settings.device == "auto" and len(found) < FILES_FOR_GPU else settings.device
    with Screener(
        read_models(settings.models_dir), device, programme=settings.programme
    ) as screener:
        pool = ThreadPoolExecutor(screener.capacity)
        try:
            outcomes = pool.map(
                partial(_screen, screener, options), groups, range(1, len(groups) + 1)
            )
            for outcome in tracked(outcomes, "screening", total=len(groups)):
                lines += lines_of(outcome)
                if options.json:
                    print(_json(outcome), flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    if options.csv:
        write_csv(lines, options.csv)
    if not options.json:
        print_table(lines)
    return not any(line.error for line in lines)


def _files(path: Path, spreadsheet: Path | None) -> Iterator[Path]:
    """A folder's files, in order, without what file managers or an earlier run have left there."""
    if not path.is_dir():
        yield path
        return
    for file in sorted(path.rglob("*")):
        parts = file.relative_to(path).parts
        is_litter = any(part[0] == "." or part.lower() in FOLDER_LITTER for part in parts)
        if file.is_file() and not is_litter and not _is_output(file, spreadsheet):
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
    """DICOM files by study and patient. Any other file stands alone."""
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


def _screen(screener: Screener, options: Options, paths: Sequence[Path], number: int) -> Outcome:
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
    screening: Screening, files: Sequence[File], stem: Path, options: Options
) -> Screening:
    """Numbered, because files in different folders often share a name."""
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


def _json(outcome: Outcome) -> str:
    if isinstance(outcome, Failure):
        error = {"code": outcome.code, "message": outcome.message}
        return json.dumps({"name": outcome.name, "error": error})
    return outcome.model_dump_json(ensure_ascii=True)
