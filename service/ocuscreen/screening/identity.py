"""Settles whose images these are. Two patients are never merged."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ocuscreen.domain.context import Context, Patient
from ocuscreen.domain.errors import InvalidRequest

if TYPE_CHECKING:
    from ocuscreen.imaging.header import Header


def with_headers(context: Context, headers: Sequence["Header"]) -> Context:
    """The caller's context, with its gaps filled from the DICOM headers."""
    patients = [p for p in (context.patient, *(header.patient for header in headers)) if p]
    named = [patient for patient in patients if patient.id or patient.name]
    identified = [patient for patient in named if patient.id]
    for field, among in (
        ("id", identified),
        ("issuer", identified),
        ("name", named if named != identified else []),  # all there is to go by
    ):
        if len({getattr(patient, field) for patient in among} - {None}) > 1:
            raise InvalidRequest(
                f"the files and the context give more than one patient {field}; "
                "send each patient in a request of their own"
            )
    details = {
        field: value
        for patient in reversed(patients)
        for field, value in patient
        if value is not None
    }
    told = {
        field: next(filter(None, (getattr(source, field) for source in (context, *headers))), None)
        for field in ("accession_number", "captured_at")
    }
    return context.model_copy(update={"patient": Patient(**details) if details else None, **told})
