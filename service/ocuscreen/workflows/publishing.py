"""Screens files, and stores a result together with its deliveries."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta

import structlog
from sqlalchemy import Connection

from ocuscreen.domain.context import Context
from ocuscreen.domain.reasons import Reason
from ocuscreen.domain.results import Screening
from ocuscreen.domain.review import Standing
from ocuscreen.domain.revision import Flag, FlagKind
from ocuscreen.domain.vocabulary import Release, Status, Triage
from ocuscreen.imaging.file import File, images_of
from ocuscreen.metrics import Metrics
from ocuscreen.monitoring.alerts import CameraAlarms
from ocuscreen.monitoring.observing import camera_of
from ocuscreen.review.release import after_verdict, released
from ocuscreen.review.retakes import is_answered_by
from ocuscreen.review.worklist import Case, case_of, quoted_screenings, without_quoting
from ocuscreen.screening.pipeline import Evidence
from ocuscreen.screening.screener import Screener
from ocuscreen.screening.triage import with_reasons
from ocuscreen.settings import Settings
from ocuscreen.store import audit, cases, flags, results, visits
from ocuscreen.workflows.delivery import Outbox

MAX_IMAGES_IN_MEMORY = 64
MUTUAL = {FlagKind.OTHER_PATIENT, FlagKind.MIXED_STUDY}
"""Nothing says which of the two screenings is the wrong one, so both get the flag."""
log = structlog.get_logger()


def _found(connection: Connection, screening_ids: Iterable[str]) -> Iterator[Screening]:
    return filter(None, (results.find(connection, each) for each in screening_ids))


class Publisher:
    def __init__(
        self, settings: Settings, screener: Screener, outbox: Outbox, metrics: Metrics
    ) -> None:
        self._settings, self._screener = settings, screener
        self._outbox, self._metrics = outbox, metrics
        self.capacity, self._alarms = screener.capacity, CameraAlarms()
        self._turn, self._room = threading.Lock(), threading.Semaphore(MAX_IMAGES_IN_MEMORY)

    def screen(
        self, files: Sequence[File], told: Context, evidence: Evidence, screening_id: str
    ) -> Screening:
        """Screens files once there is room: decoding outruns the networks, and fills memory."""
        # The screener works on only a few of a visit's images at once, so none takes all the room.
        places = max(1, min(len(images_of(files)), MAX_IMAGES_IN_MEMORY // 4))
        with self._turn:
            for _ in range(places):
                self._room.acquire()
        try:
            return self._screener.screen_visit(files, told, evidence, screening_id)
        finally:
            self._room.release(places)

    def flag(self, connection: Connection, screening_id: str, raised: Iterable[Flag]) -> None:
        for flag in list(raised):
            if flags.add(connection, screening_id, flag):
                self._metrics.flags.labels(flag.kind).inc()
                log.warning("flagged", screening=screening_id, kind=flag.kind.value)
            if flag.kind in MUTUAL and flag.other_screening:
                mirrored = Flag(kind=flag.kind, other_screening=screening_id)
                if flags.add(connection, flag.other_screening, mirrored):
                    self.doubt(connection, flag.other_screening)

    def doubt(self, connection: Connection, screening_id: str) -> None:
        """Takes a green result out of green, after a flag that came later than it."""
        visits.lock(connection, screening_id)
        latest = results.find(connection, screening_id)
        if latest and latest.triage == Triage.GREEN and latest.status != Status.WITHDRAWN:
            fresh = {"created_at": datetime.now(UTC), "readings": [], "awaits": None}
            self.publish(connection, with_reasons(latest, []).model_copy(update=fresh), latest)

    def publish(
        self, connection: Connection, screening: Screening, earlier: Screening | None
    ) -> Screening:
        """Stores the screening as the next revision, and queues its reports unless it is held."""
        if not (earlier or screening.reassigned_from) and self._is_old(screening):
            self.flag(connection, screening.id, [Flag(kind=FlagKind.OLD_STUDY)])
        if not screening.review:
            quoted = quoted_screenings(screening)
            if quoted and (hidden := cases.hidden_among(connection, quoted)):
                screening = without_quoting(screening, hidden)
            raised = flags.still_open(connection, [screening.id])[screening.id]
            doubts = [Reason(code=flag.kind.doubt) for flag in raised if flag.kind.doubt]
            if added := [*doubts, *after_verdict(earlier)]:
                screening = with_reasons(screening, added)
        screening = self.revise(connection, screening, earlier)
        subject = screening.id, screening.revision
        audit.record(connection, audit.SERVICE, audit.Action.SCREEN, [subject])
        return screening

    def revise(
        self, connection: Connection, screening: Screening, earlier: Screening | None
    ) -> Screening:
        raised = flags.still_open(connection, [screening.id])[screening.id]
        held = any(flag.kind.holds for flag in raised)
        screening = released(screening, earlier, self._release_of(connection, screening), held=held)
        self.store(connection, screening)
        return screening.model_copy(update={"flags": raised})

    def store(self, connection: Connection, screening: Screening) -> None:
        results.add_revision(connection, screening)
        case = self._file_case(connection, screening)
        if not (case.shadow or screening.confirms) or screening.status == Status.WITHDRAWN:
            self._outbox.add(connection, screening)

    def announce(self, screening: Screening) -> None:
        """Counts and logs a screening. Call it after the commit."""
        self._metrics.screenings.labels(screening.decision, screening.triage).inc()
        log.info("screened", screening=screening.id, revision=screening.revision)

    def _release_of(self, connection: Connection, screening: Screening) -> Release:
        """The release policy for this screening: review, if its camera has a monitoring alert.

        The miss rate is not known to hold for a camera that monitoring has an alert on.
        """
        release = self._settings.release
        if release != Release.AUTO or screening.triage != Triage.GREEN:
            return release
        is_suspect = self._alarms.cameras(connection) & set(map(camera_of, screening.images))
        return Release.REVIEW if is_suspect else release

    def _file_case(self, connection: Connection, screening: Screening) -> Case:
        earlier = cases.find(connection, screening.id) if screening.revision > 1 else None
        case = case_of(screening, earlier, self._settings.release, self._settings.audit_share)
        cases.put(connection, case, earlier)
        for asked in _found(connection, cases.others_of(connection, case, Standing.RETAKE)):
            if is_answered_by(asked, screening):
                cases.close(connection, asked.id, screening.created_at)
        if case.standing == Standing.RETAKE:  # the operator may have been quicker than the reviewer
            others = _found(connection, cases.others_of(connection, case))
            if any(is_answered_by(screening, other) for other in others):
                cases.close(connection, screening.id, screening.created_at)
        return case

    def _is_old(self, screening: Screening) -> bool:
        limit = timedelta(self._settings.hold_after_days)
        if not (limit and screening.captured_at and screening.patient and screening.patient.id):
            return False
        return screening.created_at - screening.captured_at.astimezone() > limit
