"""The case page's form: what it starts from, the opinion that it gives, and what that will do."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from pydantic import ValidationError

from ocuscreen.access.users import User
from ocuscreen.api.problems import describe
from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.results import Screening
from ocuscreen.domain.review import UNREAD, Act, Awaiting, EyeGrade, Opinion
from ocuscreen.domain.vocabulary import Decision, Urgency
from ocuscreen.reports.summary import headline, verdict_words
from ocuscreen.review.marks import MACULOPATHY, retinopathy_of, signed_marks
from ocuscreen.review.retakes import eyes_to_retake
from ocuscreen.review.second_reading import gravity, own_reading
from ocuscreen.store import cases, results
from ocuscreen.workflows.reviews import Reviews, Signer

OUTCOMES = {
    "urgent": (Decision.REFER, Urgency.URGENT),
    "refer": (Decision.REFER, Urgency.ROUTINE),
    "no_referral": (Decision.NO_REFERRAL, None),
}
AWAITED = {
    Awaiting.SECOND_READER: "A second reader must confirm it.",
    Awaiting.ARBITRATION: "The two readings differ, so a third reader will settle it.",
}


@dataclass(frozen=True)
class Preview:
    text: str
    tone: str


@dataclass(frozen=True)
class SignedNotice:
    """What the next page says of the case that was just signed."""

    screening_id: str
    patient_name: str | None
    outcome: str
    awaited: str | None


async def _fields(request: Request) -> dict[str, str]:
    return {name: str(value) for name, value in (await request.form()).items()}


Fields = Annotated[dict[str, str], Depends(_fields)]


def starting_fields(screening: Screening | None) -> dict[str, str]:
    """Fills the form with what was last signed. `screening` is None while it is hidden."""
    if not screening:
        return {}
    review = screening.review
    fields = {"eyes": " ".join(eyes_to_retake(screening))}
    if not review or (review.reopened and review.asks_retake):
        return fields
    fields["comment"] = review.comment
    if review.action in (Act.OVERRIDE, Act.GRADE):
        fields["action"] = Act.RETAKE if review.eyes else Act.OVERRIDE
    elif review.reopened:  # they were the model's findings, of other images
        return fields
    else:
        fields["action"] = review.action
    if review.eyes:
        fields["eyes"] = " ".join(review.eyes)
    for place, own in signed_marks(screening).items():
        for finding, is_there in own.items():
            name = "maculopathy" if finding == MACULOPATHY else finding
            fields[f"{place}.{name}"] = fields[f"{place}.{finding}"] = str(is_there).lower()
    for place, grade in retinopathy_of(review).items():
        if f"{place}.diabetic_retinopathy" in fields:
            fields[f"{place}.retinopathy"] = str(grade)
    return fields


def opinion_of(fields: dict[str, str]) -> Opinion:
    """Reads the form. A mark's field is named for its eye and finding, such as right.glaucoma."""
    findings: dict[str, dict[str, str]] = {}
    grades: dict[str, dict[str, str | int]] = {}
    for name, value in fields.items():
        place, _, finding = name.partition(".")
        if finding in EyeGrade.model_fields:
            grades.setdefault(place, {})[finding] = int(value) if value in set("01234") else value
        elif finding:
            findings.setdefault(place, {})[finding] = value
    action = fields.get("action")
    decision, urgency = OUTCOMES.get(fields.get("outcome", ""), (None, None))
    if action == Act.UNGRADABLE and decision == Decision.REFER:
        decision = None  # the action says so itself
    try:
        return Opinion.model_validate(
            {
                "revision": fields.get("revision"),
                "action": action,
                "findings": findings,
                "grades": grades,
                "eyes": fields.get("eyes", "").split() or None,
                "decision": decision,
                "urgency": urgency,
                "comment": fields.get("comment", ""),
            }
        )
    except ValidationError as error:
        raise InvalidRequest(describe(error.errors())) from error


def preview(reviews: Reviews, screening_id: str, opinion: Opinion, user: User) -> Preview:
    """Says what signing would do, and nothing of a result that is hidden from this user."""
    case, latest = reviews.case(screening_id), reviews.archive.screening(screening_id)
    verdict = reviews.preview(screening_id, opinion, Signer(user.full_name, user.actor))
    review = verdict.review
    assert review, "it has just been signed"
    if review.blind and (opinion.action in UNREAD or opinion.asks_retake):
        what = "Retake" if opinion.asks_retake else headline(Decision.REFER, Urgency.ROUTINE)
        return Preview(f"Your reading: {what}. Any referral or urgency stands.", "yellow")
    outcome = verdict_words(verdict)
    tone = {Decision.REFER: "red", Decision.NO_REFERRAL: ""}.get(review.decision, "yellow")
    if latest.awaits == Awaiting.SECOND_READER or case.shadow:
        return Preview(f"Your reading: {outcome}.", tone)
    if not latest.awaits and reviews.second_reading.is_due(latest, review):
        return Preview(f"Your reading: {outcome}. {AWAITED[Awaiting.SECOND_READER]}", tone)
    is_sent = case.patient_id and not any(
        flag.kind.holds for flag in reviews.archive.flagged([latest])[0].flags
    )
    text = f"{'Will send' if is_sent else 'Will record'}: {outcome}."
    if gravity(review) < gravity(latest.review or latest) and not review.blind:
        ended = "the urgency" if review.decision == Decision.REFER else "the referral"
        return Preview(f"{text} This ends {ended}.", "yellow")
    return Preview(text, tone)


def signed_notice(reviews: Reviews, screening_id: str, user: User) -> SignedNotice | None:
    """Describes what this user has just signed. The id comes from an address, so it may be any."""
    with reviews.archive.engine.connect() as connection:
        case = cases.find(connection, screening_id) if screening_id else None
        if not case or case.is_hidden_from(user.actor):
            return None
        latest = results.find(connection, screening_id)
    if not latest or not (own := own_reading(latest, user.actor)).signed:
        return None
    awaited = latest.awaits and AWAITED[latest.awaits]
    return SignedNotice(screening_id, case.patient_name, verdict_words(own), awaited)
