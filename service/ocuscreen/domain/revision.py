"""Whose a screening is, and where it stands."""

from datetime import datetime

from ocuscreen.domain.context import Patient, Value
from ocuscreen.domain.vocabulary import Status


class Revision(Value):
    id: str
    revision: int
    status: Status
    review: None = None
    created_at: datetime
    study_uid: str | None
    patient: Patient | None
    accession_number: str | None
    order_number: str | None
    captured_at: datetime | None
