"""Identifiers that follow from a screening, so that a repeated delivery is the same object."""

import base64
import uuid

from ocuscreen.domain.results import Screening

CONTROL_ID_LENGTH = 20  # MSH-10
FILLER_NUMBER_LENGTH = 12
"""With ^OCUSCREEN after it, it fills the 22 characters of ORC-3 and OBR-3."""


def _derived(screening: Screening, *role: object) -> uuid.UUID:
    return uuid.uuid5(uuid.UUID(screening.id), "/".join(map(str, role)))


def revision_key(screening: Screening, revision: int | None = None) -> str:
    """What tells a revision, by default this one, from every other, even one lost in a restore."""
    number = revision or screening.revision
    return f"{number}{screening.nonces.get(number, '')}"  # release 1.0.0 stored no nonce


def dicom_uid(screening: Screening, *role: object) -> str:
    return f"2.25.{_derived(screening, *role).int}"  # PS3.5 B.2


def filler_number(screening: Screening) -> str:
    return base64.b32encode(_derived(screening, "order").bytes).decode()[:FILLER_NUMBER_LENGTH]


def control_id(screening: Screening) -> str:
    return _derived(screening, "message", revision_key(screening)).hex[:CONTROL_ID_LENGTH].upper()
