"""Stores files, and reads stored files and screenings."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Literal

import structlog
from pydicom import Dataset
from pydicom.uid import OphthalmicPhotography8BitImageStorage, generate_uid
from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from ocuscreen.domain.context import Patient
from ocuscreen.domain.errors import InvalidRequest, NotFound, TooLarge, UnreadableImage
from ocuscreen.domain.results import Screening
from ocuscreen.domain.value import Value
from ocuscreen.imaging.content import OURS
from ocuscreen.imaging.dicom import Instance
from ocuscreen.imaging.file import File, MissingFile, series_of
from ocuscreen.imaging.header import read_header
from ocuscreen.imaging.isolation import IsolatedFile
from ocuscreen.reports.overlay import OVERLAY_SIZES, shows_overlay
from ocuscreen.store import audit, deliveries, flags, results, visits
from ocuscreen.store.database import OUTAGES
from ocuscreen.store.storage import Storage
from ocuscreen.store.visits import StoredFile, VisitRow

FAILURES = (InvalidRequest, TooLarge, UnreadableImage)
"""Why a queued request may turn out to have no result."""
MISSING = "there is no such screening, or no such revision of it"
DELETED = "the screening's images were deleted at the end of their retention, or are missing"
Originals = list[list[File]]
"""The files of each of a screening's images. Empty once they are deleted."""
log = structlog.get_logger()


class Pending(Value):
    """A request that is stored, and not yet screened."""

    id: str
    status: Literal["pending"] = "pending"


class Archive:
    """The database and the file storage, used together."""

    def __init__(self, engine: Engine, storage: Storage) -> None:
        self.engine, self.storage = engine, storage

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
        """Keeps the files in doubt that have a row, and removes the others."""
        with self.engine.connect() as connection:
            in_use = visits.keys_in_use(connection, keys)
        self.storage.keep(*in_use)
        self.storage.remove(*set(keys) - in_use)

    def received(self, named: Sequence[tuple[str, Path]]) -> list[File]:
        """Opens files on this machine, to be decoded in other processes."""
        return [_marked_if_ours(IsolatedFile.of(name, path)) for name, path in named]

    @contextmanager
    def files(self, stored: Sequence[StoredFile]) -> Iterator[list[File]]:
        """Fetches stored files, which can be read only inside the block.

        One that has gone from the storage is a `MissingFile`.
        """
        with self.storage.fetched([each.key for each in stored]) as paths:
            files = [
                self.received([(each.name, path)])[0] if path.exists() else self._missing(each)
                for each, path in zip(stored, paths, strict=True)
            ]
            # Whether one is screened was settled when it came, and positions depend on that.
            yield [
                replace(file, why_not_screened=each.why_not_screened, receipt=each.receipt)
                for file, each in zip(files, stored, strict=True)
            ]

    def _missing(self, row: StoredFile) -> File:
        self.storage.check_room()  # or it is the whole storage that has gone, which is an outage
        with self.engine.connect() as connection:
            screening_id = visits.holder_of(connection, row.key)
            latest = results.find(connection, screening_id) if screening_id else None
        if screening_id:  # or it has just been erased
            log.error("a stored file is missing", screening=screening_id, key=row.key)
        return MissingFile(row.name, b"", _remembered(row, latest), None)

    @contextmanager
    def visit_files(self, visit: VisitRow, stored: Sequence[StoredFile]) -> Iterator[list[File]]:
        """Fetches a visit's files to be screened. A reassigned one's headers are not believed."""
        with self.files(stored) as files:
            patient = visit.told.patient if visit.reassigned else None
            yield [as_of(file, patient) for file in files] if patient else files

    def screening(self, screening_id: str, revision: int | None = None) -> Screening:
        with self.engine.connect() as connection:
            found = results.find(connection, screening_id, revision)
        if not found:
            raise NotFound(MISSING)
        return found

    def outcome(
        self, screening_id: str, revision: int | None = None, submitted_by: str | None = None
    ) -> Screening | Pending:
        """A screening's result, or that it is pending.

        With `submitted_by`, anyone else's screening is not found.
        """
        with self.engine.connect() as connection:
            visit = visits.find(connection, screening_id)
            requests = visits.requests_of(connection, screening_id)
        if not visit or submitted_by not in (None, *(each.submitted_by for each in requests)):
            raise NotFound(MISSING)
        if visit.failure:
            code, message = json.loads(visit.failure)
            raise next(kind for kind in FAILURES if kind.code == code)(message)
        awaited = [each.queued_count for each in requests if not revision]
        if visit.settled_count < max([*awaited, 0 if visit.revision else visit.file_count]):
            return Pending(id=visit.id)
        return self.flagged([self.screening(screening_id, revision)])[0]

    def newest(
        self, search: results.Search, after: results.Cursor | None, limit: int
    ) -> list[Screening]:
        with self.engine.connect() as connection:
            found = results.newest(connection, search, after, limit)
        return self.flagged(found)

    def flagged(self, screenings: Sequence[Screening]) -> list[Screening]:
        """Adds each screening's open flags to it."""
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
        """Writes to the audit trail."""
        subjects = [(screening.id, screening.revision) for screening in screenings]
        with self.engine.begin() as connection:
            audit.record(connection, actor, action, subjects, detail)

    @contextmanager
    def originals(self, screening: Screening) -> Iterator[Originals]:
        with self.files(self.screened_files(screening.id)) as files:
            yield self.by_image(screening.id, files)

    def by_image(self, screening_id: str, files: Sequence[File]) -> Originals:
        """Groups a screening's files as its `images` are, or gives none if that is not known.

        A volume's missing frame would count as an image, and put every later one out of place.
        """
        groups = series_of(files)
        if is_there(files) or len(groups) == len(self.screening(screening_id).images):
            return groups
        return []

    def screened_files(self, screening_id: str) -> list[StoredFile]:
        with self.engine.connect() as connection:
            return visits.screened_files(connection, screening_id)


def is_there(files: Iterable[File]) -> bool:
    return not any(isinstance(file, MissingFile) for file in files)


def _remembered(row: StoredFile, latest: Screening | None) -> Instance | None:
    """What the database knows of a missing DICOM file's header."""
    if not (row.study_uid and row.sop_instance_uid):
        return None
    dataset = Dataset()
    dataset.StudyInstanceUID, dataset.SOPInstanceUID = row.study_uid, row.sop_instance_uid
    # No row holds the series or the class, and a report needs some.
    dataset.SeriesInstanceUID = generate_uid(entropy_srcs=[row.sop_instance_uid])
    dataset.SOPClassUID = OphthalmicPhotography8BitImageStorage
    header = replace(
        read_header(dataset, is_whole=True),
        patient=Patient.model_validate_json(row.patient or "{}"),
        accession_number=row.accession_number,
        order_number=row.order_number,
        captured_at=row.receipt.captured_at,
        is_localiser=False,
    )
    for image in latest.images if latest else ():
        if image.dicom and image.dicom.sop_instance_uid == row.sop_instance_uid:
            header = replace(header, source=image.dicom, eye=image.eye, camera=image.camera)
    return Instance(dataset, header, None)


def _marked_if_ours(file: File) -> File:
    """Knows one of our overlays by its pixels, since a PACS may have rewritten all of its tags."""
    instance = file.instance
    if file.why_not_screened or not instance:
        return file
    if (instance.dataset.get("Columns"), instance.dataset.get("Rows")) in OVERLAY_SIZES:
        with suppress(*FAILURES):  # which is for the screener to report
            if shows_overlay(file.picture().pixels):
                header = replace(instance.header, is_ours=True)
                return replace(
                    file, instance=replace(instance, header=header), why_not_screened=OURS
                )
    return file


def as_of(file: File, patient: Patient) -> File:
    """The file, as if its header named this patient, and no order."""
    if not file.instance:
        return file
    header = replace(
        file.instance.header,
        patient=patient,
        age_years=None,
        accession_number=None,
        order_number=None,
    )
    return replace(file, instance=replace(file.instance, header=header))
