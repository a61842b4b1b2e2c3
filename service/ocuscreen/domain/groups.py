"""The groups by which miss rates are compared, named alike for a manifest and for a patient."""

import re

from ocuscreen.domain.context import Context

AGE = "age"


def column_name(heading: str) -> str:
    """Lower-cased, with underscores for spaces and brackets: 'MD (dB)' is md_db."""
    return re.sub(r"[\s()\[\]-]+", "_", heading.lower()).strip("_")


def age_band(age: float | None) -> str | None:
    if age is None:
        return None
    return "0 to 49" if age < 50 else "50 to 64" if age < 65 else "65 and over"


def group_name(text: str | None) -> str | None:
    return " ".join((text or "").casefold().split()) or None


def patient_group(column: str, context: Context, age: float | None) -> str | None:
    if column == AGE:
        return age_band(age)
    if column in ("sex", "ethnicity"):
        return group_name(getattr(context.patient, column, None))
    return group_name({column_name(k): v for k, v in context.groups.items()}.get(column))
