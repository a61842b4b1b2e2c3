"""Tells a resend, which changes nothing, from other content under the same identifier."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np

from ocuscreen.domain.context import Context, Patient
from ocuscreen.domain.errors import TooLarge, UnreadableImage
from ocuscreen.imaging.file import File
from ocuscreen.imaging.geometry import resize
from ocuscreen.store.studies import StoredFile

COMPARED_PX = 96
RECODED_LEVELS = 1.5
"""The mean difference, of 255, that saving a picture in another transfer syntax may make."""


def described(file: File, key: str, patient: Patient | None) -> StoredFile:
    """The row for a file that has just been stored."""
    try:
        fingerprint = file.pixel_digest()
    except UnreadableImage:  # damaged pixels are for the screener to report
        fingerprint = None
    return StoredFile(
        key,
        file.name,
        file.why_not_screened,
        file.header.source.sop_instance_uid if file.header else None,
        patient.model_dump_json() if patient else None,
        patient.id if patient else None,
        fingerprint,
    )


def request_digest(files: Sequence[File], context: Context) -> str:
    """A digest of a request's content.

    The files' names count only through their eyes: a retry may use other temporary ones.
    """
    parts = []
    for file in files:
        with file.open() as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
        parts.append([digest, context.eyes.get(file.name, "")])
    told = context.model_dump(mode="json", exclude={"eyes"})
    return digest_of(sorted(parts), told)


def digest_of(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def is_same_instance(first: File, again: File, *, same_fingerprint: bool) -> bool:
    """Whether two objects hold the same image, even in different transfer syntaxes."""
    assert first.instance and again.instance  # noqa: PT018
    if first.instance.header.eye != again.instance.header.eye:
        return False
    syntaxes = {f.dataset.file_meta.TransferSyntaxUID for f in (first.instance, again.instance)}
    if same_fingerprint or len(syntaxes) == 1:
        return same_fingerprint
    if first.why_not_screened:
        return True
    try:
        one, other = (resize(f.picture().pixels, COMPARED_PX, COMPARED_PX) for f in (first, again))
    except (UnreadableImage, TooLarge):
        return False
    return bool(np.abs(one.astype(float) - other).mean() < RECODED_LEVELS)
