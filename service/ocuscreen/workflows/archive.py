"""Keeps files, reads stored screenings, and makes their reports and overlays on demand."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Literal

import structlog
from PIL import Image
from pydicom import Dataset
from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from ocuscreen.domain.errors import InvalidRequest, NotFound, TooLarge, UnreadableImage
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import Screening
from ocuscreen.domain.value import Value
from ocuscreen.domain.vocabulary import Modality, Status
from ocuscreen.imaging.crash_probe import QuarantinedFile, crashing
from ocuscreen.imaging.file import File, picture_of_series, series_of
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.runtime import cores
from ocuscreen.reports.attachments import secondary_capture
from ocuscreen.reports.overlay import draw_fluorescence, draw_overlay, pacs_overlays
from ocuscreen.reports.sr import structured_report
from ocuscreen.store import audit, crashers, deliveries, flags, results, studies
from ocuscreen.store.database import OUTAGES
from ocuscreen.store.storage import Storage
from ocuscreen.store.studies import StoredFile

FAILURES = (InvalidRequest, TooLarge, UnreadableImage)
"""Why a queued request may turn out to have no result."""
MISSING = "there is no such screening, or no such revision of it"
DELETED = "the screening's images were deleted at the end of their retention"
Originals = list[list[File]]
"""The files of each of a screening's images. Empty once they are deleted."""
log = structlog.get_logger()


class Pending(Value):
    """A request that is stored, and not yet screened."""

    id: str
    status: Literal["pending"] = "pending"


class Archive:
    def __init__(self, engine: Engine, storage: Storage) -> None:
        self.engine, self.storage = engine, storage
        self.drawing = threading.Semaphore(cores())  # each holds a full-size decode

    @contextmanager
    def storing(self) -> Iterator[Callable[[IO[bytes]], str]]:
        """Gives a way to store files. On leaving, those that got no row are removed."""
        keys = []

        def put(stream: IO[bytes]) -> str:
            keys.append(self.storage.put(stream))
            return keys[-1]

        try:
            yield put
        except DBAPIError as error:
            if error.connection_invalidated:  # the commit may yet go through
                keys.clear()
            raise
        finally:
            with suppress(*OUTAGES):  # they stay in doubt, and are resolved later
                self.resolve(keys)

    def resolve(self, keys: Sequence[str]) -> None:
        with self.engine.connect() as connection:
            in_use = studies.keys_in_use(connection, keys)
        self.storage.keep(*in_use)
        self.storage.remove(*set(keys) - in_use)

    def received(self, named: Sequence[tuple[str, Path]]) -> list[File]:
        """Files on this machine, of which one that is known to crash a decoder is unreadable."""
        with self.engine.connect() as connection:
            known = crashers.among(connection, [path for _, path in named])
        return [(QuarantinedFile if path in known else File).of(name, path) for name, path in named]

    @contextmanager
    def files(self, stored: Sequence[StoredFile], *, suspect: bool = False) -> Iterator[list[File]]:
        """Readable only inside the block. If `suspect`, a process died with them in hand."""
        with self.storage.fetched([each.key for each in stored]) as paths:
            if suspect:
                self.find_crashers(paths)
            files = self.received([(each.name, p) for each, p in zip(stored, paths, strict=True)])
            # Whether one is screened was settled when it came, and positions depend on that.
            yield [
                replace(file, why_not_screened=each.why_not_screened)
                for file, each in zip(files, stored, strict=True)
            ]

    def find_crashers(self, paths: Sequence[Path]) -> None:
        for path in crashing(paths):
            with self.engine.begin() as connection:
                crashers.add(connection, path)
            log.error("a file crashes a decoder, and is unreadable from now on")

    def screening(self, screening_id: str, revision: int | None = None) -> Screening:
        with self.engine.connect() as connection:
            found = results.find(connection, screening_id, revision)
        if not found:
            raise NotFound(MISSING)
        return found

    def outcome(
        self, screening_id: str, revision: int | None = None, submitted_by: str | None = None
    ) -> Screening | Pending:
        """With `submitted_by`, anyone else's screening is not found."""
        with self.engine.connect() as connection:
            study = studies.find(connection, screening_id)
        if not study or submitted_by not in (None, study.submitted_by):
            raise NotFound(MISSING)
        if study.failure:
            code, message = json.loads(study.failure)
            raise next(kind for kind in FAILURES if kind.code == code)(message)
        if not study.revision and study.settled_count < study.file_count:
            return Pending(id=study.id)
        return self.flagged([self.screening(screening_id, revision)])[0]

    def newest(
        self, search: results.Search, after: results.Cursor | None, limit: int
    ) -> list[Screening]:
        with self.engine.connect() as connection:
            found = results.newest(connection, search, after, limit)
        return self.flagged(found)

    def flagged(self, screenings: Sequence[Screening]) -> list[Screening]:
        with self.engine.connect() as connection:
            raised = flags.still_open(connection, [screening.id for screening in screenings])
        return [each.model_copy(update={"flags": raised[each.id]}) for each in screenings]

    def deliveries(self, screening_id: str) -> list[deliveries.Delivery]:
        with self.engine.connect() as connection:
            return deliveries.of_screening(connection, screening_id)

    def record(
        self,
        actor: str,
        action: audit.Action,
        screenings: Iterable[Screening],
        detail: str | None = None,
    ) -> None:
        subjects = [(screening.id, screening.revision) for screening in screenings]
        with self.engine.begin() as connection:
            audit.record(connection, actor, action, subjects, detail)

    def overlay(self, screening: Screening, position: int, finding: Finding) -> Image.Image:
        image = screening.image(position)
        if finding not in image.findings:
            raise NotFound(f"image {position} has no finding of {finding}")
        with self.picture(screening, position) as picture:
            return draw_overlay(picture, image, finding, screening.status)

    def fluorescence(self, screening: Screening, position: int) -> Image.Image:
        if screening.image(position).modality != Modality.FUNDUS:
            raise NotFound(f"image {position} is not a fundus photograph")
        with self.picture(screening, position) as picture:
            return draw_fluorescence(picture)

    @contextmanager
    def picture(self, screening: Screening, position: int) -> Iterator[Picture]:
        stored = self._screened(screening)
        if len(stored) == len(screening.images):  # a file for each, so fetch only the one
            stored, position = stored[position : position + 1], 0
        with self.files(stored) as files, self._picture(series_of(files), position) as picture:
            yield picture

    def structured_report(self, screening: Screening) -> Dataset:
        with self.originals(screening) as originals:
            return structured_report(screening, _source(screening, originals))

    def capture(self, screening: Screening, position: int) -> Dataset:
        image = screening.image(position)
        if not image.findings:
            raise NotFound(f"image {position} has no finding")
        frame = image.amd.deciding_frames[0] if image.amd else None
        with self.originals(screening) as originals:
            return self._capture(screening, position, frame, originals)

    def dicom_objects(self, screening: Screening) -> list[Dataset]:
        """The SR, then the overlays."""
        with self.originals(screening) as originals:
            report = structured_report(screening, _source(screening, originals))
            if screening.status == Status.WITHDRAWN or not originals:
                return [report]
            shown = pacs_overlays(screening)
            return [report, *(self._capture(screening, *each, originals) for each in shown)]

    def _capture(
        self, screening: Screening, position: int, frame: int | None, originals: Originals
    ) -> Dataset:
        image = screening.images[position]
        with self._picture(originals, position) as picture:
            overlay = draw_overlay(picture, image, image.leading, screening.status, frame)
        return secondary_capture(screening, position, overlay, _source(screening, originals), frame)

    @contextmanager
    def _picture(self, originals: Originals, position: int) -> Iterator[Picture]:
        if not originals:
            raise NotFound(DELETED)
        with self.drawing:
            yield picture_of_series(originals[position])

    @contextmanager
    def originals(self, screening: Screening) -> Iterator[Originals]:
        with self.files(self._screened(screening)) as files:
            yield series_of(files)

    def _screened(self, screening: Screening) -> list[StoredFile]:
        with self.engine.connect() as connection:
            return studies.screened_files(connection, screening.id)


def _source(screening: Screening, originals: Originals) -> Dataset | None:
    """The study to report in. A reassigned screening's images are in the wrong patient's."""
    if screening.reassigned_from:
        return None
    return next((first.dataset for first, *_ in originals if first.dataset), None)
