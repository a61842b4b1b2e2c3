"""Puts a clinician's verdict on a screening, with the model's result kept beside it.

A referral ends only by the reader's choice: they agree with a result that has none, mark its cause
absent, or decide against it. Asking for a retake, or leaving something unsaid, never ends one.
"""

from datetime import UTC, datetime
from typing import Any

from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.findings import (
    PROLIFERATIVE_GRADE,
    REFERABLE_GRADE,
    RETINOPATHY_GRADES,
    Finding,
    listed,
)
from ocuscreen.domain.reasons import Basis, Reason, ReasonCode, sentences
from ocuscreen.domain.results import ImageResult, Screening, evidence, position_in
from ocuscreen.domain.review import UNREAD, Act, EyeGrade, Marks, Opinion, Proposal, Review
from ocuscreen.domain.vocabulary import Decision, Eye, EyeStatus, Triage, Urgency
from ocuscreen.review.marks import (
    RETINOPATHY,
    eye_grades,
    given_marks,
    model_grades,
    model_marks,
    overlaid,
    present,
    presumed_marks,
    retinopathy_of,
    signed_marks,
    standing_grades,
    standing_marks,
)
from ocuscreen.review.retakes import eyes_to_retake
from ocuscreen.screening.triage import proposal_of, triage

CLEARED = Reason(code=ReasonCode.CLEARED, triage=Triage.GREEN)
REFERRED_UNGRADED = Reason(code=ReasonCode.REFERRED_UNGRADED, decision=Decision.REFER)


def signed(
    screening: Screening,
    opinion: Opinion,
    reviewer: str,
    *,
    blind: bool = False,
    english: bool = False,
) -> Screening:
    """Applies a reader's opinion. The result has yet to be released, as the next revision.

    With `english`, the verdict also records the English programme's R and M grades.
    """
    _check(screening, opinion, blind)
    model, earlier = screening.proposal, screening.signed
    if earlier and not blind and _only_mends_comment(screening, earlier, opinion):
        verdict, grounds, reasons = dict(earlier), screening.grounds, screening.reasons
        if earlier.reviewer != reviewer:
            verdict |= {"action": opinion.action, "blind": False, "comment": ""}
        if "comment" in opinion.model_fields_set:
            verdict["comment"] = opinion.comment
    elif opinion.action == Act.AGREE and not _regrades(screening, opinion):
        added = [CLEARED] if model.decision == Decision.NO_REFERRAL else []
        grounds, reasons = [*added, *model.grounds], [*sentences(added), *model.reasons]
        verdict = _agreed(screening, opinion)
    else:
        verdict, grounds = _concluded(screening, opinion, blind)
        reasons = sentences(grounds)
    if (
        not verdict["comment"]
        and verdict["decision"] != Decision.REFER
        and any(reason.decision == Decision.REFER for reason in grounds)
    ):
        raise InvalidRequest(
            "a finding or a measurement refers this patient; say why you do not, in the comment"
        )
    grades: dict[str, EyeGrade] = verdict["grades"]
    verdict |= {
        "reviewer": reviewer,
        "signed_at": datetime.now(UTC),
        "model": model,
        "provisional": False,
        "english_grades": {place: own.english for place, own in grades.items() if english},
    }
    verdict.setdefault("revision_seen", opinion.revision)
    return with_review(screening, Review(**verdict), grounds, reasons)


def with_review(
    screening: Screening, review: Review, grounds: list[Reason], reasons: list[str]
) -> Screening:
    """Makes a verdict the screening's own, noting whether it changes what stood before."""
    earlier = screening.review
    before = earlier or screening.proposal
    marks = overlaid(presumed_marks(screening), review.findings)
    amends = (
        (before.decision, before.urgency) != (review.decision, review.urgency)
        or present(marks) != present(standing_marks(screening))
        or not retinopathy_of(review).items() <= standing_grades(screening).items()
        or review.action in UNREAD
        or bool(earlier and earlier.comment != review.comment)
    )
    least = Triage.GREEN if review.decision == Decision.NO_REFERRAL else Triage.YELLOW
    return screening.model_copy(
        update={
            "created_at": datetime.now(UTC),
            "review": review.model_copy(update={"amends": amends}),
            "decision": review.decision,
            "urgency": review.urgency,
            "triage": Triage.worst(review.model.triage, least),
            "reasons": reasons,
            "grounds": grounds,
        }
    )


def _check(screening: Screening, opinion: Opinion, blind: bool) -> None:
    action, places, marks = opinion.action, screening.places, given_marks(opinion)
    for field, named in (("findings", opinion.findings), ("grades", opinion.grades)):
        if unknown := named.keys() - places.keys():
            choices = ", ".join(places)
            raise InvalidRequest(f"{field}: no image is of '{min(unknown)}'; use {choices}")
    if blind and action in (Act.AGREE, Act.OVERRIDE):
        raise InvalidRequest("the model's result is hidden until the case is graded, so grade it")
    for place, images in places.items() if action == Act.GRADE else ():
        shown = [f for f in screening.programme if any(f in i.modality.findings for i in images)]
        if unmarked := [f for f in shown or screening.programme if f not in marks.get(place, {})]:
            raise InvalidRequest(
                f"grade each eye: mark {listed(unmarked)} for the {images[0].side.lower()}, or if "
                "it cannot be read, ask for a retake or refer it"
            )
    model = model_marks(screening)
    if action == Act.AGREE and (
        opinion.urgency or present(overlaid(model, marks)) != present(model)
    ):
        raise InvalidRequest("to change a finding or the urgency, override the result")
    if opinion.decision and action not in (Act.OVERRIDE, Act.GRADE):
        raise InvalidRequest(f"'{action}' sets the decision; to choose one, override the result")
    if action == Act.OVERRIDE and not (
        marks or opinion.decision or opinion.urgency or screening.review
    ):
        raise InvalidRequest("an override needs a finding, a decision or an urgency")
    if opinion.eyes is not None and not opinion.asks_retake:
        raise InvalidRequest("eyes: they are those to take again, so ask for a retake")
    if absent := [e for e in opinion.eyes or () if screening.eyes[e].status == EyeStatus.ABSENT]:
        raise InvalidRequest(f"eyes: the {absent[0]} eye is recorded as absent")


def _only_mends_comment(screening: Screening, earlier: Review, opinion: Opinion) -> bool:
    """Whether an opinion says nothing new but its comment, so that the verdict stays as it is."""
    given, is_unread = given_marks(opinion), earlier.action in UNREAD
    stands = earlier.findings if is_unread else standing_marks(screening)
    is_same_act = opinion.action == earlier.action or (
        opinion.action == Act.OVERRIDE and not (is_unread and given)
    )
    return (
        is_same_act
        and overlaid(stands, given) == overlaid(stands, {})
        and retinopathy_of(opinion).items() <= standing_grades(screening).items()
        and opinion.decision in (None, earlier.decision)
        and opinion.urgency in (None, earlier.urgency)
        and set(opinion.eyes or earlier.eyes) == set(earlier.eyes)
    )


def _regrades(screening: Screening, opinion: Opinion) -> bool:
    return not retinopathy_of(opinion).items() <= model_grades(screening).items()


def _agreed(screening: Screening, opinion: Opinion) -> dict[str, Any]:
    model = screening.proposal
    marks = overlaid(model_marks(screening), given_marks(opinion))
    grades = {place: EyeGrade(retinopathy=n) for place, n in model_grades(screening).items()}
    return {
        "action": Act.AGREE,
        "decision": model.decision,
        "urgency": model.urgency,
        "findings": marks,
        "grades": eye_grades(marks, opinion.model_copy(update={"grades": grades}), opinion),
        "eyes": eyes_to_retake(screening) if model.decision == Decision.RETAKE else [],
        "comment": opinion.comment,
    }


def _concluded(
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
        stood.append(earlier)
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
    """Whether a signed urgency outlasts a change of findings: it does while any is present."""
    if not (earlier and earlier.urgency == Urgency.URGENT and present(holding)):
        return False
    return _is_proliferative(grades) or not _is_proliferative(earlier.grades)


def _is_proliferative(grades: dict[str, EyeGrade]) -> bool:
    return any(own.retinopathy == PROLIFERATIVE_GRADE for own in grades.values())


def _of_findings(screening: Screening, marks: Marks, grades: dict[str, EyeGrade]) -> list[Reason]:
    reasons = []
    for place, images in screening.places.items():
        of_eye = Reason(
            code=ReasonCode.PRESENT,
            eye=images[0].eye,
            image=position_in(place),
            decision=Decision.REFER,
        )
        if findings := [f for f, is_there in marks.get(place, {}).items() if is_there]:
            reasons.append(of_eye.changed(findings=findings))
        if (grade := grades.get(place, EyeGrade()).retinopathy or 0) >= REFERABLE_GRADE:
            scale = {"scale": RETINOPATHY_GRADES[grade].meaning.lower()}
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
    return [r for r in again.grounds if r.code.basis == Basis.RULE or stands(r)]
