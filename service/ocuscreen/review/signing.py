"""Puts a clinician's verdict on a screening, with the model's result kept beside it."""

from datetime import UTC, datetime

from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.findings import Finding, listed
from ocuscreen.domain.reasons import Reason
from ocuscreen.domain.results import ImageResult, Screening, Verdict, evidence, not_assessed
from ocuscreen.domain.review import Act, Grades, Opinion, Review
from ocuscreen.domain.vocabulary import Decision, Eye, Triage, Urgency
from ocuscreen.screening.fundus.clinical import referral_by_values
from ocuscreen.screening.triage import triage

CLEARED = "The clinician found nothing that needs referral"
UNREAD = {
    Act.RETAKE: (Decision.RETAKE, "The clinician asks for new images"),
    Act.UNGRADABLE: (Decision.REFER, "Referred because the images cannot be graded"),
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
        decision, urgency, reasons = model.decision, model.urgency, model.reasons
        if decision == Decision.NO_REFERRAL:
            reasons = [CLEARED, *reasons]
    else:
        grades = _over(_still_standing(screening), opinion.findings)
        decision, urgency, reasons = _concluded(screening, opinion, grades, blind)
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
) -> tuple[Decision, Urgency, list[str]]:
    """The decision and the urgency, where the clinician left them open, and the reasons."""
    model, rules = screening.proposal, _by_the_rules(screening, grades)
    suspected = {} if blind else model_grades(screening)
    holding = _over(suspected, grades)
    stated = grades if opinion.action in UNREAD else holding
    reasons = [
        f"{images[0].side}: {listed(found)} present"
        for place, images in screening.places.items()
        if (found := [f for f, is_there in stated.get(place, {}).items() if is_there])
    ]
    # Clinical values can refer an eye whose disc no one has seen.
    unseen = [eye for eye in Eye if Finding.GLAUCOMA not in holding.get(eye, {})]
    by_values = [r for r in model.reasons if r.startswith(tuple(map(referral_by_values, unseen)))]
    due = Decision.REFER if _present(holding) or by_values else rules.decision
    reasons += [reason for reason in model.reasons if reason in (*by_values, *rules.reasons)]
    decision = opinion.decision or due
    if opinion.action in UNREAD:
        decision, reason = UNREAD[opinion.action]
        reasons.insert(0, reason)
    elif decision != due:
        reasons.insert(0, f"The clinician's decision: {decision.replace('_', ' ')}")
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


def _by_the_rules(screening: Screening, grades: Grades) -> Verdict:
    """What holds whatever the findings are: a high pressure, an eye that no one could read."""

    def bare(image: ImageResult, place: str) -> ImageResult:
        covered = [*image.quality.gradable_for, *grades.get(place, {})]
        read = {"gradable": image.quality.gradable or place in grades, "gradable_for": covered}
        quality = image.quality.model_copy(update=read)
        return image.model_copy(update={"findings": {}, "amd": None, "quality": quality})

    images = [bare(image, place) for place, own in screening.places.items() for image in own]
    context = Context(patient=screening.patient, clinical=screening.clinical)
    return triage(images, context, [Reason(CLEARED, Triage.GREEN)])
