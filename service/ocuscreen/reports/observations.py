"""What a report says, as coded observations. The SR and the ORU both carry exactly these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from ocuscreen.domain.findings import Code, Finding
from ocuscreen.domain.results import (
    DISCLAIMER,
    FindingResult,
    ImageResult,
    Screening,
    by_eye,
    deciding,
)
from ocuscreen.domain.vocabulary import Decision, Eye, EyeStatus, Triage

PRESENT = Code("52101004", "SCT", "Present")
ABSENT = Code("272519000", "SCT", "Absent")
UNDETERMINED = Code("373068000", "SCT", "Undetermined")
COMMENT = Code("121106", "DCM", "Comment")
PROBABILITY = Code("122157", "DCM", "Probability")
VERTICAL_CDR = Code("131257", "DCM", "Cup to disc vertical ratio")
IMAGE_QUALITY = Code("111101", "DCM", "Image Quality")
USABLE = Code("111237", "DCM", "Usable - Meets the quality control standard")
UNUSABLE = Code("111235", "DCM", "Unusable - Quality renders image unusable")


@dataclass(frozen=True)
class Observation:
    name: Code
    value: Code | float | str
    """Every number is a ratio or a share, with no unit."""
    abnormal: bool = False


@dataclass(frozen=True)
class Group:
    key: str
    """0 is the whole screening, 1 the right eye, 2 the left, 3 and up images of unknown side.

    An eye's findings follow it, as 1.1, 1.2 and so on in the order of the table of findings.
    """
    title: str
    observations: Sequence[Observation]
    eye: Eye | None = None
    image: ImageResult | None = None


def groups(screening: Screening) -> list[Group]:
    found = [Group("0", "Screening", list(_summary(screening)))]
    chosen = [deciding(images) for images in by_eye(screening.images)]
    places = [(eye, next((i for i in chosen if i.eye == eye), None)) for eye in Eye]
    unplaced = [(None, image) for image in chosen if not image.eye]
    for number, (eye, image) in enumerate([*places, *unplaced], 1):
        title = image.side if image else f"{str(eye).capitalize()} eye"
        found.append(Group(str(number), title, list(_of_eye(screening, eye, image)), eye, image))
        for finding, result in image.findings.items() if image else ():
            key = f"{number}.{list(Finding).index(finding) + 1}"
            found.append(Group(key, title, list(_of_finding(finding, result)), eye, image))
    return found


def _word(name: str, value: StrEnum, *, abnormal: bool = False) -> Observation:
    return Observation(Code.private(name), Code.private(value), abnormal)


def _summary(screening: Screening) -> Iterator[Observation]:
    yield _word("decision", screening.decision, abnormal=screening.decision == Decision.REFER)
    yield _word("urgency", screening.urgency)
    yield _word("triage", screening.triage)
    yield _word("report_status", screening.status)
    if screening.revision > 1:
        yield Observation(
            COMMENT, f"Revision {screening.revision}: it replaces the earlier report."
        )
    for reason in screening.reasons:
        yield Observation(Code.private("reason"), reason)
    for modality, label in screening.models.items():
        yield Observation(Code.private("model"), f"{modality} {label}")
    yield Observation(COMMENT, f"No clinician has reviewed this result. {DISCLAIMER}")


def _of_eye(
    screening: Screening, eye: Eye | None, image: ImageResult | None
) -> Iterator[Observation]:
    gradable = bool(image and image.quality.gradable)
    unplaced = EyeStatus.ASSESSED if gradable else EyeStatus.UNGRADABLE
    yield _word("eye_status", screening.eyes[eye].status if eye else unplaced)
    if image:
        yield Observation(IMAGE_QUALITY, USABLE if gradable else UNUSABLE)
    if image and image.disc:
        yield Observation(VERTICAL_CDR, image.disc.vertical_cdr)
    # As text: a coded disease in a value is what a careless interface charts as a diagnosis.
    assessed = image.findings if image else {}
    unseen = ", ".join(finding.label for finding in Finding if finding not in assessed)
    yield Observation(Code.private("not_assessed"), unseen)


def _of_finding(finding: Finding, result: FindingResult) -> Iterator[Observation]:
    negative = ABSENT if result.triage == Triage.GREEN else UNDETERMINED
    yield Observation(finding.code, PRESENT if result.positive else negative, result.positive)
    yield Observation(PROBABILITY, result.probability)
    yield Observation(Code.private("uncertainty"), result.uncertainty)
    yield _word("finding_triage", result.triage)
