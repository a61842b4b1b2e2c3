"""The reasons that one eye's images give, taken together."""

from collections.abc import Iterator, Sequence

from ocuscreen.domain.findings import MILD_GRADE, Finding
from ocuscreen.domain.quality import FRAMING, Problem
from ocuscreen.domain.reasons import Reason, ReasonCode
from ocuscreen.domain.results import (
    FindingResult,
    ImageResult,
    deciding,
    evidence,
    largest_cdr,
    not_assessed,
    staged,
)
from ocuscreen.domain.vocabulary import Decision, Triage
from ocuscreen.screening.fundus.disc import LARGE_CDR

OUTSIDE_USE = (Problem.WIDE_FIELD, Problem.DISC_SCAN)
"""Pictures of a kind that is not read, however well they are taken."""
UNMENDABLE = {*OUTSIDE_USE, Problem.NOT_FUNDUS, Problem.FALSE_COLOUR}
"""No better picture takes the place of one of these, so a person must look at it."""


def eye_reasons(
    images: Sequence[ImageResult], programme: Sequence[Finding], *, is_named: bool
) -> Iterator[Reason]:
    """What was found and what was not seen. The caller says which eye the reasons are of."""
    yield from _of_findings(images, programme)
    yield from _of_disagreement(images)
    graded = [image for image in images if image.quality.gradable]
    if graded:
        yield from _of_gaps(graded, programme, is_named=is_named)
        yield from _of_unread(images)
        return
    within_use = [image for image in images if set(OUTSIDE_USE).isdisjoint(image.quality.problems)]
    retake = Reason(code=ReasonCode.UNGRADABLE, triage=Triage.RED, decision=Decision.RETAKE)
    for problem in OUTSIDE_USE:
        if any(problem in image.quality.problems for image in images):
            yield retake.changed(code=ReasonCode.OUTSIDE_USE, problems=[problem])
    if evidence(images):
        yield retake.changed(code=ReasonCode.LENS_OPAQUE, decision=Decision.UNDETERMINED)
    elif within_use:
        yield retake.changed(problems=deciding(within_use).quality.problems)


def _of_unread(images: Sequence[ImageResult]) -> Iterator[Reason]:
    """Names each refused picture of an eye that has others. It may hold what they do not show."""
    for image in images:
        problems = image.quality.problems
        if image.quality.gradable or Problem.UNREADABLE in problems:
            continue
        # A scan of the disc beside one of the macula is part of many protocols.
        is_companion = Problem.DISC_SCAN in problems and bool(staged(images))
        due = Decision.UNDETERMINED if UNMENDABLE.intersection(problems) else Decision.RETAKE
        yield Reason(
            code=ReasonCode.UNREAD,
            problems=problems,
            values={"kind": image.modality.label, "name": image.name},
            triage=Triage.GREEN if is_companion else Triage.YELLOW,
            decision=Decision.NO_REFERRAL if is_companion else due,
        )


def _of_findings(images: Sequence[ImageResult], programme: Sequence[Finding]) -> Iterator[Reason]:
    """The findings, worst first. What is unlikely is said only if there is nothing else to say."""
    results = {finding: image.findings[finding] for finding, image in evidence(images).items()}
    for finding, result in sorted(results.items(), key=lambda item: item[1].concern, reverse=True):
        if result.grade == MILD_GRADE:
            yield Reason(code=ReasonCode.MILD_RETINOPATHY, triage=Triage.GREEN)
        if result.triage != Triage.GREEN:
            yield _of_result(finding, result)
    if amd := staged(images):
        values = {"stage": amd.stage, "summary": amd.summary}
        yield Reason(code=ReasonCode.OCT_STAGE, values=values, triage=Triage.GREEN)
    if (cdr := largest_cdr(images)) is not None and cdr >= LARGE_CDR:
        yield Reason(code=ReasonCode.LARGE_CUP, values={"vertical_cdr": cdr}, triage=Triage.GREEN)
    if results and all(result.triage == Triage.GREEN for result in results.values()):
        cleared = [finding for finding in results if finding in programme] or list(results)
        yield Reason(code=ReasonCode.UNLIKELY, findings=cleared, triage=Triage.GREEN)


def _of_result(finding: Finding, result: FindingResult) -> Reason:
    grade = {"grade": result.grade} if result.positive and result.grade else {}
    return Reason(
        code=ReasonCode.SUSPECTED if result.positive else ReasonCode.NOT_RULED_OUT,
        findings=[finding],
        values={"probability": result.probability, **grade},
        triage=result.triage,
        decision=Decision.REFER if result.positive else Decision.NO_REFERRAL,
        urgent=result.urgent,
    )


def _of_disagreement(images: Sequence[ImageResult]) -> Iterator[Reason]:
    for finding, image in evidence(images).items():
        others = [i for i in images if i.modality != image.modality and finding in i.findings]
        agreed = any(other.findings[finding].positive for other in others)
        if image.findings[finding].positive and others and not agreed:
            yield Reason(
                code=ReasonCode.MODALITIES_DISAGREE,
                findings=[finding],
                values={"seen_in": image.modality.label, "not_seen_in": others[0].modality.label},
            )


def _of_gaps(
    images: Sequence[ImageResult], programme: Sequence[Finding], *, is_named: bool
) -> Iterator[Reason]:
    """The programme's findings that no image covers.

    With no patient named, the result speaks only for the views that were given.
    """
    gaps = [finding for finding in not_assessed(images) if finding in programme]
    problems = list(dict.fromkeys(p for image in images for p in image.quality.problems))
    is_by_design = not is_named and set(problems) <= {Problem.MACULA_OUT_OF_FRAME}
    if is_by_design:
        gaps = [finding for finding in gaps if finding not in evidence(images)]
    amd = staged(images) if Finding.AMD in gaps and not is_by_design else None
    is_as_given = not is_named and set(problems) <= FRAMING
    if gaps:
        yield Reason(
            code=ReasonCode.NOT_ASSESSED,
            findings=gaps,
            problems=problems,
            values={"b_scans": amd.frames_graded} if amd else {},
            triage=Triage.GREEN if is_by_design else Triage.YELLOW,
            decision=Decision.NO_REFERRAL if is_as_given else Decision.RETAKE,
        )
