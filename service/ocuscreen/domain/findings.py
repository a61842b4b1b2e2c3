"""The one table of findings, with the codes that reports give them."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

PRIVATE_SCHEME = "99OCUSCREEN"
"""For concepts with no confirmed standard code. Local schemes start with 99 (PS3.3 8.2)."""
MILD_GRADE, REFERABLE_GRADE, SEVERE_GRADE, PROLIFERATIVE_GRADE = 1, 2, 3, 4
"""On the international clinical scale of diabetic retinopathy, 0 to 4."""


@dataclass(frozen=True)
class Code:
    value: str
    scheme: str
    meaning: str

    @classmethod
    def private(cls, name: str, meaning: str | None = None) -> "Code":
        """A code of ours. Its value fits DICOM's 16 characters."""
        return cls(
            name.upper()[:16], PRIVATE_SCHEME, meaning or name.replace("_", " ").capitalize()
        )


class Finding(StrEnum):
    """A key of a result's `findings`, or an entry of its `not_assessed`."""

    code: Code
    label: str
    """How a sentence names it."""

    def __new__(cls, key: str, label: str, snomed: str = "", meaning: str = "") -> "Finding":
        member = str.__new__(cls, key)
        member._value_, member.label = key, label
        meaning = meaning or label.capitalize()
        member.code = Code(snomed, "SCT", meaning) if snomed else Code.private(key, meaning)
        return member

    GLAUCOMA = "glaucoma", "glaucoma", "23986001"
    DISC_HAEMORRHAGE = "disc_haemorrhage", "disc haemorrhage"
    DIABETIC_RETINOPATHY = (
        "diabetic_retinopathy",
        "referable diabetic retinopathy",
        "4855003",
        "Diabetic retinopathy",
    )
    HYPERTENSIVE_RETINOPATHY = "hypertensive_retinopathy", "hypertensive retinopathy", "6962006"
    CATARACT = "cataract", "cataract", "193570009"
    AMD = "amd", "AMD", "267718000", "Age-related macular degeneration"
    MACULAR_OEDEMA = "macular_oedema", "macular oedema"
    OTHER_ABNORMALITY = "other_abnormality", "other abnormality"


PROGRAMME = (Finding.GLAUCOMA, Finding.DIABETIC_RETINOPATHY, Finding.AMD)
"""What an eye must be cleared of to be green. These share the miss rate that green promises."""

RETINOPATHY_GRADES = (
    Code.private("no_lesion_seen", "No retinopathy lesion seen"),
    Code("312903003", "SCT", "Mild nonproliferative diabetic retinopathy"),
    Code("312904009", "SCT", "Moderate nonproliferative diabetic retinopathy"),
    Code("312905005", "SCT", "Severe nonproliferative diabetic retinopathy"),
    Code("59276001", "SCT", "Proliferative diabetic retinopathy"),
)


class Labelled(Protocol):
    label: str


def listed(things: Iterable[Labelled], last: str = "and") -> str:
    """Joins the things' labels as a sentence would: "a, b and c"."""
    *first, final = (thing.label for thing in things)
    return f"{', '.join(first)} {last} {final}" if first else final
