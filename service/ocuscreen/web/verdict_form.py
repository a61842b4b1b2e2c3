"""Reads the case page's form as a clinician's opinion."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request
from pydantic import ValidationError

from ocuscreen.api.problems import describe
from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.results import Screening
from ocuscreen.domain.review import Act, Opinion
from ocuscreen.domain.vocabulary import Decision, Urgency
from ocuscreen.review.signing import model_grades

OUTCOMES = {
    "urgent": (Decision.REFER, Urgency.URGENT),
    "refer": (Decision.REFER, Urgency.ROUTINE),
    "no_referral": (Decision.NO_REFERRAL, None),
}


async def _fields(request: Request) -> dict[str, str]:
    return {name: str(value) for name, value in (await request.form()).items()}


Fields = Annotated[dict[str, str], Depends(_fields)]


def opinion_of(fields: dict[str, str], revision: Callable[[int], Screening]) -> Opinion:
    """A grade's field is named for its eye and finding, such as right.glaucoma."""
    findings: dict[str, dict[str, str]] = {}
    for name, value in fields.items():
        place, _, finding = name.partition(".")
        if finding:
            findings.setdefault(place, {})[finding] = value
    action = fields.get("action")
    decision, urgency = OUTCOMES.get(fields.get("outcome", ""), (None, None))
    if action == Act.UNGRADABLE and decision == Decision.REFER:
        decision = None  # the action says so itself
    said = {"action": action, "findings": findings, "decision": decision, "urgency": urgency}
    try:
        opinion = Opinion.model_validate(
            said | {"revision": fields.get("revision"), "comment": fields.get("comment", "")}
        )
    except ValidationError as error:
        raise InvalidRequest(describe(error.errors())) from error
    # The page fills in the model's findings to show what is being agreed with.
    shown = model_grades(revision(opinion.revision))
    if action == Act.AGREE and opinion.findings == {k: own for k, own in shown.items() if own}:
        return opinion.model_copy(update={"findings": {}})
    return opinion
