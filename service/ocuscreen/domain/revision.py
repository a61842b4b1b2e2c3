"""Whose a screening is, where it stands, and what can be wrong with how its images arrived."""

from datetime import date, datetime, time
from enum import StrEnum

from ocuscreen.domain.context import Patient
from ocuscreen.domain.reasons import ReasonCode
from ocuscreen.domain.review import Awaiting, Reading, Review
from ocuscreen.domain.value import Value
from ocuscreen.domain.vocabulary import Status


class FlagKind(StrEnum):
    holds: bool
    """Nothing is sent until an administrator releases the screening."""
    doubt: ReasonCode | None
    """A reason that keeps the result out of green. It goes into a chart, so it names no one."""

    def __new__(cls, key: str, holds: bool, doubt: ReasonCode | None = None) -> "FlagKind":
        member = str.__new__(cls, key)
        member._value_, member.holds, member.doubt = key, holds, doubt
        return member

    OTHER_PATIENT = "other_patient", True, ReasonCode.OTHER_PATIENT
    SAME_PIXELS = "same_pixels", False
    MIXED_STUDY = "mixed_study", False, ReasonCode.MIXED_STUDY
    CHANGED_RESEND = "changed_resend", False, ReasonCode.CHANGED_RESEND
    AFTER_WITHDRAWAL = "after_withdrawal", True, ReasonCode.AFTER_WITHDRAWAL
    OLD_STUDY = "old_study", True
    OTHER_IDENTITY = "other_identity", True, ReasonCode.OTHER_IDENTITY
    MIXED_DATES = "mixed_dates", True, ReasonCode.MIXED_DATES
    FUTURE_CAPTURE = "future_capture", True, ReasonCode.FUTURE_CAPTURE


class Flag(Value):
    kind: FlagKind
    other_screening: str | None = None


RETRACTION = "This result is withdrawn. Disregard every earlier report and overlay of it."
"""All that the chart is told: the administrator's reason may name another patient."""


class Withdrawal(Value):
    by: str
    reason: str
    reassigned_to: str | None = None


class Revision(Value):
    id: str
    revision: int
    status: Status
    review: Review | None = None
    readings: list[Reading] = []
    """Each reader's verdict in turn, if these images are read more than once."""
    awaits: Awaiting | None = None
    created_at: datetime
    study_uid: str | None
    patient: Patient | None
    accession_number: str | None
    order_number: str | None
    captured_at: datetime | None
    first_screened_at: datetime | None = None
    """When the first revision was made, if this is a later one."""
    held: bool = False
    """This revision is not sent anywhere."""
    confirms: bool = False
    """It only records a reading, which changed nothing that was sent. It is not sent either."""
    replaces: list[int] = []
    """The earlier revisions that were reported."""
    nonces: dict[int, str] = {}
    """A random value for each revision, from which its reports' identifiers follow.

    A restore from a backup can make a revision's number come again, but never this.
    """
    finalised_in: int | None = None
    """The latest revision, this one included, that was released as final."""
    withdrawal: Withdrawal | None = None
    reassigned_from: str | None = None
    flags: list[Flag] = []
    """Those open now: one can be raised or dismissed after the revision was made."""

    @property
    def taken_at(self) -> datetime:
        """The visit's time, which a later signature does not move."""
        return self.captured_at or self.first_screened_at or self.created_at

    @property
    def taken(self) -> date | datetime:
        """The visit's time as it is reported.

        A capture with no time of day is stored at midnight.
        """
        is_day = self.captured_at and self.captured_at.time() == time.min
        return self.taken_at.date() if is_day else self.taken_at

    @property
    def is_final(self) -> bool:
        return self.status == Status.FINAL or self.finalised_in == self.revision

    @property
    def result_status(self) -> Status:
        """The status for HL7 and FHIR, in which a corrected result is also a final one."""
        is_unreleased = self.status == Status.CORRECTED and not self.is_final
        return Status.PRELIMINARY if is_unreleased else self.status

    @property
    def reported(self) -> list[int]:
        """The revisions up to this one that were to be sent."""
        return self.replaces if self.held or self.confirms else [*self.replaces, self.revision]
