"""Each finding of an eye in plain words, for the case page and the PDF."""

from collections.abc import Sequence
from dataclasses import dataclass

from ocuscreen.domain.amd import WET_STAGES
from ocuscreen.domain.findings import RETINOPATHY_GRADES, Finding
from ocuscreen.domain.results import (
    Exclusion,
    FindingResult,
    ImageResult,
    Screening,
    evidence,
    not_assessed,
)
from ocuscreen.domain.review import EyeGrade, Review
from ocuscreen.domain.vocabulary import Decision, Triage, Urgency
from ocuscreen.reports.wording import percent
from ocuscreen.review.retakes import wanted_again
from ocuscreen.screening.uncertainty import GREEN_BELOW, RED_ABOVE

EXCLUSIONS = {
    Exclusion.SUPERSEDED: "was superseded by a better one",
    Exclusion.REMOVED: "was removed from the visit",
}
GRADE_NAMES = ("none", "mild", "moderate", "severe", "proliferative")
DECISIONS = {
    Decision.NO_REFERRAL: "No referral",
    Decision.UNDETERMINED: "Undetermined",
    Decision.RETAKE: "Retake",
    Decision.REFER: "Refer",
}


@dataclass(frozen=True)
class FindingSummary:
    result: FindingResult
    call: str
    doubt: str
    """The uncertainty, as a word."""
    reason: str


def headline(decision: Decision, urgency: Urgency) -> str:
    return "Refer urgently" if urgency == Urgency.URGENT else DECISIONS[decision]


def verdict_words(screening: Screening) -> str:
    """Words a signed outcome, with the eyes that are to be taken again."""
    outcome = headline(screening.decision, screening.urgency)
    if not (screening.review and screening.review.asks_retake):
        return outcome
    eyes = wanted_again(screening)
    which = f"the {eyes[0]} eye" if len(eyes) == 1 else "both eyes"
    return (
        f"{outcome} {which}"
        if screening.decision == Decision.RETAKE
        else f"{outcome}, and retake {which}"
    )


def grade_words(review: Review, place: str) -> str:
    """Words a reader's grade of one eye, such as "retinopathy grade 1 (mild), no maculopathy"."""
    grade, parts = review.grades.get(place, EyeGrade()), []
    if grade.retinopathy is not None:
        parts.append(f"retinopathy grade {grade.retinopathy} ({GRADE_NAMES[grade.retinopathy]})")
    if grade.maculopathy is not None:
        parts.append("maculopathy" if grade.maculopathy else "no maculopathy")
    english = review.english_grades.get(place)
    return ", ".join(parts) + (f"; {english}" if english else "")


def excluded_words(screening: Screening) -> str:
    """Says which images do not count, and why. It is empty if they all do."""
    return " ".join(
        f"Image {number} ({image.side.lower()}) {EXCLUSIONS[image.excluded]}, and does not count."
        for number, image in enumerate(screening.images, 1)
        if image.excluded
    )


def summarise(images: Sequence[ImageResult]) -> dict[Finding, FindingSummary]:
    """Summarises each finding of one eye. A finding that the model did not look for is left out."""
    unseen = not_assessed(images)
    return {
        finding: _summary(finding, image, finding not in unseen)
        for finding, image in evidence(images).items()
    }


def _summary(finding: Finding, image: ImageResult, is_assessed: bool) -> FindingSummary:
    result = image.findings[finding]
    doubts = "low", "moderate", "high"
    doubt = doubts[(result.uncertainty >= GREEN_BELOW) + (result.uncertainty > RED_ABOVE)]
    if result.positive:
        reason = "Above the referral threshold"
    elif finding == Finding.MACULAR_OEDEMA and image.amd and image.amd.stage in WET_STAGES:
        reason = "Neovascular AMD would account for any fluid"
    elif not is_assessed:
        reason = "Not seen, but the view is incomplete"
    elif result.triage == Triage.GREEN:
        reason = "Well below the threshold"
    else:
        reason = "Too unsure to call" if doubt == "high" else "Below the threshold, with doubt"
    if finding == Finding.GLAUCOMA and image.disc:
        reason += f"; cup-to-disc ratio {image.disc.vertical_cdr:.2f}"
    if result.streams:
        reason += f"; {percent(result.streams.image)} without the clinical values"
    if result.grade:
        reason += f"; {RETINOPATHY_GRADES[result.grade].meaning.lower()}"
    if finding == Finding.AMD and image.amd:
        reason += f"; stage on OCT: {image.amd.stage}"
    return FindingSummary(result, result.wording if is_assessed else "not ruled out", doubt, reason)
