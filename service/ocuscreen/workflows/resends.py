"""Tells a resend, which changes nothing, from other content under the same identifier."""

import hashlib
import json
from collections import deque
from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import TooLarge, UnreadableImage
from ocuscreen.imaging.file import File, MissingFile
from ocuscreen.imaging.geometry import resize
from ocuscreen.store.visits import StoredFile

COMPARED_PX = 96
RECODED_LEVELS = 1.5
"""The mean difference, of 255, that saving a picture in another transfer syntax may make."""


class Resend(Enum):
    """What a file is to the stored one that has its identifier."""

    SAME = auto()
    REPAIRED = auto()
    """The stored one cannot be read, and this one can."""
    CHANGED = auto()


def is_twin(new: StoredFile, kept: StoredFile) -> bool:
    """Whether a file claims to be a stored one: by its UID, or if it has none by its bytes."""
    if new.sop_instance_uid:
        return new.sop_instance_uid == kept.sop_instance_uid
    return (
        bool(new.fingerprint)
        and new.fingerprint == kept.fingerprint
        and new.eye in (None, kept.eye)
    )


def compare(kept: File, again: File, *, same_fingerprint: bool) -> Resend:
    """Compares two DICOM objects that have one UID."""
    if isinstance(kept, MissingFile):
        return Resend.REPAIRED if same_fingerprint or _is_readable(again) else Resend.CHANGED
    if _is_same_instance(kept, again, same_fingerprint):
        return Resend.SAME
    if kept.why_not_screened or _is_readable(kept):
        return Resend.CHANGED
    return Resend.REPAIRED if _is_readable(again) else Resend.CHANGED


def request_digest(files: Sequence[File], context: Context, *others: object) -> str:
    """A digest of a request's content.

    The files' names count only through their eyes: a retry may use other temporary ones.
    """
    parts = []
    for file in files:
        with file.open() as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
        parts.append([digest, context.eyes.get(file.name, "")])
    told = context.model_dump(mode="json", exclude={"eyes"})
    return digest_of(sorted(parts), told, *others)


def digest_of(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def _is_same_instance(first: File, again: File, same_fingerprint: bool) -> bool:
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


def _is_readable(file: File) -> bool:
    try:
        deque(file.picture().frames, maxlen=0)
    except (UnreadableImage, TooLarge):
        return False
    return True
