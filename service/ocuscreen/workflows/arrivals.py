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
from ocuscreen.store import arrivals, audit, cases, results, studies
from ocuscreen.store.arrivals import Arrival
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.publishing import Publisher

RECENT = timedelta(hours=2)
MOST_SHOWN, MOST_SEARCHED = 8, 200


@dataclass(frozen=True)
class Glance:
    """All that an operator is told of an image."""

    eye: Eye | None
    eye_in_picture: Eye | None
    quality: Quality

    @classmethod
    def of(cls, image: ImageResult) -> "Glance":
        return cls(image.eye, image.eye_in_picture, image.quality)


@dataclass(frozen=True)
class Checked:
    file_count: int = 0
    glances: dict[tuple[str, ...], Glance] = field(default_factory=dict)
    """By the names of each image's files, in the order of the screening's images."""


@dataclass(frozen=True)
class Board:
    arrivals: list[Arrival]
    senders: list[str]
    digest: str
    """It changes whenever what the page shows does."""


@dataclass(frozen=True)
class CameraEntry:
    arrival: Arrival
    at: datetime
    patient: Patient
    glances: list[Glance]
    is_checked: bool
    case: Case | None


class Arrivals:
    def __init__(self, archive: Archive, publisher: Publisher) -> None:
        self._archive, self._publisher = archive, publisher
        self._checked: dict[str, Checked] = {}
        self._checking = threading.Lock()

    def board(self, sender: str = "") -> Board:
        found = self.recent()
        shown = [each for each in found if sender in ("", each.sender)][:MOST_SHOWN]
        senders = sorted({*(each.sender for each in found), sender} - {""})
        state = repr([senders, shown, [self._is_checked(each) for each in shown]])
        return Board(shown, senders, hashlib.sha256(state.encode()).hexdigest()[:16])

    def read(self, board: Board, actor: str) -> list[CameraEntry]:
        with self._archive.engine.begin() as connection:
            subjects = [(each.id, None) for each in board.arrivals]
            audit.record(connection, actor, audit.Action.READ, subjects, "arrivals")
        with self._archive.engine.connect() as connection:
            return [self._entry(connection, each) for each in board.arrivals]

    def check_one(self, board: Board) -> bool:
        """False if there is nothing to check, or another watcher's check is under way."""
        arrival = next((each for each in board.arrivals if not self._is_checked(each)), None)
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
            return arrivals.latest(connection, datetime.now(UTC) - RECENT, MOST_SEARCHED)

    def _is_checked(self, arrival: Arrival) -> bool:
        checked = self._checked.get(arrival.id, Checked())
        return arrival.is_judged or checked.file_count >= arrival.file_count

    def _check(self, arrival: Arrival) -> Checked:
        with self._archive.engine.connect() as connection:
            study = studies.find(connection, arrival.id)
            stored = studies.files_of(connection, arrival.id)
        known, glances = self._checked.get(arrival.id, Checked()).glances, {}
        if not (study and study.push_key):  # a queued request does not wait to be screened
            return Checked(arrival.file_count)
        with self._archive.files([each for each in stored if not each.why_not_screened]) as files:
            for image in series_of(files):
                names = tuple(file.name for file in image)
                glances[names] = known.get(names) or Glance.of(
                    self._publisher.screen(image, Context(), keep_unreadable=True).images[0]
                )
        return Checked(len(stored), glances)

    def _entry(self, connection: Connection, arrival: Arrival) -> CameraEntry:
        study, screening = studies.find(connection, arrival.id), None
        glances = list(self._checked.get(arrival.id, Checked()).glances.values())
        if study and (arrival.is_judged or not glances):
            draft = study.draft and Screening.model_validate_json(study.draft)
            screening = draft or results.find(connection, arrival.id)
        return CameraEntry(
            arrival,
            datetime.fromtimestamp(arrival.at_us / 1e6, UTC),
            next(iter(studies.patients_of(connection, arrival.id)), Patient()),
            list(map(Glance.of, screening.images)) if screening else glances,
            self._is_checked(arrival),
            cases.find(connection, arrival.id),
        )
