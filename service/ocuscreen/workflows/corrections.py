"""What an administrator can do about a wrong or held screening."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, Field
from sqlalchemy import Connection

from ocuscreen.domain.context import Context, Identifier, Patient
from ocuscreen.domain.errors import NotFound, WrongState
from ocuscreen.domain.results import Screening
from ocuscreen.domain.revision import Withdrawal
from ocuscreen.domain.value import Value
from ocuscreen.domain.vocabulary import Status
from ocuscreen.imaging.file import File
from ocuscreen.reports.identifiers import dicom_uid
from ocuscreen.review.release import withdrawn
from ocuscreen.store import audit, flags, results, studies
from ocuscreen.store.audit import Action
from ocuscreen.store.studies import Study
from ocuscreen.workflows.archive import MISSING, Archive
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

    def reassign(self, screening_id: str, right: Reassignment, actor: str) -> Screening:
        """Withdraws the screening, and gives the right patient a new one of the same images."""
        with self.archive.engine.begin() as connection:
            latest = changeable(connection, screening_id)
            study = studies.find(connection, screening_id)
            stored = studies.files_of(connection, screening_id)
        if not (study and study.has_images):
            raise WrongState("the images are deleted; withdraw the screening and send them again")
        told = Context.model_validate_json(study.context or "{}")
        # These came from the wrong chart, and could make a green of a study that lacks an eye.
        context = told.model_copy(
            update={"patient": right.patient, "absent_eye": None, "groups": {}}
        )
        owner = {"patient": right.patient.model_dump_json(), "patient_id": right.patient.id}
        with self.archive.files(stored) as originals, self.archive.storing() as put:
            files = [as_of(file, right.patient) for file in originals]
            screening = _placed(
                self.publisher.screen(files, context, keep_unreadable=True), latest, right
            )
            copies = []  # so that each chart's images can be erased alone
            for file, original in zip(files, stored, strict=True):
                with file.open() as stream:
                    copies.append(replace(original, key=put(stream), **owner))  # type: ignore[arg-type]
            with self.archive.engine.begin() as connection:
                latest = changeable(connection, screening_id)
                if studies.files_of(connection, screening_id) != stored:
                    raise WrongState("an image has just come; look at the screening and try again")
                withdrawal = Withdrawal(by=actor, reason=right.reason, reassigned_to=screening.id)
                self._withdraw(connection, latest, withdrawal)
                new = Study(
                    screening.id,
                    settled_count=len(copies),
                    reassigned=True,
                    context=context.model_dump_json(exclude={"accession_number", "order_number"}),
                )
                studies.add_request(connection, new, copies)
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


def changeable(connection: Connection, screening_id: str) -> Screening:
    """The latest revision, locked."""
    studies.lock(connection, screening_id)
    latest = results.find(connection, screening_id)
    if not latest:
        raise NotFound(MISSING)
    if latest.status == Status.WITHDRAWN:
        raise WrongState("the screening is already withdrawn")
    return latest


def as_of(file: File, patient: Patient) -> File:
    """The file, as if its header named this patient."""
    if not file.instance:
        return file
    header = replace(file.instance.header, patient=patient, age_years=None)
    return replace(file, instance=replace(file.instance, header=header))


def _placed(screening: Screening, wrong: Screening, right: Reassignment) -> Screening:
    """Gives a reassigned screening the right patient's study and order.

    A PACS files by study UID, so under the old one the report would join the wrong patient.
    """
    own_study = dicom_uid(screening, "study")
    return screening.model_copy(
        update={
            "reassigned_from": wrong.id,
            "study_uid": wrong.study_uid and (right.study_uid or own_study),
            "accession_number": right.accession_number,
            "order_number": right.order_number,
        }
    )
