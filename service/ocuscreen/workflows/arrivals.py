"""Each image's quality as it arrives, for the operator who still has the patient in the chair.

A pushed study is reported only once it has gone quiet. While someone is watching, its pictures are
read sooner, and its result then uses their stored evidence.
"""

import hashlib
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from ocuscreen.domain.context import Patient
from ocuscreen.domain.quality import Quality
from ocuscreen.domain.results import Exclusion, ImageResult, Screening
from ocuscreen.domain.vocabulary import Eye
from ocuscreen.review.worklist import Case
from ocuscreen.store import audit, cases, results, visits
from ocuscreen.store.visits import Arrival
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.backlog import Backlog

RECENT = timedelta(hours=2)
MOST_SHOWN, MOST_SEARCHED = 8, 200


@dataclass(frozen=True)
class ImageCheck:
    """All that an operator is told of an image."""

    eye: Eye | None
    eye_in_picture: Eye | None
    quality: Quality
    excluded: Exclusion | None

    @classmethod
    def of(cls, image: ImageResult) -> "ImageCheck":
        return cls(image.eye, image.eye_in_picture, image.quality, image.excluded)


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
    def __init__(self, archive: Archive, backlog: Backlog) -> None:
        self._archive, self._backlog = archive, backlog
        self._checking = threading.Lock()

    def listing(self, sender: str = "") -> ArrivalList:
        found = self.recent()
        shown = [each for each in found if sender in ("", each.sender)][:MOST_SHOWN]
        senders = sorted({*(each.sender for each in found), sender} - {""})
        state = repr([senders, shown])
        return ArrivalList(shown, senders, hashlib.sha256(state.encode()).hexdigest()[:16])

    def read(self, listing: ArrivalList, actor: str) -> list[CameraEntry]:
        with self._archive.engine.begin() as connection:
            subjects = [(each.id, None) for each in listing.arrivals]
            audit.record(connection, actor, audit.Action.READ, subjects, "arrivals")
        with self._archive.engine.connect() as connection:
            return [self._entry(connection, each) for each in listing.arrivals]

    def check_one(self, listing: ArrivalList) -> bool:
        """Checks one study. False if there is none, or another watcher's check is under way."""
        arrival = next((each for each in listing.arrivals if not each.is_judged), None)
        if not (arrival and self._checking.acquire(blocking=False)):
            return False
        try:
            self._backlog.preview(arrival.id)
        finally:
            self._checking.release()
        return True

    def recent(self) -> list[Arrival]:
        with self._archive.engine.connect() as connection:
            return visits.latest_arrivals(connection, datetime.now(UTC) - RECENT, MOST_SEARCHED)

    def _entry(self, connection: Connection, arrival: Arrival) -> CameraEntry:
        visit = visits.find(connection, arrival.id)
        draft = Screening.model_validate_json(visit.draft) if visit and visit.draft else None
        screening = draft or results.find(connection, arrival.id)
        return CameraEntry(
            arrival,
            datetime.fromtimestamp(arrival.at_us / 1e6, UTC),
            next(iter(visits.patients_of(connection, arrival.id)), Patient()),
            list(map(ImageCheck.of, screening.images)) if screening else [],
            arrival.is_judged,
            cases.find(connection, arrival.id),
        )
