"""From one patient's images to a decision, a colour and the reasons for both."""

from collections.abc import Iterator, Sequence

from ocuscreen.domain.context import Context
from ocuscreen.domain.findings import PROGRAMME, Finding
from ocuscreen.domain.quality import Problem
from ocuscreen.domain.reasons import Reason, ReasonCode, gravest_first, sentences
from ocuscreen.domain.results import (
    EyeResult,
    ImageResult,
    Screening,
    Verdict,
    by_place,
    largest_cdr,
    not_assessed,
    position_in,
)
from ocuscreen.domain.review import Proposal
from ocuscreen.domain.vocabulary import Decision, Eye, EyeStatus, Triage, Urgency
from ocuscreen.screening.eye import eye_reasons
from ocuscreen.screening.fundus.disc import CDR_ASYMMETRY
from ocuscreen.screening.superseding import superseded

REFERRAL_IOP_MMHG = 24
URGENT_IOP_MMHG = 32
ADULT_YEARS = 18
CHILD = Reason(
    code=ReasonCode.CHILD,
    values={"years": ADULT_YEARS},
    triage=Triage.RED,
    decision=Decision.UNDETERMINED,
)


def triage(
    images: Sequence[ImageResult],
    context: Context,
    others: Sequence[Reason] = (),
    *,
    age_years: float | None = None,
    programme: Sequence[Finding] = PROGRAMME,
) -> Verdict:
    """Decides for one patient, by their worst eye. `others` are reasons from outside the images."""
    if not images:
        raise ValueError("there is no verdict without an image")
    is_named = bool(context.patient and context.patient.id)
    images = superseded(images)
    counted = [image for image in images if not image.excluded]
    eyes = {eye: _eye_result(eye, counted, context) for eye in Eye}
    reasons = [
        *(
            reason.changed(eye=own[0].eye, image=position_in(place))
            for place, own in by_place(images).items()
            for reason in eye_reasons(own, programme, is_named=is_named)
        ),
        *_of_asymmetry(images),
        *_of_pressure(context),
        *_of_labels(counted, context),
        *(_of_missing_eyes(eyes, counted) if is_named else ()),
        *others,
    ]
    if age_years is not None and age_years < ADULT_YEARS:
        reasons.insert(0, CHILD)
    if CHILD in reasons:
        reasons = list(map(_for_a_child, reasons))
    return Verdict(**dict(proposal_of(gravest_first(reasons))), eyes=eyes)


def proposal_of(reasons: Sequence[Reason]) -> Proposal:
    """The gravest decision, urgency and colour among the reasons, with their words."""
    decisions = (reason.decision for reason in reasons)
    return Proposal(
        decision=max(decisions, key=list(Decision).index, default=Decision.NO_REFERRAL),
        urgency=Urgency.URGENT if any(reason.urgent for reason in reasons) else Urgency.ROUTINE,
        triage=Triage.worst(*(reason.triage for reason in reasons)),
        reasons=sentences(reasons),
        grounds=list(reasons),
    )


def with_reasons(screening: Screening, added: Sequence[Reason]) -> Screening:
    """Adds reasons to a screening's own result, which they can only make graver."""
    model = screening.proposal
    whole = proposal_of(
        gravest_first([*model.grounds, *(r for r in added if r not in model.grounds)])
    )
    # A result of release 1.0.0 has sentences for which it has no grounds.
    said = list(dict.fromkeys([*whole.reasons, *model.reasons]))
    return screening.model_copy(update=dict(whole) | {"reasons": said, "review": None})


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


def _for_a_child(reason: Reason) -> Reason:
    """Drops a retake: a clinician must read a child's images, however good they are."""
    return reason.changed(decision=Decision.UNDETERMINED) if reason.asks_retake else reason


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
        yield Reason(code=ReasonCode.ASYMMETRY, values={str(e): cdr for e, cdr in ratios.items()})


def _of_pressure(context: Context) -> Iterator[Reason]:
    for eye, clinical in context.clinical.items():
        if clinical.iop_mmhg is not None and clinical.iop_mmhg >= REFERRAL_IOP_MMHG:
            yield Reason(
                code=ReasonCode.PRESSURE,
                eye=eye,
                values={"iop_mmhg": clinical.iop_mmhg},
                decision=Decision.REFER,
                urgent=clinical.iop_mmhg >= URGENT_IOP_MMHG,
            )


def _of_labels(images: Sequence[ImageResult], context: Context) -> Iterator[Reason]:
    """Doubts about whether each eye was really seen."""
    for image in images:
        if image.quality.gradable and image.eye_in_picture and image.eye_in_picture != image.eye:
            shown = {"eye_in_picture": image.eye_in_picture}
            yield Reason(code=ReasonCode.LOOKS_LIKE_OTHER_EYE, eye=image.eye, values=shown)
        if image.eye and image.eye == context.absent_eye:
            yield Reason(code=ReasonCode.ABSENT_EYE_SENT, eye=image.eye)
        if Problem.UNREADABLE in image.quality.problems:
            yield Reason(code=ReasonCode.UNREADABLE, eye=image.eye, decision=Decision.RETAKE)


def _of_missing_eyes(eyes: dict[Eye, EyeResult], images: Sequence[ImageResult]) -> Iterator[Reason]:
    unplaced = any(image.eye is None for image in images)
    code = ReasonCode.NOT_IDENTIFIED if unplaced else ReasonCode.NOT_RECEIVED
    for eye, result in eyes.items():
        if result.status == EyeStatus.NOT_RECEIVED:
            yield Reason(code=code, eye=eye, decision=Decision.RETAKE)
