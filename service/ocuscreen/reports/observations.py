"""What a report says, as coded observations. The SR and the ORU both carry exactly these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from ocuscreen.domain.findings import (
    MILD_GRADE,
    PROGRAMME,
    PROLIFERATIVE_GRADE,
    RETINOPATHY_GRADES,
    Code,
    Finding,
)
from ocuscreen.domain.results import (
    DISCLAIMER,
    OEDEMA_CAVEAT,
    SIDE_CAVEAT,
    FindingResult,
    ImageResult,
    Screening,
    deciding,
    evidence,
    is_side_judged,
    largest_cdr,
    not_assessed,
    staged,
)
from ocuscreen.domain.review import UNREAD, Act, Review
from ocuscreen.domain.vocabulary import (
    Decision,
    Eye,
    EyeStatus,
    Modality,
    Status,
    Triage,
    Urgency,
    side_of,
)
from ocuscreen.reports.wording import ACTS
from ocuscreen.review.marks import retinopathy_of

PRESENT = Code("52101004", "SCT", "Present")
ABSENT = Code("272519000", "SCT", "Absent")
UNDETERMINED = Code("373068000", "SCT", "Undetermined")
EYE = Code("81745001", "SCT", "Eye")
LATERALITY = Code("272741003", "SCT", "Laterality")
SIDES = {Eye.RIGHT: Code("24028007", "SCT", "Right"), Eye.LEFT: Code("7771000", "SCT", "Left")}
PHOTOGRAPHY = Code("20067007", "SCT", "Ocular fundus photography")
TOMOGRAPHY = Code("700070005", "SCT", "Optical coherence tomography of retina")
NOT_REFERABLE = Code.private("not_referable", "No referable disease seen")
NOT_DETECTED = Code.private("not_detected")
RETINOPATHY_GRADE = Code.private("dr_grade", "Diabetic retinopathy grade")
MACULOPATHY = Code.private("maculopathy")
ENGLISH_GRADE = Code.private("english_grade", "English programme grade")
AMD_STAGE = Code.private("amd_stage", "AMD stage")
URGENCY = Code.private("urgency")
COMMENT = Code("121106", "DCM", "Comment")
PROBABILITY = Code("122157", "DCM", "Probability")
VERTICAL_CDR = Code("131257", "DCM", "Cup to disc ratio vertical")
IMAGE_QUALITY = Code("111101", "DCM", "Image Quality")
USABLE = Code("111237", "DCM", "Usable - Meets the quality control standard")
UNUSABLE = Code("111235", "DCM", "Unusable - Quality renders image unusable")


@dataclass(frozen=True)
class Observation:
    name: Code
    value: Code | float | str
    """Every number is a ratio or a share, with no unit."""
    abnormal: bool = False
    urgent: bool = False
    is_detail: bool = False
    """How the models came to the result, which a clinician can act without."""

    @property
    def flag(self) -> str:
        """Its interpretation, in HL7 table 0078."""
        return "AA" if self.urgent else "A" if self.abnormal else ""


@dataclass(frozen=True)
class ObservationGroup:
    key: str
    """0 is the whole screening, 1 the right eye, 2 the left, 3 and up images of unknown side.

    An eye's findings follow it, as 1.1, 1.2 and so on in the order of the table of findings.
    """
    title: str
    observations: Sequence[Observation]
    eye: Eye | None = None
    image: ImageResult | None = None


def procedure(screening: Screening) -> Code:
    """Returns the procedure's code. A study that has photographs is named for them."""
    modalities = {image.modality for image in screening.images if not image.excluded}
    return TOMOGRAPHY if modalities - {Modality.OTHER} == {Modality.OCT} else PHOTOGRAPHY


def groups(screening: Screening) -> list[ObservationGroup]:
    result_groups, review = (
        [ObservationGroup("0", "Screening", list(_summary(screening)))],
        screening.signed,
    )
    places: dict[str, list[ImageResult]] = {eye.value: [] for eye in Eye} | screening.places
    for number, (place, images) in enumerate(places.items(), 1):
        eye = images[0].eye if images else Eye(place)
        title = side_of(eye)
        grades = review.findings.get(place, {}) if review else {}
        deciding_image = deciding(images) if images else None
        observations = [*_eye_observations(screening, eye, images, grades), *_graded(review, place)]
        result_groups.append(
            ObservationGroup(str(number), title, observations, eye, deciding_image)
        )
        shown = evidence(images)
        for position, finding in enumerate(Finding, 1):
            if finding in shown or finding in grades:
                observations = list(_finding_observations(finding, images, review, place))
                if screening.urgency != Urgency.URGENT:  # a reader may have lowered it
                    observations = [replace(each, urgent=False) for each in observations]
                image = shown.get(finding, deciding_image)
                result_groups.append(
                    ObservationGroup(f"{number}.{position}", title, observations, eye, image)
                )
    return result_groups


def _private(name: str, value: StrEnum, **marks: bool) -> Observation:
    return Observation(Code.private(name), Code.private(value), **marks)


def _summary(screening: Screening) -> Iterator[Observation]:
    refers, urgent = screening.decision == Decision.REFER, screening.urgency == Urgency.URGENT
    yield _private("decision", screening.decision, abnormal=refers, urgent=urgent)
    yield Observation(URGENCY, Code.private(screening.urgency), urgent=urgent)
    yield _private("triage", screening.triage)
    yield _private("report_status", screening.status)
    # A retraction repeats the observations of the last report, so as to clear each of them.
    if len(screening.replaces) > (screening.status == Status.WITHDRAWN):
        yield Observation(
            COMMENT, f"Revision {screening.revision}: it replaces the earlier report."
        )
    for reason in screening.reasons:
        yield Observation(Code.private("reason"), reason)
    for modality, label in screening.models.items():
        yield Observation(Code.private("model"), f"{modality} {label}", is_detail=True)
    if any(image.modality == Modality.FUNDUS for image in screening.images):
        yield Observation(COMMENT, OEDEMA_CAVEAT)
    if not (review := screening.signed):
        yield Observation(COMMENT, f"No clinician has reviewed this result. {DISCLAIMER}")
        return
    yield Observation(COMMENT, f"{review.reviewer} {ACTS[review.action]}. {DISCLAIMER}")
    yield _private("review", review.action)
    yield _private("model_decision", review.model.decision, is_detail=True)
    if review.comment:
        yield Observation(Code.private("review_comment", "Clinician's comment"), review.comment)


def _eye_observations(
    screening: Screening,
    eye: Eye | None,
    images: Sequence[ImageResult],
    grades: dict[Finding, bool],
) -> Iterator[Observation]:
    gradable = any(image.quality.gradable for image in images)
    unplaced = EyeStatus.ASSESSED if gradable else EyeStatus.UNGRADABLE
    status = screening.eyes[eye].status if eye else unplaced
    yield _private("eye_status", EyeStatus.ASSESSED if grades else status)
    if images:
        yield Observation(IMAGE_QUALITY, USABLE if gradable else UNUSABLE)
    if is_side_judged(*images):
        yield Observation(Code.private("side_source", "Source of laterality"), SIDE_CAVEAT)
    if (cdr := largest_cdr(images)) is not None:
        yield Observation(VERTICAL_CDR, cdr)
    if amd := staged(images):
        if _is_upheld(screening.signed, grades.get(Finding.AMD), amd.stage.refers):
            yield Observation(AMD_STAGE, Code.private(amd.stage), amd.stage.refers)
        else:
            yield Observation(AMD_STAGE, UNDETERMINED)
        yield Observation(Code.private("oct_summary", "Automated summary of OCT"), amd.summary)
        frames = ", ".join(map(str, amd.deciding_frames))
        yield Observation(
            Code.private("deciding_frames"), f"{frames} of {amd.frames}", is_detail=True
        )
    # As text: a coded disease in a value is what a careless interface charts as a diagnosis.
    unassessed = ", ".join(
        finding.label for finding in not_assessed(images) if finding not in grades
    )
    yield Observation(Code.private("not_assessed"), unassessed or "None")


def _graded(review: Review | None, place: str) -> Iterator[Observation]:
    """Yields the reader's maculopathy, and their English grade if the site records one."""
    if not (review and (own := review.grades.get(place))):
        return
    if own.maculopathy is not None:
        yield Observation(MACULOPATHY, PRESENT if own.maculopathy else ABSENT, own.maculopathy)
    if english := review.english_grades.get(place):
        yield Observation(ENGLISH_GRADE, english)


def _finding_observations(
    finding: Finding, images: Sequence[ImageResult], review: Review | None, place: str
) -> Iterator[Observation]:
    """Yields one finding of one eye: the reader's mark and grade, then the model's result."""
    mark = review.findings.get(place, {}).get(finding) if review else None
    is_graded = finding == Finding.DIABETIC_RETINOPATHY
    grade = retinopathy_of(review).get(place) if is_graded else None
    results = {each: image.findings[each] for each, image in evidence(images).items()}
    result = results.get(finding)
    is_upheld = bool(result and _is_upheld(review, mark, result.positive))
    is_urgent = grade == PROLIFERATIVE_GRADE or bool(grade is None and result and result.urgent)
    # The model's grade goes out under a reader's name only if they let its whole result stand.
    if result and is_upheld and (mark is None or (review and review.action == Act.AGREE)):
        grade = result.grade

    if mark is None and result:
        is_green = all(each.triage == Triage.GREEN for each in results.values())
        called = _presence(finding, result, finding not in not_assessed(images), is_green)
        value = called if is_upheld else UNDETERMINED
    elif mark:
        value = PRESENT
    else:
        value = RETINOPATHY_GRADES[MILD_GRADE] if grade == MILD_GRADE else _absence(finding)
    yield Observation(finding.code, value, value == PRESENT, value == PRESENT and is_urgent)
    if grade is not None:
        yield Observation(RETINOPATHY_GRADE, RETINOPATHY_GRADES[grade], grade > 0)
    elif result and result.grade is not None:
        yield Observation(RETINOPATHY_GRADE, UNDETERMINED)
    if not result:
        return
    yield Observation(PROBABILITY, result.probability, is_detail=True)
    yield Observation(Code.private("uncertainty"), result.uncertainty, is_detail=True)
    yield _private("finding_triage", result.triage, is_detail=True)
    if review:  # as text, like the list of what was not assessed
        wording = result.wording + (f", grade {result.grade}" if result.grade else "")
        yield Observation(Code.private("model_result", "Automated result"), wording, is_detail=True)


def _is_upheld(review: Review | None, mark: bool | None, is_positive: bool) -> bool:
    """Whether the model's result stands. A blind reader cannot have let a suspicion stand."""
    if mark is None:
        return not (review and (review.action in UNREAD or (review.blind and is_positive)))
    return mark == is_positive


def _absence(finding: Finding) -> Code:
    """Returns the code for a finding that is not there. Mild retinopathy may have gone unseen."""
    return NOT_REFERABLE if finding == Finding.DIABETIC_RETINOPATHY else ABSENT


def _presence(finding: Finding, result: FindingResult, is_assessed: bool, is_green: bool) -> Code:
    """Returns the code for the model's result.

    Only the programme's findings in a green eye carry the miss rate, and so can be absent.
    """
    if result.positive:
        return PRESENT
    if result.grade == MILD_GRADE:
        return RETINOPATHY_GRADES[MILD_GRADE]
    if result.triage != Triage.GREEN or not is_assessed:
        return UNDETERMINED
    if not (is_green and finding in PROGRAMME):
        return NOT_DETECTED
    return _absence(finding)
