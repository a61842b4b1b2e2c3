"""The reasons for a decision, as values, and the one place where they become sentences."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from enum import Enum, StrEnum, auto
from typing import Annotated, Any

from pydantic import Field

from ocuscreen.domain.findings import Finding, listed
from ocuscreen.domain.quality import Problem
from ocuscreen.domain.value import Value
from ocuscreen.domain.vocabulary import Decision, Eye, Triage, side_of


class Basis(Enum):
    """What a reason rests on, which says what becomes of it when a clinician grades the case."""

    FINDING = auto()
    """What the networks saw in one eye. The clinician's grades replace it."""
    INFERENCE = auto()
    """What was concluded from such findings. It goes with them."""
    RULE = auto()
    """The images' quality and labels, and the pressures. It is worked out again."""
    CIRCUMSTANCE = auto()
    """A fact about the patient or the study, which no grade changes."""
    VERDICT = auto()
    """The clinician's own."""


class ReasonCode(StrEnum):
    """The one table of reasons."""

    basis: Basis
    template: str

    def __new__(cls, key: str, basis: Basis, template: str) -> "ReasonCode":
        member = str.__new__(cls, key)
        member._value_, member.basis, member.template = key, basis, template
        return member

    SUSPECTED = "suspected", Basis.FINDING, "{findings} suspected ({probability:.2f}{graded})"
    NOT_RULED_OUT = "not_ruled_out", Basis.FINDING, "{findings} not ruled out ({probability:.2f})"
    UNLIKELY = "unlikely", Basis.FINDING, "{findings} unlikely"
    MILD_RETINOPATHY = (
        "mild_retinopathy",
        Basis.FINDING,
        "signs of mild diabetic retinopathy (grade 1)",
    )
    OCT_STAGE = "oct_stage", Basis.FINDING, "on OCT, {summary}"
    LARGE_CUP = "large_cup", Basis.FINDING, "vertical cup-to-disc ratio {vertical_cdr:.2f}"

    MODALITIES_DISAGREE = (
        "modalities_disagree",
        Basis.INFERENCE,
        "{side}: {findings} is seen in {seen_in}, and not in {not_seen_in}",
    )
    ASYMMETRY = (
        "asymmetry",
        Basis.INFERENCE,
        "Vertical cup-to-disc ratios differ between the eyes: right {right:.2f}, left {left:.2f}",
    )
    CUP_GROWN = (
        "cup_grown",
        Basis.INFERENCE,
        "{side}: vertical cup-to-disc ratio has risen from {before:.2g} on {date} to {after:.2g}, "
        "which is more than repeat photographs differ",
    )
    RISK_RISEN = (
        "risk_risen",
        Basis.INFERENCE,
        "{side}: glaucoma risk has risen from {before:.2g} on {date} to {after:.2g}, "
        "which is more than repeat photographs differ",
    )
    DISC_CHANGED = (
        "disc_changed",
        Basis.INFERENCE,
        "{side}: the disc differs from an earlier visit's by more than repeat photographs do",
    )
    CLINICAL_RISK = (
        "clinical_risk",
        Basis.INFERENCE,
        "{side}: the clinical values raise the risk of glaucoma ({probability:.2f})",
    )
    CLINICAL_REFERRAL = (
        "clinical_referral",
        Basis.INFERENCE,
        "{side}: the clinical values suggest glaucoma ({probability:.2f})",
    )
    LOWERED_THRESHOLD = (
        "lowered_threshold",
        Basis.INFERENCE,
        "This site refers at a lower threshold for the patient's group ({group})",
    )

    PRESSURE = "pressure", Basis.RULE, "{side}: intraocular pressure {iop_mmhg:g} mmHg"
    NOT_ASSESSED = "not_assessed", Basis.RULE, "{side}: {findings} not assessed{causes}"
    UNGRADABLE = "ungradable", Basis.RULE, "{side}: not assessed{causes}"
    OUTSIDE_USE = "outside_use", Basis.RULE, "{side}{causes}"
    LENS_OPAQUE = (
        "lens_opaque",
        Basis.RULE,
        "{side}: retina not assessed, as the view through the lens is too poor",
    )
    LOOKS_LIKE_OTHER_EYE = (
        "looks_like_other_eye",
        Basis.RULE,
        "{side}: the picture looks like a {eye_in_picture} eye",
    )
    ABSENT_EYE_SENT = (
        "absent_eye_sent",
        Basis.RULE,
        "{side}: said to be absent, but an image of it was sent",
    )
    UNREAD = "unread", Basis.RULE, "{side}: {kind} '{name}' was not read{causes}"
    UNREADABLE = "unreadable", Basis.RULE, "{side}: an image could not be read"
    NOT_RECEIVED = "not_received", Basis.RULE, "{side}: no image received"
    NOT_IDENTIFIED = "not_identified", Basis.RULE, "{side}: no image is known to be of it"

    CHILD = "child", Basis.CIRCUMSTANCE, "Patients under {years:g} are outside the intended use"
    DECODING_FAILED = (
        "decoding_failed",
        Basis.CIRCUMSTANCE,
        "Why an image could not be read: {cause}",
    )
    OTHER_PATIENT = (
        "other_patient",
        Basis.CIRCUMSTANCE,
        "An image was also received under another patient",
    )
    MIXED_STUDY = (
        "mixed_study",
        Basis.CIRCUMSTANCE,
        "The study also holds images of another patient",
    )
    OTHER_IDENTITY = (
        "other_identity",
        Basis.CIRCUMSTANCE,
        "This patient id was screened before with another name, birth date or sex",
    )
    MIXED_DATES = "mixed_dates", Basis.CIRCUMSTANCE, "The images were not taken at one visit"
    FUTURE_CAPTURE = "future_capture", Basis.CIRCUMSTANCE, "An image is dated in the future"
    CHANGED_RESEND = (
        "changed_resend",
        Basis.CIRCUMSTANCE,
        "A resend differed from the first, which was kept",
    )
    AFTER_WITHDRAWAL = (
        "after_withdrawal",
        Basis.CIRCUMSTANCE,
        "An earlier result of this study was withdrawn",
    )

    REOPENED = (
        "reopened",
        Basis.VERDICT,
        "An image arrived after sign-off; the signed verdict stands until the next review",
    )
    RETAKE_ANSWERED = (
        "retake_answered",
        Basis.VERDICT,
        "The images have changed since a clinician asked for a retake",
    )
    STANDING_REFERRAL = (
        "standing_referral",
        Basis.VERDICT,
        "A clinician's referral stands until they or a colleague sign again",
    )
    PRESENT = "present", Basis.VERDICT, "{side}: {findings} present"
    GRADED = "graded", Basis.VERDICT, "{side}: {scale}"
    PROVISIONAL = "provisional", Basis.VERDICT, "Another reader has yet to confirm this verdict"
    CLEARED = "cleared", Basis.VERDICT, "The clinician found nothing that needs referral"
    DECIDED = "decided", Basis.VERDICT, "The clinician's decision: {outcome}"
    RETAKE_ASKED = "retake_asked", Basis.VERDICT, "{side}: the clinician asks for a new image"
    REFERRED_UNGRADED = (
        "referred_ungraded",
        Basis.VERDICT,
        "Referred because the images cannot be graded",
    )


_IF_ANY = Field(exclude_if=lambda value: value in (None, [], {}))


class Reason(Value):
    """One thing said about the patient. A screening is as grave as the gravest of them."""

    code: ReasonCode
    eye: Eye | None = None
    image: Annotated[int | None, _IF_ANY] = None
    """The position in `images`, where it speaks of an image of unknown side."""
    findings: Annotated[list[Finding], _IF_ANY] = []
    problems: Annotated[list[Problem], _IF_ANY] = []
    values: Annotated[Mapping[str, int | float | str], _IF_ANY] = {}
    """The numbers and names that its sentence quotes."""
    triage: Triage = Triage.YELLOW
    decision: Decision = Decision.NO_REFERRAL
    urgent: bool = False

    @property
    def asks_retake(self) -> bool:
        return self.decision == Decision.RETAKE

    def changed(self, **fields: Any) -> "Reason":
        return self.model_copy(update=fields)


def gravest_first(reasons: Iterable[Reason]) -> list[Reason]:
    """Orders reasons for reading. An eye's findings stay together, in their own order."""

    def gravity(sentence: list[Reason]) -> tuple[bool, int, int]:
        return (
            any(reason.urgent for reason in sentence),
            max(list(Decision).index(reason.decision) for reason in sentence),
            max(list(Triage).index(reason.triage) for reason in sentence),
        )

    ranked = sorted(_by_sentence(reasons), key=gravity, reverse=True)
    return [reason for sentence in ranked for reason in sentence]


def sentences(reasons: Iterable[Reason]) -> list[str]:
    """Puts reasons into words. An eye's findings share a sentence, and nothing is said twice."""
    said = []
    for parts in _by_sentence(reasons):
        subject = f"{side_of(parts[0].eye)}: " if parts[0].code.basis == Basis.FINDING else ""
        said.append(subject + "; ".join(map(_words, parts)))
    return list(dict.fromkeys(said))


def _by_sentence(reasons: Iterable[Reason]) -> list[list[Reason]]:
    groups: dict[object, list[Reason]] = defaultdict(list)
    for number, reason in enumerate(reasons):
        is_shared = reason.code.basis == Basis.FINDING
        groups[(reason.eye, reason.image) if is_shared else number].append(reason)
    return list(groups.values())


def _words(reason: Reason) -> str:
    causes = [problem.advice for problem in reason.problems]
    if "b_scans" in reason.values:
        causes.append("there are too few B-scans to cover the macula")
    return reason.code.template.format(
        side=side_of(reason.eye),
        findings=listed(reason.findings) if reason.findings else "",
        causes=f": {'; '.join(causes)}" if causes else "",
        graded=f", grade {reason.values['grade']:g}" if "grade" in reason.values else "",
        outcome=reason.decision.replace("_", " "),
        **reason.values,
    )
