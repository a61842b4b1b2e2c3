"""What a report says, as coded observations. The SR and the ORU both carry exactly these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from ocuscreen.domain.findings import MILD_GRADE, PROGRAMME, RETINOPATHY_GRADES, Code, Finding
from ocuscreen.domain.results import (
    DISCLAIMER,
    OEDEMA_CAVEAT,
    FindingResult,
    ImageResult,
    Screening,
    by_eye,
    deciding,
    evidence,
    largest_cdr,
    not_assessed,
    staged,
)
from ocuscreen.domain.vocabulary import Decision, Eye, EyeStatus, Modality, Triage

PRESENT = Code("52101004", "SCT", "Present")
ABSENT = Code("272519000", "SCT", "Absent")
UNDETERMINED = Code("373068000", "SCT", "Undetermined")
PHOTOGRAPHY = Code("20067007", "SCT", "Ocular fundus photography")
TOMOGRAPHY = Code("700070005", "SCT", "Optical coherence tomography of retina")
NOT_REFERABLE = Code.private("not_referable", "No referable disease seen")
NOT_DETECTED = Code.private("not_detected")
RETINOPATHY_GRADE = Code.private("dr_grade", "Diabetic retinopathy grade")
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


def procedure(screening: Screening) -> Code:
    """A study that has photographs is named for them."""
    modalities = {image.modality for image in screening.images}
    return TOMOGRAPHY if modalities - {Modality.OTHER} == {Modality.OCT} else PHOTOGRAPHY


def groups(screening: Screening) -> list[Group]:
    found = [Group("0", "Screening", list(_summary(screening)))]
    seen = by_eye(screening.images)
    places = [(eye, next((own for own in seen if own[0].eye == eye), [])) for eye in Eye]
    unplaced = [(None, own) for own in seen if not own[0].eye]
    for number, (eye, images) in enumerate([*places, *unplaced], 1):
        title = images[0].side if images else f"{str(eye).capitalize()} eye"
        said, unseen = list(_of_eye(screening, eye, images)), not_assessed(images)
        found.append(Group(str(number), title, said, eye, deciding(images) if images else None))
        shown = evidence(images)
        is_green = all(image.findings[f].triage == Triage.GREEN for f, image in shown.items())
        for finding, image in shown.items():
            key = f"{number}.{list(Finding).index(finding) + 1}"
            said = list(
                _of_finding(finding, image, is_assessed=finding not in unseen, is_green=is_green)
            )
            found.append(Group(key, title, said, eye, image))
    return found


def _word(name: str, value: StrEnum, *, abnormal: bool = False) -> Observation:
    return Observation(Code.private(name), Code.private(value), abnormal)


def _summary(screening: Screening) -> Iterator[Observation]:
    yield _word("decision", screening.decision, abnormal=screening.decision == Decision.REFER)
    yield _word("urgency", screening.urgency)
    yield _word("triage", screening.triage)
    yield _word("report_status", screening.status)
    if screening.replaces:
        yield Observation(
            COMMENT, f"Revision {screening.revision}: it replaces the earlier report."
        )
    for reason in screening.reasons:
        yield Observation(Code.private("reason"), reason)
    for modality, label in screening.models.items():
        yield Observation(Code.private("model"), f"{modality} {label}")
    if any(image.modality == Modality.FUNDUS for image in screening.images):
        yield Observation(COMMENT, OEDEMA_CAVEAT)
    yield Observation(COMMENT, f"No clinician has reviewed this result. {DISCLAIMER}")


def _of_eye(
    screening: Screening, eye: Eye | None, images: Sequence[ImageResult]
) -> Iterator[Observation]:
    gradable = any(image.quality.gradable for image in images)
    unplaced = EyeStatus.ASSESSED if gradable else EyeStatus.UNGRADABLE
    yield _word("eye_status", screening.eyes[eye].status if eye else unplaced)
    if images:
        yield Observation(IMAGE_QUALITY, USABLE if gradable else UNUSABLE)
    if (cdr := largest_cdr(images)) is not None:
        yield Observation(VERTICAL_CDR, cdr)
    if amd := staged(images):
        yield _word("amd_stage", amd.stage, abnormal=amd.stage.refers)
        yield Observation(Code.private("oct_summary", "Summary of OCT"), amd.summary)
        frames = ", ".join(map(str, amd.deciding_frames))
        yield Observation(Code.private("deciding_frames"), f"{frames} of {amd.frames}")
    # As text: a coded disease in a value is what a careless interface charts as a diagnosis.
    unseen = ", ".join(finding.label for finding in not_assessed(images))
    yield Observation(Code.private("not_assessed"), unseen)


def _of_finding(
    finding: Finding, image: ImageResult, *, is_assessed: bool, is_green: bool
) -> Iterator[Observation]:
    result = image.findings[finding]
    yield Observation(
        finding.code, _presence(finding, result, is_assessed, is_green), result.positive
    )
    if result.grade is not None:
        yield Observation(RETINOPATHY_GRADE, RETINOPATHY_GRADES[result.grade], result.grade > 0)
    yield Observation(PROBABILITY, result.probability)
    yield Observation(Code.private("uncertainty"), result.uncertainty)
    yield _word("finding_triage", result.triage)


def _presence(finding: Finding, result: FindingResult, is_assessed: bool, is_green: bool) -> Code:
    """Only the programme's findings in a green eye carry the miss rate, and so can be absent."""
    if result.positive:
        return PRESENT
    if result.grade == MILD_GRADE:
        return RETINOPATHY_GRADES[MILD_GRADE]
    if result.triage != Triage.GREEN or not is_assessed:
        return UNDETERMINED
    if not (is_green and finding in PROGRAMME):
        return NOT_DETECTED
    # Mild retinopathy may have gone unseen.
    return NOT_REFERABLE if finding == Finding.DIABETIC_RETINOPATHY else ABSENT
