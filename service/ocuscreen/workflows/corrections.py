"""What people can do about a wrong or held screening."""

import uuid
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, Field
from sqlalchemy import Connection

from ocuscreen.domain.context import Context, Identifier, Patient
from ocuscreen.domain.errors import Forbidden, NotFound, WrongState
from ocuscreen.domain.results import Exclusion, Screening
from ocuscreen.domain.revision import Withdrawal
from ocuscreen.domain.value import Value
from ocuscreen.domain.vocabulary import Status
from ocuscreen.imaging.file import series_of
from ocuscreen.reports.identifiers import dicom_uid
from ocuscreen.review.release import withdrawn
from ocuscreen.screening.pipeline import Evidence
from ocuscreen.store import audit, evidence, flags, results, visits
from ocuscreen.store.audit import Action
from ocuscreen.store.visits import VisitRow
from ocuscreen.workflows.archive import MISSING, Archive
from ocuscreen.workflows.backlog import Backlog
from ocuscreen.workflows.publishing import Publisher


def _with_id(patient: Patient) -> Patient:
    if not patient.id:
        raise ValueError("give the right patient's id")
    return patient


class Justification(Value):
    reason: str = Field(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")
    """Kept in the audit trail, and sent to no chart."""


class Reassignment(Justification):
    """The old order, accession number and study are the wrong patient's, and are not kept."""

    patient: Annotated[Patient, AfterValidator(_with_id)]
    accession_number: Identifier = None
    order_number: Identifier = None
    study_uid: str | None = Field(default=None, max_length=64, pattern=r"^[0-9]+(\.[0-9]+)+$")
    """The right patient's study in the PACS. Without it the report goes into a new one."""


@dataclass(frozen=True)
class Corrections:
    archive: Archive
    publisher: Publisher
    backlog: Backlog

    def release(self, screening_id: str, reason: str, actor: str) -> Screening:
        """Dismisses the flags, and sends the screening if they held it."""
        with self.archive.engine.begin() as connection:
            latest = changeable(connection, screening_id)
            if latest.review and latest.review.reopened:
                raise WrongState("an image came after sign-off, so a clinician must sign it again")
            flags.dismiss(connection, screening_id)
            if latest.held:
                again = latest.model_copy(update={"created_at": datetime.now(UTC)})
                latest = self.publisher.publish(connection, again, latest)
            audit.record(connection, actor, Action.RELEASE, [(latest.id, latest.revision)], reason)
        return latest

    def withdraw(self, screening_id: str, reason: str, actor: str) -> Screening:
        with self.archive.engine.begin() as connection:
            latest = changeable(connection, screening_id)
            return self._withdraw(connection, latest, Withdrawal(by=actor, reason=reason))

    def remove_image(
        self, screening_id: str, position: int, reason: str, actor: str, *, is_reader: bool
    ) -> Screening:
        """Takes a stray picture out of its visit's result. The file is kept, for the audit."""
        with self.archive.engine.connect() as connection:
            stored = visits.screened_files(connection, screening_id)
        with self.archive.files(stored) as files:
            rows = dict(zip(map(id, files), stored, strict=True))
            images = [[rows[id(file)] for file in image] for image in series_of(files)]
        with self.archive.engine.begin() as connection:
            latest = changeable(connection, screening_id)
            _check_removal(latest, position, is_reader)
            visit = visits.find(connection, screening_id)
            if not (visit and visit.has_images and position < len(images)):
                raise WrongState("the images are deleted; withdraw the screening instead")
            now = visits.screened_files(connection, screening_id)
            if now != stored or visit.settled_count < visit.file_count:
                raise WrongState(
                    "the images have just changed; look at the screening and try again"
                )
            for row in images[position]:
                visits.replace_file(connection, visit, row.key, replace(row, removed=True))
            self.backlog.add(connection, visit, 0)
            subject, detail = (latest.id, latest.revision), f"image {position}: {reason}"
            audit.record(connection, actor, Action.REMOVE_IMAGE, [subject], detail)
        self.backlog.settle(screening_id)
        return self.archive.flagged([self.archive.screening(screening_id)])[0]

    def reassign(self, screening_id: str, right: Reassignment, actor: str) -> Screening:
        """Withdraws the screening, and gives the right patient a new one of the same images."""
        with self.archive.engine.begin() as connection:
            latest = changeable(connection, screening_id)
            visit = visits.find(connection, screening_id)
            stored = visits.files_of(connection, screening_id)
        if not (visit and visit.has_images):
            raise WrongState("the images are deleted; withdraw the screening and send them again")
        # The rest came from the wrong chart: its absent eye could make a green of half a visit.
        context = Context(
            patient=right.patient,
            accession_number=right.accession_number,
            order_number=right.order_number,
            clinical=visit.told.clinical,
        )
        owner = {
            "patient": right.patient.model_dump_json(),
            "patient_id": right.patient.id,
            "study_uid": right.study_uid,
            "accession_number": right.accession_number,
            "order_number": right.order_number,
            "added_in": 1,
        }
        new, read = (
            VisitRow(str(uuid.uuid4()), reassigned=True, context=context.model_dump_json()),
            Evidence(),
        )
        with self.archive.visit_files(new, stored) as files, self.archive.storing() as put:
            files = [replace(f, receipt=replace(f.receipt, added_in=1)) for f in files]
            screening = _placed(self.publisher.screen(files, context, read, new.id), latest, right)
            copies = []  # so that each chart's images can be erased alone
            for file, original in zip(files, stored, strict=True):
                with file.open() as stream:
                    copies.append(replace(original, key=put(stream), **owner))  # type: ignore[arg-type]
            with self.archive.engine.begin() as connection:
                latest = changeable(connection, screening_id)
                if visits.files_of(connection, screening_id) != stored:
                    raise WrongState("an image has just come; look at the screening and try again")
                withdrawal = Withdrawal(by=actor, reason=right.reason, reassigned_to=screening.id)
                self._withdraw(connection, latest, withdrawal)
                visits.settle(connection, visits.add(connection, new, copies))
                evidence.add(connection, new.id, read)
                screening = self.publisher.publish(connection, screening, None)
                audit.record(connection, actor, Action.REASSIGN, [(new.id, 1)], right.reason)
        self.publisher.announce(screening)
        return screening

    def _withdraw(
        self, connection: Connection, latest: Screening, withdrawal: Withdrawal
    ) -> Screening:
        last = withdrawn(latest, withdrawal)
        flags.dismiss(connection, last.id)
        self.publisher.store(connection, last)
        subject = last.id, last.revision
        audit.record(connection, withdrawal.by, Action.WITHDRAW, [subject], withdrawal.reason)
        return last


def _check_removal(latest: Screening, position: int, is_reader: bool) -> None:
    image = latest.image(position)
    if image.excluded == Exclusion.REMOVED:
        raise WrongState(f"image {position} is already removed")
    if sum(each.excluded != Exclusion.REMOVED for each in latest.images) == 1:
        raise WrongState("it is the screening's only image; withdraw the screening instead")
    if not is_reader and any(result.positive for result in image.findings.values()):
        raise Forbidden("a clinician must look at this image before it is removed")


def changeable(connection: Connection, screening_id: str) -> Screening:
    """The latest revision, locked."""
    visits.lock(connection, screening_id)
    latest = results.find(connection, screening_id)
    if not latest:
        raise NotFound(MISSING)
    if latest.status == Status.WITHDRAWN:
        raise WrongState("the screening is already withdrawn")
    return latest


def _placed(screening: Screening, wrong: Screening, right: Reassignment) -> Screening:
    """Gives a reassigned screening the right patient's study.

    A PACS files by study UID, so under the old one the report would join the wrong patient.
    """
    own_study = dicom_uid(screening, "study")
    return screening.model_copy(
        update={
            "reassigned_from": wrong.id,
            "study_uid": wrong.study_uid and (right.study_uid or own_study),
        }
    )
