"""Names, times and figures as people read them, on a page or on paper."""

from datetime import date, datetime, timedelta

from ocuscreen.domain.review import Act

ACTS = {
    Act.AGREE: "agreed with the automated result",
    Act.OVERRIDE: "overrode the automated result",
    Act.GRADE: "graded the images",
    Act.RETAKE: "asked for a retake",
    Act.UNGRADABLE: "referred as ungradable",
}


def person(dicom_name: str | None) -> str:
    """Formats a DICOM person name, family name first, in each script that it is given in."""
    scripts = []
    for script in (dicom_name or "").split("="):
        family, given, middle, prefix, suffix = [*script.split("^", 4), "", "", "", ""][:5]
        rest = " ".join(filter(None, [prefix, given, middle, suffix]))
        scripts.append(", ".join(filter(None, [family, rest])))
    # DICOM has at most three scripts and no empty name, so otherwise the signs are its own text.
    is_dicom = "^" in (dicom_name or "") and len(scripts) <= 3
    return " / ".join(filter(None, scripts)) if is_dicom else dicom_name or ""


def moment(when: date | datetime) -> str:
    """Formats a time in the service's zone.

    The month is a word, so no one mistakes it for the day.
    """
    if not isinstance(when, datetime):
        return day(when)
    return f"{day(when)}, {when.astimezone():%H:%M}"


def day(when: date | datetime) -> str:
    when = when.astimezone() if isinstance(when, datetime) else when
    return f"{when.day} {when:%b %Y}"


def duration(period: timedelta) -> str:
    minutes = max(0, int(period.total_seconds() // 60))
    if minutes < 60:
        return f"{minutes} min" if minutes else "<1 min"
    return f"{minutes // 60} h" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days"


def words(key: str) -> str:
    """Capitalises a phrase, or a key such as no_referral."""
    return key[:1].upper() + (key[1:] if " " in key else key[1:].replace("_", " "))


def percent(share: float) -> str:
    """Formats a share, but never as 0% or 100%, which would promise too much."""
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{share:.0%}"
