"""The closed sets of words in a result."""

from collections.abc import Iterable
from enum import StrEnum

from ocuscreen.domain.findings import Finding


class Eye(StrEnum):
    RIGHT = "right"
    LEFT = "left"


def side_of(eye: Eye | None) -> str:
    """How a sentence or a heading names it."""
    return f"{eye.capitalize()} eye" if eye else "Eye of unknown side"


class EyeSource(StrEnum):
    CALLER = "caller"
    TAGS = "tags"
    PIXELS = "pixels"


class EyeStatus(StrEnum):
    ASSESSED = "assessed"
    UNGRADABLE = "ungradable"
    NOT_RECEIVED = "not_received"
    ABSENT = "absent"


class Sex(StrEnum):
    FEMALE = "female"
    MALE = "male"
    OTHER = "other"
    UNKNOWN = "unknown"


class Modality(StrEnum):
    """The one table of the kinds of image."""

    heading: str
    label: str
    """How a sentence names it."""
    findings: frozenset[Finding]
    """Those that an image of this kind can show."""

    def __new__(
        cls, key: str, heading: str = "", label: str = "", findings: Iterable[Finding] = ()
    ) -> "Modality":
        member = str.__new__(cls, key)
        member._value_, member.heading, member.label = key, heading, label
        member.findings = frozenset(findings)
        return member

    FUNDUS = "fundus", "Photograph", "the photograph", set(Finding) - {Finding.MACULAR_OEDEMA}
    OCT = "oct", "OCT", "OCT", {Finding.AMD, Finding.MACULAR_OEDEMA}
    OTHER = "other", "Image", "the image"


class Decision(StrEnum):
    """What happens to the patient. Of several, the last in this list prevails."""

    NO_REFERRAL = "no_referral"
    UNDETERMINED = "undetermined"
    RETAKE = "retake"
    REFER = "refer"


class Urgency(StrEnum):
    ROUTINE = "routine"
    URGENT = "urgent"


class Triage(StrEnum):
    """How much a clinician must look, from least to most."""

    GREEN = "green"
    YELLOW = "yellow"
    RED = "red"

    @classmethod
    def worst(cls, *colours: "Triage") -> "Triage":
        return max(colours, key=list(cls).index, default=cls.GREEN)


class Status(StrEnum):
    PRELIMINARY = "preliminary"
    FINAL = "final"
    CORRECTED = "corrected"
    WITHDRAWN = "withdrawn"


class Release(StrEnum):
    """What leaves the service without a clinician's signature."""

    SHADOW = "shadow"
    REVIEW = "review"
    AUTO = "auto"


class Role(StrEnum):
    """What a key may do. Each role includes those before it."""

    SUBMIT = "submit"
    REVIEW = "review"
    ADMIN = "admin"

    def includes(self, other: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(other)
