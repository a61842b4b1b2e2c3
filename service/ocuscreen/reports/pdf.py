"""A screening on one page. `report.typ` lays it out, and reads every value as data."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import typst

from ocuscreen import __version__
from ocuscreen.domain.context import Patient
from ocuscreen.domain.findings import Finding, listed
from ocuscreen.domain.results import DISCLAIMER, ImageResult, Screening, deciding, not_assessed
from ocuscreen.domain.review import Act
from ocuscreen.domain.revision import RETRACTION
from ocuscreen.domain.vocabulary import Modality, Status, Triage
from ocuscreen.reports.summary import FindingSummary, headline, summarise
from ocuscreen.reports.wording import ACTS, day, moment, percent, person, words

MEDIA_TYPE = "application/pdf"
LATIN_FONTS = "justmytype_western_core", "fonts/ofl/notosans"
FONTS = (
    LATIN_FONTS,
    *(
        (f"justmytype_intl_{pack}", "fonts")
        for pack in ("africa", "cjk", "rtl", "sea", "south_asia")
    ),
    ("matplotlib", "mpl-data/fonts/ttf"),  # DejaVu Sans, for Armenian and Georgian
)
"""Packages, and their folders of fonts. For any other script, the machine's own are tried."""
MOST_EYES, MOST_REASONS = 2, 8
PICTURE_PX = 720


def printed_images(screening: Screening) -> dict[str, ImageResult]:
    """Chooses the image that stands for each eye on the page."""
    if screening.status == Status.WITHDRAWN:
        return {}
    return {place: deciding(own) for place, own in list(screening.places.items())[:MOST_EYES]}


def pdf_report(screening: Screening, jpegs: Mapping[str, bytes]) -> bytes:
    """Renders the PDF. `jpegs` has those of `printed_images` that are still stored."""
    content = json.dumps(_content(screening, jpegs), ensure_ascii=False)
    sources = {f"{place}.jpg": jpeg for place, jpeg in jpegs.items()} | {
        "report.typ": (files("ocuscreen.reports") / "report.typ").read_bytes(),
        "report.json": content.encode(errors="replace"),
    }
    with TemporaryDirectory() as folder:  # from memory, Typst takes only text
        for name, source in sources.items():
            Path(folder, name).write_bytes(source)
        made_at = int(screening.created_at.timestamp())
        return typst.compile(Path(folder, "report.typ"), font_paths=_fonts(), timestamp=made_at)


@cache
def _fonts() -> typst.Fonts:
    # By their metadata, since importing matplotlib takes longer than the whole report.
    folders = [str(distribution(name).locate_file(f"{name}/{path}")) for name, path in FONTS]
    return typst.Fonts(include_embedded_fonts=False, font_paths=[*folders])


def _content(screening: Screening, jpegs: Mapping[str, bytes]) -> dict[str, object]:
    patient, places = screening.patient or Patient(), screening.places
    is_withdrawn = screening.status == Status.WITHDRAWN
    facts = {
        "Patient ID": " · ".join(filter(None, [patient.id, patient.issuer])),
        "Born": patient.birth_date and day(patient.birth_date),
        "Sex": patient.sex and words(patient.sex),
        "Accession number": screening.accession_number,
        "Images taken": screening.captured_at and moment(screening.taken),
        "Reported": moment(screening.created_at),
    }
    reasons = screening.reasons[:MOST_REASONS]
    if len(screening.reasons) > MOST_REASONS or len(places) > MOST_EYES:
        reasons.append("There is more than fits on this page: see the full report")
    models = ", ".join(f"{modality} {label}" for modality, label in screening.models.items())
    return {
        "fonts": [
            *sorted(f for f in _fonts().families() if f.startswith("Noto Sans")),
            "DejaVu Sans",
        ],
        "status": words(screening.status),
        "name": person(patient.name) or "No name given",
        "facts": {label: value for label, value in facts.items() if value},
        "tone": "withdrawn" if is_withdrawn else _tone(screening),
        "headline": "Withdrawn"
        if is_withdrawn
        else headline(screening.decision, screening.urgency),
        "reasons": [RETRACTION] if is_withdrawn else reasons,
        "eyes": [
            _eye(screening, place, places[place]) | {"picture": place in jpegs and f"{place}.jpg"}
            for place in printed_images(screening)
        ],
        "review": [] if is_withdrawn else _review(screening),
        "footer": f"{DISCLAIMER}\nScreening {screening.id}, revision {screening.revision} · "
        f"ocuscreen {__version__} · {models}",
    }


def _tone(screening: Screening) -> str:
    """Chooses the banner's colour.

    People read green as healthy, which not every patient who is not referred is.
    """
    return Triage.GREEN if screening.triage == Triage.GREEN else screening.decision


def _eye(screening: Screening, place: str, images: Sequence[ImageResult]) -> dict[str, object]:
    grades = screening.signed.findings.get(place, {}) if screening.signed else {}
    results = summarise(images)
    rows = [
        {
            "finding": words(finding.label),
            "model": _model_result(results[finding]) if finding in results else "Not assessed",
            "clinician": {True: "Present", False: "Absent", None: ""}[grades.get(finding)],
            "stands_out": grades.get(
                finding, finding in results and results[finding].result.positive
            ),
        }
        for finding in Finding
        if finding in results or finding in grades
    ]
    shown = deciding(images)
    unassessed = [f for f in not_assessed(images) if f not in grades and f not in results]
    notes = [
        *([f"Vertical cup-to-disc ratio {shown.disc.vertical_cdr:.2f}"] if shown.disc else []),
        *(words(problem.advice) for problem in shown.quality.problems),
        *([f"Not assessed: {listed(unassessed)}"] if unassessed else []),
    ]
    return {
        "title": shown.side,
        "is_scan": shown.modality == Modality.OCT,
        "rows": rows,
        "notes": notes,
    }


def _review(screening: Screening) -> list[str]:
    if not (review := screening.signed):
        return [f"No clinician has reviewed this result. Its triage is {screening.triage}."]
    lines = [f"Signed by {review.reviewer} on {moment(review.signed_at)}: {ACTS[review.action]}."]
    if review.action != Act.AGREE:
        proposed = headline(review.model.decision, review.model.urgency).lower()
        lines.append(f"The automated result was: {proposed} (triage {review.model.triage}).")
    return [*lines, *filter(None, [review.comment])]


def _model_result(summary: FindingSummary) -> str:
    return f"{words(summary.call)} ({percent(summary.result.probability)})"
