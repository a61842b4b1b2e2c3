"""The one table of findings, with the codes that reports give them."""

from dataclasses import dataclass
from enum import StrEnum

PRIVATE_SCHEME = "99OCUSCREEN"
"""For concepts with no confirmed standard code. Local schemes start with 99 (PS3.3 8.2)."""
REFERABLE_GRADE, SEVERE_GRADE, PROLIFERATIVE_GRADE = 2, 3, 4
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

    def __new__(cls, key: str, meaning: str, snomed: str | None = None) -> "Finding":
        member = str.__new__(cls, key)
        member._value_ = key
        member.code = Code(snomed, "SCT", meaning) if snomed else Code.private(key, meaning)
        return member

    GLAUCOMA = "glaucoma", "Glaucoma", "23986001"
    DISC_HAEMORRHAGE = "disc_haemorrhage", "Disc haemorrhage"
    DIABETIC_RETINOPATHY = "diabetic_retinopathy", "Diabetic retinopathy", "4855003"
    HYPERTENSIVE_RETINOPATHY = "hypertensive_retinopathy", "Hypertensive retinopathy", "6962006"
    CATARACT = "cataract", "Cataract", "193570009"
    AMD = "amd", "Age-related macular degeneration", "267718000"
    MACULAR_OEDEMA = "macular_oedema", "Macular oedema"
    OTHER_ABNORMALITY = "other_abnormality", "Other abnormality"

    @property
    def label(self) -> str:
        return self.code.meaning.lower()
