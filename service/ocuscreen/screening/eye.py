"""What one eye's images say, taken together."""

from collections.abc import Iterator, Sequence

from ocuscreen.domain.findings import MILD_GRADE, Finding, listed
from ocuscreen.domain.quality import Problem
from ocuscreen.domain.reasons import Reason
from ocuscreen.domain.results import (
    FindingResult,
    ImageResult,
    deciding,
    evidence,
    largest_cdr,
    not_assessed,
    staged,
)
from ocuscreen.domain.vocabulary import Decision, Modality, Triage
from ocuscreen.screening.fundus.disc import LARGE_CDR

SEEN_IN = {Modality.FUNDUS: "the photograph", Modality.OCT: "OCT"}
OUTSIDE_USE = {Problem.WIDE_FIELD: Triage.YELLOW, Problem.DISC_SCAN: Triage.GREEN}
"""Pictures that a retake would only repeat, and the best colour of an eye that has others too."""


def eye_reasons(
    images: Sequence[ImageResult], programme: Sequence[Finding], *, is_named: bool
) -> Iterator[Reason]:
    side = images[0].side
    results = {finding: image.findings[finding] for finding, image in evidence(images).items()}
    if results:
        positive = any(result.positive for result in results.values())
        yield Reason(
            f"{side}: {'; '.join(_phrases(results, images, programme))}",
            Triage.worst(*(result.triage for result in results.values())),
            Decision.REFER if positive else Decision.NO_REFERRAL,
            any(result.urgent for result in results.values()),
        )
    yield from _of_disagreement(images)
    is_graded = any(image.quality.gradable for image in images)
    within_use = [image for image in images if not OUTSIDE_USE.keys() & image.quality.problems]
    for problem, colour in OUTSIDE_USE.items():
        if any(problem in image.quality.problems for image in images):
            yield Reason(f"{side}: {problem.advice}", colour if is_graded else Triage.RED)
    if is_graded:
        yield from _of_gaps(within_use, programme, is_named=is_named)
    elif results:
        yield Reason(
            f"{side}: retina not assessed, as the view through the lens is too poor", Triage.RED
        )
    elif within_use:
        faults = "; ".join(problem.advice for problem in deciding(within_use).quality.problems)
        yield Reason(f"{side}: not assessed: {faults}", Triage.RED, Decision.RETAKE)


def _phrases(
    results: dict[Finding, FindingResult],
    images: Sequence[ImageResult],
    programme: Sequence[Finding],
) -> Iterator[str]:
    """The worst first. What is unlikely is said only if there is nothing else to say."""
    for finding, result in sorted(results.items(), key=lambda item: item[1].concern, reverse=True):
        if result.grade == MILD_GRADE:
            yield "signs of mild diabetic retinopathy (grade 1)"
        if result.triage != Triage.GREEN:
            grade = f", grade {result.grade}" if result.positive and result.grade else ""
            yield f"{finding.label} {result.wording} ({result.probability:.2f}{grade})"
    if amd := staged(images):
        yield f"on OCT, {amd.summary}"
    if (cdr := largest_cdr(images)) is not None and cdr >= LARGE_CDR:
        yield f"vertical cup-to-disc ratio {cdr:.2f}"
    if all(result.triage == Triage.GREEN for result in results.values()):
        yield f"{listed([f for f in results if f in programme] or results)} unlikely"


def _of_disagreement(images: Sequence[ImageResult]) -> Iterator[Reason]:
    for finding, image in evidence(images).items():
        others = [i for i in images if i.modality != image.modality and finding in i.findings]
        agreed = any(other.findings[finding].positive for other in others)
        if image.findings[finding].positive and others and not agreed:
            yield Reason(
                f"{image.side}: {finding.label} is seen in {SEEN_IN[image.modality]}, "
                f"and not in {SEEN_IN[others[0].modality]}"
            )


def _of_gaps(
    images: Sequence[ImageResult], programme: Sequence[Finding], *, is_named: bool
) -> Iterator[Reason]:
    """With no patient named, a view that was never meant to cover the whole eye may be green."""
    gaps = [finding for finding in not_assessed(images) if finding in programme]
    problems = list(dict.fromkeys(p for image in images for p in image.quality.problems))
    causes = [problem.advice for problem in problems]
    is_by_design = not is_named and set(problems) <= {Problem.MACULA_OUT_OF_FRAME}
    if is_by_design:
        gaps = [finding for finding in gaps if finding not in evidence(images)]
    elif Finding.AMD in gaps and staged(images):
        causes.append("there are too few B-scans to cover the macula")
    if gaps:
        yield Reason(
            ": ".join(
                filter(None, [images[0].side, f"{listed(gaps)} not assessed", "; ".join(causes)])
            ),
            Triage.GREEN if is_by_design else Triage.YELLOW,
        )
