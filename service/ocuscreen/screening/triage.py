"""From one patient's images to a decision, a colour and the reasons for both."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ocuscreen.domain.context import Context
from ocuscreen.domain.findings import PROGRAMME, Finding
from ocuscreen.domain.quality import Problem
from ocuscreen.domain.reasons import Reason
from ocuscreen.domain.results import (
    EyeResult,
    ImageResult,
    Verdict,
    by_eye,
    largest_cdr,
    not_assessed,
)
from ocuscreen.domain.vocabulary import Decision, Eye, EyeStatus, Triage, Urgency, side_of
from ocuscreen.screening.eye import eye_reasons
from ocuscreen.screening.fundus.disc import CDR_ASYMMETRY

REFERRAL_IOP_MMHG = 24
URGENT_IOP_MMHG = 32
ADULT_YEARS = 18


def triage(
    images: Sequence[ImageResult],
    context: Context,
    others: Sequence[Reason] = (),
    *,
    age_years: float | None = None,
    programme: Sequence[Finding] = PROGRAMME,
) -> Verdict:
    """A patient is as bad as their worst eye. `others` are reasons from outside the images."""
    if not images:
        raise ValueError("there is no verdict without an image")
    is_named = bool(context.patient and context.patient.id)
    eyes = {eye: _eye_result(eye, images, context) for eye in Eye}
    reasons = [
        *(r for group in by_eye(images) for r in eye_reasons(group, programme, is_named=is_named)),
        *_of_asymmetry(images),
        *_of_pressure(context),
        *_of_labels(images, context),
        *(_of_missing_eyes(eyes, images) if is_named else ()),
        *others,
    ]
    if age_years is not None and age_years < ADULT_YEARS:
        reasons = _for_a_child(reasons)
    reasons.sort(key=lambda reason: reason.gravity, reverse=True)
    return Verdict(
        decision=max((reason.decision for reason in reasons), key=list(Decision).index),
        urgency=Urgency.URGENT if any(reason.urgent for reason in reasons) else Urgency.ROUTINE,
        triage=Triage.worst(*(reason.triage for reason in reasons)),
        reasons=list(dict.fromkeys(reason.text for reason in reasons)),
        eyes=eyes,
    )


def alone(*images: ImageResult) -> Verdict:
    """The verdict on images that name no patient."""
    return triage(side_by_side(images), Context())


def _eye_result(eye: Eye, images: Sequence[ImageResult], context: Context) -> EyeResult:
    own = [image for image in images if image.eye == eye]
    if own:
        is_graded = any(image.quality.gradable for image in own)
        status = EyeStatus.ASSESSED if is_graded else EyeStatus.UNGRADABLE
    else:
        status = EyeStatus.ABSENT if eye == context.absent_eye else EyeStatus.NOT_RECEIVED
    return EyeResult(status=status, not_assessed=not_assessed(own))


def _for_a_child(reasons: Sequence[Reason]) -> list[Reason]:
    """A clinician reads it, however good a retake might be."""
    return [
        Reason(f"Patients under {ADULT_YEARS} are outside the intended use", Triage.RED),
        *(
            replace(r, decision=Decision.NO_REFERRAL) if r.decision == Decision.RETAKE else r
            for r in reasons
        ),
    ]


def _asymmetry(images: Sequence[ImageResult]) -> dict[Eye, float]:
    """Each eye's ratio, if they differ by the criterion."""
    ratios = {
        eye: cdr
        for eye in Eye
        if (cdr := largest_cdr([image for image in images if image.eye == eye])) is not None
    }
    spread = max(ratios.values(), default=0) - min(ratios.values(), default=0)
    return ratios if round(spread, 2) >= CDR_ASYMMETRY else {}


def side_by_side(images: Sequence[ImageResult]) -> list[ImageResult]:
    """The images, with the eye whose cup is much the larger kept out of green."""
    ratios = _asymmetry(images)
    larger = max(ratios, key=ratios.__getitem__, default=None)

    def doubted(image: ImageResult) -> ImageResult:
        glaucoma = {Finding.GLAUCOMA: image.findings[Finding.GLAUCOMA].not_green()}
        return image.model_copy(update={"findings": image.findings | glaucoma})

    return [doubted(i) if larger and i.eye == larger and i.disc else i for i in images]


def _of_asymmetry(images: Sequence[ImageResult]) -> Iterator[Reason]:
    if ratios := _asymmetry(images):
        each = ", ".join(f"{eye} {cdr:.2f}" for eye, cdr in ratios.items())
        yield Reason(f"Vertical cup-to-disc ratios differ between the eyes: {each}")


def _of_pressure(context: Context) -> Iterator[Reason]:
    for eye, clinical in context.clinical.items():
        if clinical.iop_mmhg is not None and clinical.iop_mmhg >= REFERRAL_IOP_MMHG:
            yield Reason(
                f"{side_of(eye)}: intraocular pressure {clinical.iop_mmhg:g} mmHg",
                decision=Decision.REFER,
                urgent=clinical.iop_mmhg >= URGENT_IOP_MMHG,
            )


def _of_labels(images: Sequence[ImageResult], context: Context) -> Iterator[Reason]:
    """Doubts about whether each eye was really seen."""
    for image in images:
        if image.quality.gradable and image.eye_in_picture not in (None, image.eye):
            yield Reason(f"{image.side}: the picture looks like a {image.eye_in_picture} eye")
        if image.eye and image.eye == context.absent_eye:
            yield Reason(f"{image.side}: said to be absent, but an image of it was sent")
        if Problem.UNREADABLE in image.quality.problems:
            yield Reason(f"{image.side}: an image could not be read")


def _of_missing_eyes(eyes: dict[Eye, EyeResult], images: Sequence[ImageResult]) -> Iterator[Reason]:
    unplaced = any(image.eye is None for image in images)
    for eye, result in eyes.items():
        if result.status == EyeStatus.NOT_RECEIVED:
            lack = "no image is known to be of it" if unplaced else "no image received"
            yield Reason(f"{side_of(eye)}: {lack}")
