"""From one patient's images to a decision, a colour and the reasons for both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ocuscreen.domain.context import Context
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.problems import Problem
from ocuscreen.domain.results import EyeResult, ImageResult, Verdict, by_eye, deciding
from ocuscreen.domain.vocabulary import Decision, Eye, EyeStatus, Triage, Urgency
from ocuscreen.screening.glaucoma import CDR_ASYMMETRY, LARGE_CDR

REFERRAL_IOP_MMHG = 24
URGENT_IOP_MMHG = 32


@dataclass(frozen=True)
class _Reason:
    """One thing said about the patient. The verdict is the worst of them."""

    text: str
    triage: Triage = Triage.YELLOW
    decision: Decision = Decision.NO_REFERRAL
    urgent: bool = False


def triage(images: Sequence[ImageResult], context: Context, doubts: Sequence[str] = ()) -> Verdict:
    """A patient is as bad as their worst eye."""
    if not images:
        raise ValueError("there is no verdict without an image")
    eyes = {eye: _eye_result(eye, images, context) for eye in Eye}
    reasons = [
        *(_of_eye(group) for group in by_eye(images)),
        *_of_asymmetry(images),
        *_of_pressure(context),
        *_of_labels(images, context),
        *_of_missing_eyes(eyes, images, context),
        *map(_Reason, doubts),
    ]
    return Verdict(
        decision=max((reason.decision for reason in reasons), key=list(Decision).index),
        urgency=Urgency.URGENT if any(reason.urgent for reason in reasons) else Urgency.ROUTINE,
        triage=Triage.worst(*(reason.triage for reason in reasons)),
        reasons=list(dict.fromkeys(reason.text for reason in reasons)),
        eyes=eyes,
    )


def _gradable(images: Sequence[ImageResult]) -> list[ImageResult]:
    return [image for image in images if image.quality.gradable]


def _eye_result(eye: Eye, images: Sequence[ImageResult], context: Context) -> EyeResult:
    own = [image for image in images if image.eye == eye]
    if own:
        status = EyeStatus.ASSESSED if _gradable(own) else EyeStatus.UNGRADABLE
    else:
        status = EyeStatus.ABSENT if eye == context.absent_eye else EyeStatus.NOT_RECEIVED
    assessed = {finding for image in _gradable(own) for finding in image.findings}
    return EyeResult(status=status, not_assessed=[f for f in Finding if f not in assessed])


def _of_eye(images: Sequence[ImageResult]) -> _Reason:
    image = deciding(images)
    if not image.quality.gradable:
        faults = "; ".join(problem.advice for problem in image.quality.problems)
        return _Reason(
            f"{image.side}: glaucoma not assessed: {faults}", Triage.RED, Decision.RETAKE
        )
    parts = [
        f"{finding.label} {result.wording} ({result.probability:.2f})"
        for finding, result in image.findings.items()
    ]
    if (cdr := _largest_cdr(images)) is not None and cdr >= LARGE_CDR:
        parts.append(f"vertical cup-to-disc ratio {cdr:.2f}")
    results = [result for other in _gradable(images) for result in other.findings.values()]
    return _Reason(
        f"{image.side}: {'; '.join(parts)}",
        Triage.worst(*(result.triage for result in results)),
        Decision.REFER if any(result.positive for result in results) else Decision.NO_REFERRAL,
    )


def _largest_cdr(images: Sequence[ImageResult]) -> float | None:
    return max((image.disc.vertical_cdr for image in _gradable(images) if image.disc), default=None)


def _asymmetry(images: Sequence[ImageResult]) -> dict[Eye, float]:
    """Each eye's ratio, if they differ by the criterion."""
    ratios = {
        eye: cdr
        for eye in Eye
        if (cdr := _largest_cdr([image for image in images if image.eye == eye])) is not None
    }
    spread = max(ratios.values(), default=0) - min(ratios.values(), default=0)
    return ratios if round(spread, 2) >= CDR_ASYMMETRY else {}


def side_by_side(images: Sequence[ImageResult]) -> list[ImageResult]:
    """The images, with the eye whose cup is much the larger kept out of green."""
    ratios = _asymmetry(images)
    larger = max(ratios, key=ratios.__getitem__, default=None)
    return [
        image.model_copy(update={"findings": {f: r.not_green() for f, r in image.findings.items()}})
        if larger and image.eye == larger
        else image
        for image in images
    ]


def _of_asymmetry(images: Sequence[ImageResult]) -> Iterator[_Reason]:
    if ratios := _asymmetry(images):
        each = ", ".join(f"{eye} {cdr:.2f}" for eye, cdr in ratios.items())
        yield _Reason(f"Vertical cup-to-disc ratios differ between the eyes: {each}")


def _of_pressure(context: Context) -> Iterator[_Reason]:
    for eye, clinical in context.clinical.items():
        if clinical.iop_mmhg is not None and clinical.iop_mmhg >= REFERRAL_IOP_MMHG:
            yield _Reason(
                f"{eye.capitalize()} eye: intraocular pressure {clinical.iop_mmhg:g} mmHg",
                decision=Decision.REFER,
                urgent=clinical.iop_mmhg >= URGENT_IOP_MMHG,
            )


def _of_labels(images: Sequence[ImageResult], context: Context) -> Iterator[_Reason]:
    """Doubts about whether each eye was really seen."""
    for image in images:
        if image.quality.gradable and image.eye_in_picture not in (None, image.eye):
            yield _Reason(f"{image.side}: the picture looks like a {image.eye_in_picture} eye")
        if image.eye and image.eye == context.absent_eye:
            yield _Reason(f"{image.side}: said to be absent, but an image of it was sent")
        if Problem.UNREADABLE in image.quality.problems:
            yield _Reason(f"{image.side}: an image could not be read")


def _of_missing_eyes(
    eyes: dict[Eye, EyeResult], images: Sequence[ImageResult], context: Context
) -> Iterator[_Reason]:
    """Without a patient id, the colour speaks only for the images given."""
    if not (context.patient and context.patient.id):
        return
    unplaced = any(image.eye is None for image in images)
    for eye, result in eyes.items():
        if result.status == EyeStatus.NOT_RECEIVED:
            lack = "no image is known to be of it" if unplaced else "no image received"
            yield _Reason(f"{eye.capitalize()} eye: {lack}")
