"""Identifiers that follow from a screening, so that a repeated delivery is the same object."""

import uuid

from ocuscreen.domain.results import Screening

HL7_ID_LENGTH = 20  # MSH-10


def _derived(screening: Screening, *role: object) -> uuid.UUID:
    return uuid.uuid5(uuid.UUID(screening.id), "/".join(map(str, role)))


def dicom_uid(screening: Screening, *role: object) -> str:
    return f"2.25.{_derived(screening, *role).int}"  # PS3.5 B.2


def hl7_id(screening: Screening, *role: object) -> str:
    return _derived(screening, *role).hex[:HL7_ID_LENGTH].upper()


def control_id(screening: Screening) -> str:
    return hl7_id(screening, "message", screening.revision)
