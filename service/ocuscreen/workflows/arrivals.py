"""Each image's quality as it arrives, for the operator who still has the patient in the chair.

A pushed study is screened only once it has gone quiet. Until then its images are checked here, one
at a time, and only while someone is watching. Nothing of that check is stored or reported.
"""

import hashlib
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from ocuscreen.domain.context import Context, Patient
from ocuscreen.domain.quality import Quality
from ocuscreen.domain.results import ImageResult, Screening
from ocuscreen.domain.vocabulary import Eye
from ocuscreen.imaging.file import series_of
from ocuscreen.review.worklist import Case
from ocuscreen.store import audit, cases, results, studies
from ocuscreen.store.studies import Arrival
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.publishing import Publisher

RECENT = timedelta(hours=2)
MOST_SHOWN, MOST_SEARCHED = 8, 200


@dataclass(frozen=True)
class ImageCheck:
    """All that an operator is told of an image."""

    eye: Eye | None
    eye_in_picture: Eye | None
    quality: Quality

    @classmethod
    def of(cls, image: ImageResult) -> "ImageCheck":
        return cls(image.eye, image.eye_in_picture, image.quality)


@dataclass(frozen=True)
class StudyCheck:
    file_count: int = 0
    checks: dict[tuple[str, ...], ImageCheck] = field(default_factory=dict)
    """By the names of each image's files, in the order of the screening's images."""


@dataclass(frozen=True)
class ArrivalList:
    """The arrivals that the camera page shows."""

    arrivals: list[Arrival]
    senders: list[str]
    digest: str
    """It changes whenever what the page shows does."""


@dataclass(frozen=True)
class CameraEntry:
    arrival: Arrival
    at: datetime
    patient: Patient
    checks: list[ImageCheck]
    is_checked: bool
    case: Case | None


class Arrivals:
    def __init__(self, archive: Archive, publisher: Publisher) -> None:
        self._archive, self._publisher = archive, publisher
        self._checked: dict[str, StudyCheck] = {}
        self._checking = threading.Lock()

    def listing(self, sender: str = "") -> ArrivalList:
        found = self.recent()
        shown = [each for each in found if sender in ("", each.sender)][:MOST_SHOWN]
        senders = sorted({*(each.sender for each in found), sender} - {""})
        state = repr([senders, shown, [self._is_checked(each) for each in shown]])
        return ArrivalList(shown, senders, hashlib.sha256(state.encode()).hexdigest()[:16])

    def read(self, listing: ArrivalList, actor: str) -> list[CameraEntry]:
        with self._archive.engine.begin() as connection:
            subjects = [(each.id, None) for each in listing.arrivals]
            audit.record(connection, actor, audit.Action.READ, subjects, "arrivals")
        with self._archive.engine.connect() as connection:
            return [self._entry(connection, each) for each in listing.arrivals]

    def check_one(self, listing: ArrivalList) -> bool:
        """Checks one study. False if there is none, or another watcher's check is under way."""
        arrival = next((each for each in listing.arrivals if not self._is_checked(each)), None)
        if not (arrival and self._checking.acquire(blocking=False)):
            return False
        try:
            checked = self._check(arrival)
            self._checked = dict([*self._checked.items()][-MOST_SEARCHED:]) | {arrival.id: checked}
        finally:
            self._checking.release()
        return True

    def recent(self) -> list[Arrival]:
        with self._archive.engine.connect() as connection:
            return studies.latest_arrivals(connection, datetime.now(UTC) - RECENT, MOST_SEARCHED)

    def _is_checked(self, arrival: Arrival) -> bool:
        checked = self._checked.get(arrival.id, StudyCheck())
        return arrival.is_judged or checked.file_count >= arrival.file_count

    def _check(self, arrival: Arrival) -> StudyCheck:
        with self._archive.engine.connect() as connection:
            study = studies.find(connection, arrival.id)
            stored = studies.files_of(connection, arrival.id)
        known, checks = self._checked.get(arrival.id, StudyCheck()).checks, {}
        if not (study and study.push_key):  # a queued request does not wait to be screened
            return StudyCheck(arrival.file_count)
        with self._archive.files([each for each in stored if not each.why_not_screened]) as files:
            for image in series_of(files):
                names = tuple(file.name for file in image)
                checks[names] = known.get(names) or ImageCheck.of(
                    self._publisher.screen(image, Context(), keep_unreadable=True).images[0]
                )
        return StudyCheck(len(stored), checks)

    def _entry(self, connection: Connection, arrival: Arrival) -> CameraEntry:
        study, screening = studies.find(connection, arrival.id), None
        checks = list(self._checked.get(arrival.id, StudyCheck()).checks.values())
        if study and (arrival.is_judged or not checks):
            draft = study.draft and Screening.model_validate_json(study.draft)
            screening = draft or results.find(connection, arrival.id)
        return CameraEntry(
            arrival,
            datetime.fromtimestamp(arrival.at_us / 1e6, UTC),
            next(iter(studies.patients_of(connection, arrival.id)), Patient()),
            list(map(ImageCheck.of, screening.images)) if screening else checks,
            self._is_checked(arrival),
            cases.find(connection, arrival.id),
        )
