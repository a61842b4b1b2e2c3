"""Accepts images and has them screened. Nothing is acknowledged before it is safely stored."""

from collections.abc import Sequence

import structlog
from sqlalchemy import Connection

from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import ConflictingInstance
from ocuscreen.domain.results import NotScreened, Screening
from ocuscreen.domain.vocabulary import EyeStatus
from ocuscreen.imaging.dicom import read_dicom
from ocuscreen.metrics import Metrics
from ocuscreen.screening.file import File
from ocuscreen.screening.release import released
from ocuscreen.screening.screener import Screener
from ocuscreen.settings import Settings
from ocuscreen.store import results, studies
from ocuscreen.store.studies import StoredFile
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.delivery import Courier
from ocuscreen.workflows.durable import Jobs

STUDY_JOB = "screen-study"
LOCALISER = "it is a grey or infrared image, not a colour photograph"
log = structlog.get_logger()


class Intake:
    def __init__(
        self, settings: Settings, screener: Screener, archive: Archive, jobs: Jobs, metrics: Metrics
    ) -> None:
        self._settings, self._screener, self._jobs = settings, screener, jobs
        self._engine, self._folder, self._metrics = archive.engine, archive.folder, metrics
        self.capacity = screener.capacity
        self._courier = Courier(settings, archive, jobs, metrics)
        jobs.define(STUDY_JOB, self._screen_study, concurrency=screener.capacity)
        metrics.queue_depth.labels("studies").set_function(self._unsettled)

    def screen(self, files: Sequence[File], context: Context) -> Screening:
        """Screens one patient's files now. On return the result is stored, its reports queued."""
        screening = released(self._screener.screen(files, context), None, self._settings.release)
        with self._metrics.timing("store"):
            stored = [
                StoredFile(self._folder.put(file.data), file.name, file.why_not_screened)
                for file in files
            ]
            with self._engine.begin() as connection:
                studies.add_request(connection, screening.id, stored)
                self._publish(connection, screening)
        self._announce(screening)
        return screening

    def accept(self, data: bytes) -> None:
        """Stores one pushed object. Its study is screened once no other has come for a while."""
        dataset, header = read_dicom(data)
        if header.is_ours:
            return
        instance, patient = header.source.sop_instance_uid, header.patient
        # A localiser that counted as a failed photograph would ask for a retake that cannot help.
        reason = header.why_not_screened or (LOCALISER if header.is_localiser else None)
        with self._metrics.timing("store"):
            key = self._folder.put(data)
            file = StoredFile(key, instance, reason, instance, patient.model_dump_json())
            with self._engine.begin() as connection:
                study, count = studies.open_study(connection, header.source.study_uid, patient)
                if studies.add_file(connection, study, count, file):
                    quiet = self._settings.study_quiet_seconds
                    self._jobs.enqueue(
                        connection, STUDY_JOB, study, study, count + 1, False, delay_seconds=quiet
                    )
                    return
                (first,) = (f for f in studies.files_of(connection, study) if f.name == instance)
        self._folder.remove(key)
        kept, kept_header = read_dicom(self._folder.get(first.key))
        if (kept.get("PixelData"), kept_header.eye) != (dataset.get("PixelData"), header.eye):
            raise ConflictingInstance("this UID is stored with other pixels or another eye")

    def _screen_study(self, study: str, file_count: int, has_waited: bool) -> None:
        with self._engine.connect() as connection:
            stored, earlier = studies.files_of(connection, study), results.find(connection, study)
        if len(stored) > file_count:
            return  # the later file's own job covers this one
        photographs = [file for file in stored if not file.why_not_screened]
        if len(photographs) == (len(earlier.images) if earlier else 0):
            with self._engine.begin() as connection:
                studies.settle(connection, study, file_count)  # only companions are new
            return

        files = [File.of(file.name, self._folder.get(file.key)) for file in photographs]
        screening = self._screener.screen(files, Context(), keep_unreadable=True)
        wait = self._settings.study_incomplete_seconds - self._settings.study_quiet_seconds
        is_complete = all(eye.status == EyeStatus.ASSESSED for eye in screening.eyes.values())
        if not (is_complete or has_waited or wait <= 0):
            with self._engine.begin() as connection:
                self._jobs.enqueue(
                    connection, STUDY_JOB, study, study, file_count, True, delay_seconds=wait
                )
            return

        companions = [
            NotScreened(name=file.name, reason=file.why_not_screened)
            for file in stored
            if file.why_not_screened
        ]
        screening = screening.model_copy(update={"id": study, "not_screened": companions})
        screening = released(screening, earlier, self._settings.release)
        with self._engine.begin() as connection:
            if not studies.settle(connection, study, file_count):
                return
            self._publish(connection, screening)
        self._announce(screening)

    def _publish(self, connection: Connection, screening: Screening) -> None:
        results.add_revision(connection, screening)
        self._courier.post(connection, screening)

    def _announce(self, screening: Screening) -> None:
        self._metrics.screenings.labels(screening.decision, screening.triage).inc()
        log.info("screened", screening=screening.id, revision=screening.revision)

    def _unsettled(self) -> int:
        with self._engine.connect() as connection:
            return studies.count_unsettled(connection)
