"""A clinician's verdict on a screening, and where the screening stands on the worklist."""

import re
from datetime import datetime, timedelta
from enum import IntEnum, StrEnum
from typing import Annotated

from pydantic import AfterValidator, Field

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.reasons import Reason
from ocuscreen.domain.value import Value
from ocuscreen.domain.vocabulary import Decision, Eye, Triage, Urgency

MAX_COMMENT = 1000
RETAKE_DUE = timedelta(days=14)

Place = Annotated[str, Field(pattern=r"^(right|left|image-[0-9]{1,4})$")]
"""An eye, or an image of unknown side by its position in `images`, from 0."""
Marks = dict[Place, dict[Finding, bool]]
"""Each eye's findings, marked present or absent."""
ENGLISH_R = (0, 1, 2, 2, 3)
"""For each international grade. Moderate is R2, since both are where referral starts."""


class Act(StrEnum):
    AGREE = "agree"
    OVERRIDE = "override"
    GRADE = "grade"
    RETAKE = "retake"
    UNGRADABLE = "ungradable"


UNREAD = (Act.RETAKE, Act.UNGRADABLE)
"""The verdicts that confirm none of the model's findings."""


class EyeGrade(Value):
    """A reader's grade of one eye's diabetic disease."""

    retinopathy: int | None = Field(default=None, ge=0, le=4, strict=True)
    """On the international scale. From 2 it refers the patient, and 4 is urgent."""
    maculopathy: bool | None = None
    """It refers the patient, and is the finding `macular_oedema`."""

    @property
    def english(self) -> str:
        """As the English diabetic eye screening programme writes it, such as R2M1."""
        retinopathy = "" if self.retinopathy is None else f"R{ENGLISH_R[self.retinopathy]}"
        return retinopathy + ("" if self.maculopathy is None else f"M{self.maculopathy:d}")


def _one_paragraph(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())


class Opinion(Value):
    """What a clinician says of one revision."""

    revision: int = Field(ge=1, lt=2**31)
    """The one that they looked at. It must still be the latest."""
    action: Act
    """`grade` is for a case whose result is hidden; `ungradable` refers the patient."""
    findings: Marks = {}
    """Present or absent, by eye. The model's result stands for any that is left out."""
    grades: dict[Place, EyeGrade] = {}
    eyes: list[Eye] | None = Field(default=None, min_length=1, max_length=2)
    """For a retake. Without it, those that lack a gradable image, or else both."""
    decision: Decision | None = None
    """With `override` or `grade`. Without it, it follows from the findings."""
    urgency: Urgency | None = None
    comment: Annotated[str, Field(max_length=MAX_COMMENT), AfterValidator(_one_paragraph)] = ""
    """It goes into the report."""

    @property
    def asks_retake(self) -> bool:
        return self.action == Act.RETAKE or self.decision == Decision.RETAKE


class Proposal(Value):
    """What the model's findings added up to, before a clinician signed."""

    decision: Decision
    urgency: Urgency
    triage: Triage
    reasons: list[str]
    """`grounds` in the words that were reported, gravest first."""
    grounds: list[Reason] = []
    """The reasons as values."""


class Review(Value):
    """A clinician's verdict."""

    reviewer: str
    signed_at: datetime
    action: Act
    decision: Decision
    urgency: Urgency
    findings: Marks = {}
    """Only those that the clinician graded or agreed with."""
    grades: dict[Place, EyeGrade] = {}
    english_grades: dict[Place, str] = {}
    """The same grades as R and M, if the site asks for those."""
    eyes: list[Eye] = []
    """Those to take again. The patient may be referred as well."""
    comment: str = ""
    model: Proposal
    blind: bool = False
    """The model's result was hidden from them."""
    amends: bool = False
    """It differs from what stood before, in the decision, the urgency or a finding."""
    revision_seen: int = 1
    """The one that they looked at."""
    reopened: bool = False
    """An image has come since. The verdict stands, and nothing is sent, until the next one."""
    provisional: bool = False
    """Another reader has yet to confirm it."""

    @property
    def asks_retake(self) -> bool:
        return bool(self.eyes) or self.decision == Decision.RETAKE

    @property
    def overturns_green(self) -> bool:
        return self.model.triage == Triage.GREEN and self.decision != Decision.NO_REFERRAL


class Reading(Value):
    """One reader's verdict, where a case is read more than once."""

    account: str
    """The user or the key."""
    review: Review
    reasons: list[str]
    grounds: list[Reason]


class Awaiting(StrEnum):
    """The reading that a case still needs before its verdict is settled."""

    SECOND_READER = "second_reader"
    ARBITRATION = "arbitration"


class Standing(StrEnum):
    WAITING = "waiting"
    RETAKE = "retake"
    CLOSED = "closed"


class Rank(IntEnum):
    """The order of the worklist."""

    label: str
    due: timedelta
    """A case that has waited longer is overdue."""

    def __new__(cls, number: int, label: str, hours: int) -> "Rank":
        member = int.__new__(cls, number)
        member._value_, member.label, member.due = number, label, timedelta(hours=hours)
        return member

    URGENT = 0, "Urgent", 4
    UNSPECIFIED = 1, "Unspecified abnormality", 4  # it may be a detachment
    REFERRAL = 2, "Referral", 3 * 24
    OTHER = 3, "Other", 7 * 24
