"""From a reader's marks and grades to a decision, an urgency and their reasons.

A referral ends only by the reader's choice: they mark its cause absent, or decide against it.
Asking for a retake, or leaving something unsaid, never ends one.
"""

from typing import Any

from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.findings import (
    PROLIFERATIVE_GRADE,
    REFERABLE_GRADE,
    RETINOPATHY_GRADES,
    Finding,
)
from ocuscreen.domain.reasons import Basis, Reason, ReasonCode
from ocuscreen.domain.results import ImageResult, Screening, evidence, position_in
from ocuscreen.domain.review import UNREAD, Act, EyeGrade, Marks, Opinion, Proposal, Review
from ocuscreen.domain.vocabulary import Decision, Eye, EyeStatus, Triage, Urgency
from ocuscreen.review.marks import (
    MACULOPATHY,
    RETINOPATHY,
    eye_grades,
    given_marks,
    model_marks,
    overlaid,
    present,
    presumed_marks,
    retinopathy_of,
    signed_marks,
    standing_grades,
    standing_marks,
)
from ocuscreen.review.release import is_own_referral
from ocuscreen.review.retakes import eyes_to_retake
from ocuscreen.screening.triage import proposal_of, triage

CLEARED = Reason(code=ReasonCode.CLEARED, triage=Triage.GREEN)
REFERRED_UNGRADED = Reason(code=ReasonCode.REFERRED_UNGRADED, decision=Decision.REFER)


def concluded(
    screening: Screening, opinion: Opinion, blind: bool
) -> tuple[dict[str, Any], list[Reason]]:
    """Works out a verdict's fields and reasons, where the reader did not take the model's."""
    action, given = opinion.action, given_marks(opinion)
    is_independent = blind and action == Act.GRADE and not opinion.asks_retake
    earlier = None if is_independent or action == Act.AGREE else screening.review
    if action == Act.AGREE:  # with a grade of their own
        action, marks = Act.OVERRIDE, overlaid(model_marks(screening), given)
    else:
        marks = overlaid(signed_marks(screening) if earlier else {}, given)
    holding = overlaid({} if is_independent else presumed_marks(screening), marks)
    grades = eye_grades(marks, earlier, opinion)
    eyes = sorted(opinion.eyes or eyes_to_retake(screening), key=list(Eye).index)
    eyes = list(dict.fromkeys(eyes)) if opinion.asks_retake else []

    rules = proposal_of(_outstanding(screening, marks, holding))
    reasons = [
        *_of_findings(screening, marks if action in UNREAD else holding, grades),
        *(_unconfirmed(screening, marks, holding) if action in UNREAD else ()),
    ]
    inherited = _inherited(screening, opinion, earlier, holding)
    due = Decision.REFER if present(holding) else rules.decision
    if action == Act.UNGRADABLE:
        decision = Decision.REFER
        reasons.insert(0, REFERRED_UNGRADED)
    elif opinion.asks_retake:
        decision = Decision.REFER if inherited or due == Decision.REFER else Decision.RETAKE
    else:
        decision = opinion.decision or (Decision.REFER if inherited else due)
    if action != Act.UNGRADABLE and decision != due and not (eyes and decision == Decision.RETAKE):
        reasons.insert(0, Reason(code=ReasonCode.DECIDED, decision=decision))
    elif decision == Decision.NO_REFERRAL:
        reasons.insert(0, CLEARED)
    reasons += [Reason(code=ReasonCode.RETAKE_ASKED, eye=e, decision=Decision.RETAKE) for e in eyes]

    is_urgent = decision == Decision.REFER and (
        rules.urgency == Urgency.URGENT
        or _has_urgent_finding(screening, holding, grades, by_model=not is_independent)
        or any(each.urgency == Urgency.URGENT for each in inherited)
        or _stays_urgent(earlier, holding, grades)
    )
    if opinion.urgency == Urgency.URGENT and decision != Decision.REFER:
        raise InvalidRequest("only a referral can be urgent")
    urgency = Urgency.URGENT if is_urgent else Urgency.ROUTINE
    return {
        "action": action,
        "decision": decision,
        "urgency": urgency if eyes and is_urgent else opinion.urgency or urgency,
        "findings": marks,
        "grades": grades,
        "eyes": eyes,
        "comment": opinion.comment,
        "blind": blind,
    }, [*reasons, *rules.grounds]


def _inherited(
    screening: Screening, opinion: Opinion, earlier: Review | None, holding: Marks
) -> list[Proposal | Review]:
    """Lists the referrals that stood before, if this opinion takes away none of their causes."""
    before, after = standing_grades(screening), retinopathy_of(opinion)
    is_milder = any(grade < before.get(place, 0) for place, grade in after.items())
    is_milder = is_milder and PROLIFERATIVE_GRADE in before.values()
    if is_milder or present(standing_marks(screening)) - present(holding):
        return []
    is_unread = opinion.asks_retake or opinion.action == Act.UNGRADABLE
    stood: list[Proposal | Review] = (
        [screening.proposal] if is_unread and not screening.signed else []
    )
    # Whoever grades what was referred as ungradable has done away with that cause.
    if earlier and (is_unread or earlier.action != Act.UNGRADABLE or not given_marks(opinion)):
        stood += [earlier] if not earlier.reopened or is_own_referral(earlier) else []
    return [each for each in stood if each.decision == Decision.REFER]


def _has_urgent_finding(
    screening: Screening, holding: Marks, grades: dict[str, EyeGrade], *, by_model: bool
) -> bool:
    """Whether a finding that holds is urgent. A reader's grade outranks the model's."""
    regraded = {(p, RETINOPATHY) for p, own in grades.items() if own.retinopathy is not None}
    urgent = {
        (place, finding)
        for place, images in screening.places.items()
        for finding, image in evidence(images).items()
        if by_model and image.findings[finding].urgent
    }
    return _is_proliferative(grades) or bool((urgent - regraded) & present(holding))


def _stays_urgent(earlier: Review | None, holding: Marks, grades: dict[str, EyeGrade]) -> bool:
    """Whether a reader's urgency outlasts a change of findings: it does while any is present."""
    if not (earlier and earlier.urgency == Urgency.URGENT and present(holding)):
        return False
    is_milder = _is_proliferative(earlier.grades) and not _is_proliferative(grades)
    return is_own_referral(earlier) and not is_milder


def _is_proliferative(grades: dict[str, EyeGrade]) -> bool:
    return any(own.retinopathy == PROLIFERATIVE_GRADE for own in grades.values())


def _of_findings(screening: Screening, marks: Marks, grades: dict[str, EyeGrade]) -> list[Reason]:
    """Lists what is present in each eye. What the reader graded is named by its grade."""
    reasons = []
    for place, images in screening.places.items():
        of_eye = Reason(
            code=ReasonCode.PRESENT,
            eye=images[0].eye,
            image=position_in(place),
            decision=Decision.REFER,
        )
        grade, named = grades.get(place, EyeGrade()), {}
        if (level := grade.retinopathy or 0) >= REFERABLE_GRADE:
            named[RETINOPATHY] = RETINOPATHY_GRADES[level].meaning.lower()
        if grade.maculopathy and MACULOPATHY not in evidence(images):
            named[MACULOPATHY] = "maculopathy"
        own = marks.get(place, {})
        if findings := [f for f, is_there in own.items() if is_there and f not in named]:
            reasons.append(of_eye.changed(findings=findings))
        if named:
            scale = {"scale": " with ".join(named.values())}
            reasons.append(of_eye.changed(code=ReasonCode.GRADED, values=scale))
    return reasons


def _unconfirmed(screening: Screening, marks: Marks, holding: Marks) -> list[Reason]:
    """Lists the model's suspicions that the reader neither confirmed nor dismissed."""
    unmarked = present(holding) - present(marks)
    return [
        reason
        for reason in screening.proposal.grounds
        if reason.code == ReasonCode.SUSPECTED
        and (str(reason.eye or f"image-{reason.image}"), reason.findings[0]) in unmarked
    ]


def _outstanding(screening: Screening, marks: Marks, holding: Marks) -> list[Reason]:
    """The reasons that outlast the clinician's marks: a high pressure, a child, an unread eye."""

    def as_read(image: ImageResult, place: str) -> ImageResult:
        covered = [*image.quality.gradable_for, *marks.get(place, {})]
        read = {"gradable": image.quality.gradable or place in marks, "gradable_for": covered}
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
    again = triage(images, context, kept, programme=screening.programme)
    # Only the model is not meant for children. A reader who has marked every eye has decided.
    is_read = all(
        marks.get(place, {}).keys() >= {*screening.programme} for place in screening.places
    )
    return [
        r.changed(decision=Decision.NO_REFERRAL) if r.code == ReasonCode.CHILD and is_read else r
        for r in again.grounds
        if r.code.basis == Basis.RULE or stands(r)
    ]
