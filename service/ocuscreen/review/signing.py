"""Puts a clinician's verdict on a screening, with the model's result kept beside it."""

from datetime import UTC, datetime

from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.findings import PROGRAMME, Finding
from ocuscreen.domain.reasons import Basis, Reason, ReasonCode, sentences
from ocuscreen.domain.results import (
    ImageResult,
    Screening,
    evidence,
    not_assessed,
    position_in,
)
from ocuscreen.domain.review import Act, Grades, Opinion, Review
from ocuscreen.domain.vocabulary import Decision, EyeStatus, Triage, Urgency
from ocuscreen.screening.triage import proposal_of, triage

CLEARED = Reason(code=ReasonCode.CLEARED, triage=Triage.GREEN)
UNREAD = {
    Act.RETAKE: Reason(code=ReasonCode.RETAKE_ASKED, decision=Decision.RETAKE),
    Act.UNGRADABLE: Reason(code=ReasonCode.REFERRED_UNGRADED, decision=Decision.REFER),
}
"""The verdicts that confirm none of the model's findings."""


def signed(
    screening: Screening, opinion: Opinion, reviewer: str, *, blind: bool = False
) -> Screening:
    """It has yet to be released, as the next revision."""
    _check(screening, opinion, blind)
    model = screening.proposal
    if opinion.action == Act.AGREE:
        grades = model_grades(screening)
        decision, urgency = model.decision, model.urgency
        added = [CLEARED] if decision == Decision.NO_REFERRAL else []
        grounds, reasons = [*added, *model.grounds], [*sentences(added), *model.reasons]
    else:
        grades = _over(_still_standing(screening), opinion.findings)
        decision, urgency, grounds = _concluded(screening, opinion, grades, blind)
        reasons = sentences(grounds)
    earlier = screening.review
    before = earlier or model
    review = Review(
        reviewer=reviewer,
        signed_at=datetime.now(UTC),
        action=opinion.action,
        decision=decision,
        urgency=urgency,
        findings=grades,
        comment=opinion.comment,
        model=model,
        blind=blind,
        amends=(before.decision, before.urgency) != (decision, urgency)
        or _present(_over(model_grades(screening), grades)) != _present(standing(screening))
        or opinion.action in UNREAD
        or bool(earlier and earlier.comment != opinion.comment),
    )
    least = Triage.GREEN if decision == Decision.NO_REFERRAL else Triage.YELLOW
    return screening.model_copy(
        update={
            "created_at": review.signed_at,
            "review": review,
            "decision": decision,
            "urgency": urgency,
            "triage": Triage.worst(model.triage, least),
            "reasons": reasons,
            "grounds": grounds,
        }
    )


def model_grades(screening: Screening) -> Grades:
    """What the model found, or had a good enough view to rule out."""
    return {
        place: {
            finding: image.findings[finding].positive
            for finding, image in evidence(images).items()
            if finding not in not_assessed(images)
        }
        for place, images in screening.places.items()
    }


def standing(screening: Screening) -> Grades:
    """What a clinician signs if they change nothing."""
    return _over(model_grades(screening), _still_standing(screening))


def _still_standing(screening: Screening) -> Grades:
    """A later image may show what an earlier verdict called absent."""
    review = screening.review
    return {
        place: {f: is_there for f, is_there in grades.items() if is_there or not review.reopened}
        for place, grades in (review.findings.items() if review else ())
        if review and place in screening.places
    }


def _over(lower: Grades, upper: Grades) -> Grades:
    merged = {place: lower.get(place, {}) | upper.get(place, {}) for place in lower | upper}
    return {place: grades for place, grades in merged.items() if grades}


def _present(grades: Grades) -> set[tuple[str, str]]:
    return {(place, f) for place, own in grades.items() for f, is_there in own.items() if is_there}


def _check(screening: Screening, opinion: Opinion, blind: bool) -> None:
    action, places = opinion.action, screening.places
    if unknown := opinion.findings.keys() - places.keys():
        raise InvalidRequest(f"findings: no image is of '{min(unknown)}'; use {', '.join(places)}")
    if blind and action in (Act.AGREE, Act.OVERRIDE):
        raise InvalidRequest("the model's result is hidden until the case is graded, so grade it")
    if action == Act.GRADE and not all(opinion.findings.get(place) for place in places):
        raise InvalidRequest("grade each eye; if one cannot be read, ask for a retake or refer it")
    if action == Act.AGREE and (opinion.findings or opinion.urgency):
        raise InvalidRequest("to change a finding or the urgency, override the result")
    if opinion.decision and action not in (Act.OVERRIDE, Act.GRADE):
        raise InvalidRequest(f"'{action}' sets the decision; to choose one, override the result")
    if action == Act.OVERRIDE and not (opinion.findings or opinion.decision or opinion.urgency):
        raise InvalidRequest("an override needs a finding, a decision or an urgency")


def _concluded(
    screening: Screening, opinion: Opinion, grades: Grades, blind: bool
) -> tuple[Decision, Urgency, list[Reason]]:
    """The decision and the urgency, where the clinician left them open, and the reasons."""
    suspected = {} if blind else model_grades(screening)
    holding = _over(suspected, grades)
    rules = proposal_of(_outstanding(screening, grades, holding))
    stated = grades if opinion.action in UNREAD else holding
    reasons = [
        Reason(
            code=ReasonCode.PRESENT,
            eye=images[0].eye,
            image=position_in(place),
            findings=found,
            decision=Decision.REFER,
        )
        for place, images in screening.places.items()
        if (found := [f for f, is_there in stated.get(place, {}).items() if is_there])
    ]
    reasons += rules.grounds
    due = Decision.REFER if _present(holding) else rules.decision
    decision = opinion.decision or due
    if opinion.action in UNREAD:
        reasons.insert(0, UNREAD[opinion.action])
        decision = reasons[0].decision
    elif decision != due:
        reasons.insert(0, Reason(code=ReasonCode.DECIDED, decision=decision))
    elif decision == Decision.NO_REFERRAL:
        reasons.insert(0, CLEARED)
    if due == Decision.REFER != decision and not opinion.comment:
        raise InvalidRequest(
            "a finding or a measurement refers this patient; say why you do not, in the comment"
        )
    if opinion.urgency == Urgency.URGENT and decision != Decision.REFER:
        raise InvalidRequest("only a referral can be urgent")
    is_urgent = rules.urgency == Urgency.URGENT or (not blind and _stays_urgent(screening, holding))
    urgency = Urgency.URGENT if is_urgent and decision == Decision.REFER else Urgency.ROUTINE
    return decision, opinion.urgency or urgency, reasons


def _stays_urgent(screening: Screening, holding: Grades) -> bool:
    earlier = screening.review
    if earlier and earlier.urgency == Urgency.URGENT and _present(holding):
        return True
    return any(
        image.findings[finding].urgent and holding.get(place, {}).get(finding)
        for place, images in screening.places.items()
        for finding, image in evidence(images).items()
    )


def _outstanding(screening: Screening, grades: Grades, holding: Grades) -> list[Reason]:
    """The reasons that outlast the clinician's grades: a high pressure, a child, an unread eye."""

    def as_read(image: ImageResult, place: str) -> ImageResult:
        covered = [*image.quality.gradable_for, *grades.get(place, {})]
        read = {"gradable": image.quality.gradable or place in grades, "gradable_for": covered}
        return image.model_copy(update={"quality": image.quality.model_copy(update=read)})

    def stands(reason: Reason) -> bool:
        if reason.code == ReasonCode.CLINICAL_REFERRAL:  # until someone has seen that eye's disc
            return Finding.GLAUCOMA not in holding.get(str(reason.eye), {})
        return reason.code.basis == Basis.CIRCUMSTANCE

    images = [as_read(image, image.place(n)) for n, image in enumerate(screening.images)]
    absent = (eye for eye, own in screening.eyes.items() if own.status == EyeStatus.ABSENT)
    context = Context(
        patient=screening.patient, clinical=screening.clinical, absent_eye=next(absent, None)
    )
    kept = list(filter(stands, screening.proposal.grounds))
    again = triage(images, context, kept, programme=screening.programme or PROGRAMME)
    return [r for r in again.grounds if r.code.basis == Basis.RULE or stands(r)]
