"""Sets aside a poor picture once its view has been taken again, and well."""

from collections.abc import Sequence

from ocuscreen.domain.quality import FRAMING, Problem
from ocuscreen.domain.results import Exclusion, ImageResult
from ocuscreen.domain.vocabulary import Eye, Modality

UNSEEN = {
    Problem.UNREADABLE,
    Problem.WIDE_FIELD,
    Problem.SEVERAL_PICTURES,
    Problem.FALSE_COLOUR,
    Problem.UNFAMILIAR,
    Problem.UPSIDE_DOWN,
    Problem.NOT_MACULA,
}
"""Such a picture may be of another field than those sent with it: only a later one replaces it."""
OF_ANOTHER_VIEW = {Problem.DISC_SCAN}
TOMOGRAPHY_CLASS = "1.2.840.10008.5.1.4.1.1.77.1.5.4"
"""Ophthalmic Tomography Image Storage (PS3.4 B.5)."""


def superseded(images: Sequence[ImageResult]) -> list[ImageResult]:
    """Marks each poor picture whose view has a good one, and drops its findings."""
    good = [i for i in images if not i.excluded and i.quality.gradable_for and not _faults(i)]
    return [
        image.excluding(Exclusion.SUPERSEDED) if _is_retaken(image, good) else image
        for image in images
    ]


def _faults(image: ImageResult) -> set[Problem]:
    """What a retake could mend. One that shows neither disc nor macula is badly aimed."""
    problems = set(image.quality.problems) - OF_ANOTHER_VIEW
    return problems - FRAMING if image.quality.gradable else problems


def _kind(image: ImageResult) -> Modality:
    """What a picture was meant to be. Of an unreadable one, only its header can say."""
    if Problem.UNREADABLE in image.quality.problems and image.dicom:
        return Modality.OCT if image.dicom.sop_class_uid == TOMOGRAPHY_CLASS else Modality.FUNDUS
    return image.modality


def _is_retaken(poor: ImageResult, good: Sequence[ImageResult]) -> bool:
    if poor.excluded or not _faults(poor) or _shows_disease_plainly(poor):
        return False
    better = [image for image in good if image.modality == _kind(poor) and _covers(image, poor)]
    later = [image for image in better if image.added_in > poor.added_in]
    if not poor.eye:  # it may be of either, so both must have been seen
        return bool(later) and {image.eye for image in better} >= set(Eye)
    is_unseen = UNSEEN.intersection(poor.quality.problems)
    return any(image.eye == poor.eye for image in (later if is_unseen else better))


def _covers(good: ImageResult, poor: ImageResult) -> bool:
    """Whether the good picture shows all that the poor one was aimed at, as far as is known."""
    if not poor.quality.gradable:
        return True
    shows_as_much = set(good.quality.gradable_for) >= set(poor.quality.gradable_for)
    return shows_as_much and set(good.quality.problems) <= set(poor.quality.problems)


def _shows_disease_plainly(image: ImageResult) -> bool:
    """Whether a finding lies in a part that the fault spared. Blur spares nothing."""
    plain = [] if Problem.BLUR in image.quality.problems else image.quality.gradable_for
    return any(image.findings[finding].positive for finding in plain if finding in image.findings)
