"""Puts a clinician's verdict on a screening, with the model's result kept beside it."""

from datetime import UTC, datetime
from typing import Any

from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.findings import (
    listed,
)
from ocuscreen.domain.reasons import Reason, sentences
from ocuscreen.domain.results import Screening
from ocuscreen.domain.review import UNREAD, Act, EyeGrade, Opinion, Review
from ocuscreen.domain.vocabulary import Decision, EyeStatus, Triage
from ocuscreen.review.conclusion import (
    CLEARED,
    concluded,
)
from ocuscreen.review.marks import (
    eye_grades,
    given_marks,
    model_grades,
    model_marks,
    overlaid,
    present,
    presumed_marks,
    retinopathy_of,
    standing_grades,
    standing_marks,
)
from ocuscreen.review.retakes import eyes_to_retake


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
        verdict, grounds = concluded(screening, opinion, blind)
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
