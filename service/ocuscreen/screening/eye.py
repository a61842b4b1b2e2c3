"""The reasons that one eye's images give, taken together."""

from collections.abc import Iterator, Sequence

from ocuscreen.domain.findings import MILD_GRADE, Finding
from ocuscreen.domain.quality import Problem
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

OUTSIDE_USE = {Problem.WIDE_FIELD: Triage.YELLOW, Problem.DISC_SCAN: Triage.GREEN}
"""Pictures that a retake would only repeat, and the best colour of an eye that has others too."""


def eye_reasons(
    images: Sequence[ImageResult], programme: Sequence[Finding], *, is_named: bool
) -> Iterator[Reason]:
    """What was found and what was not seen. The caller says which eye the reasons are of."""
    yield from _of_findings(images, programme)
    yield from _of_disagreement(images)
    is_graded = any(image.quality.gradable for image in images)
    within_use = [image for image in images if not OUTSIDE_USE.keys() & image.quality.problems]
    for problem, colour in OUTSIDE_USE.items():
        if any(problem in image.quality.problems for image in images):
            triage = colour if is_graded else Triage.RED
            yield Reason(code=ReasonCode.OUTSIDE_USE, problems=[problem], triage=triage)
    if is_graded:
        yield from _of_gaps(within_use, programme, is_named=is_named)
    elif evidence(images):
        yield Reason(code=ReasonCode.LENS_OPAQUE, triage=Triage.RED)
    elif within_use:
        yield Reason(
            code=ReasonCode.UNGRADABLE,
            problems=deciding(within_use).quality.problems,
            triage=Triage.RED,
            decision=Decision.RETAKE,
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

    With no patient named, a view that was never meant to cover the whole eye may still be green.
    """
    gaps = [finding for finding in not_assessed(images) if finding in programme]
    problems = list(dict.fromkeys(p for image in images for p in image.quality.problems))
    is_by_design = not is_named and set(problems) <= {Problem.MACULA_OUT_OF_FRAME}
    if is_by_design:
        gaps = [finding for finding in gaps if finding not in evidence(images)]
    amd = staged(images) if Finding.AMD in gaps and not is_by_design else None
    if gaps:
        yield Reason(
            code=ReasonCode.NOT_ASSESSED,
            findings=gaps,
            problems=problems,
            values={"b_scans": amd.frames_graded} if amd else {},
            triage=Triage.GREEN if is_by_design else Triage.YELLOW,
        )
