"""What a clinician's request for a retake asks for, and which pictures answer it."""

from collections.abc import Iterable, Sequence

from ocuscreen.domain.context import Patient
from ocuscreen.domain.identity import is_known_as
from ocuscreen.domain.results import Exclusion, ImageResult, Screening
from ocuscreen.domain.vocabulary import Eye, EyeStatus, Modality, Status

View = tuple[Eye, Modality]


def eyes_to_retake(screening: Screening) -> list[Eye]:
    """The eyes that the result asks for again; or all, if a clinician finds fault where none is."""
    present = {e: own.status for e, own in screening.eyes.items() if own.status != EyeStatus.ABSENT}
    asked = {reason.eye for reason in screening.proposal.grounds if reason.asks_retake}
    lacking = [e for e, status in present.items() if status != EyeStatus.ASSESSED or e in asked]
    return lacking or list(present)


def still_wanted(screening: Screening) -> set[View]:
    """What a clinician asked for, and no later gradable picture of that eye and kind has given."""
    review = screening.review
    if not (review and review.asks_retake) or screening.status == Status.WITHDRAWN:
        return set()
    images = [image for image in screening.images if image.excluded != Exclusion.REMOVED]
    seen = [image for image in images if image.added_in <= review.revision_seen]
    later = [image for image in images if image.added_in > review.revision_seen]
    present = [eye for eye, own in screening.eyes.items() if own.status != EyeStatus.ABSENT]
    # Release 1.0.0 did not record the eyes.
    lacking = [eye for eye in present if eye not in {eye for eye, _ in _given_by(seen)}]
    eyes = [eye for eye in review.eyes or lacking or present if eye in present]
    return {(eye, kind) for eye in eyes for kind in _kinds(eye, seen)} - _given_by(later)


def wanted_again(screening: Screening) -> list[Eye]:
    """The eyes of which a clinician is still waiting for a picture."""
    wanted = {eye for eye, _ in still_wanted(screening)}
    return [eye for eye in Eye if eye in wanted]


def is_answered_by(asked: Screening, other: Screening) -> bool:
    """Whether another screening of the same patient, taken later, has all that is still wanted."""
    if other.held or other.status == Status.WITHDRAWN or _when(other) <= _when(asked):
        return False
    is_theirs = is_known_as(asked.patient or Patient(), other.patient or Patient())
    return is_theirs and still_wanted(asked) <= _given_by(other.images)


def _when(screening: Screening) -> tuple[float, float]:
    """Orders screenings by their capture, and those of one date by their arrival."""
    came = screening.first_screened_at or screening.created_at
    return screening.taken_at.timestamp(), came.timestamp()


def _given_by(images: Iterable[ImageResult]) -> set[View]:
    return {
        (image.eye, image.modality)
        for image in images
        if image.eye and image.quality.gradable and image.excluded != Exclusion.REMOVED
    }


def _kinds(eye: Eye, seen: Sequence[ImageResult]) -> set[Modality]:
    """The kinds of picture that failed for an eye. If none did, those that it or its fellow had."""
    known = [image for image in seen if image.modality != Modality.OTHER]
    own = [image for image in known if image.eye == eye]
    failed = {image.modality for image in own if not image.quality.gradable}
    kinds = {image.modality for image in own or known}
    return failed or ({Modality.OCT} if kinds == {Modality.OCT} else {Modality.FUNDUS})
