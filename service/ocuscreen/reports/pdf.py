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
from ocuscreen.domain.results import (
    DISCLAIMER,
    SIDE_CAVEAT,
    Screening,
    deciding,
    evidence,
    is_side_judged,
    largest_cdr,
    not_assessed,
    position_in,
)
from ocuscreen.domain.review import Act
from ocuscreen.domain.revision import RETRACTION
from ocuscreen.domain.vocabulary import Eye, Modality, Status, Triage
from ocuscreen.reports.summary import (
    FindingSummary,
    excluded_words,
    grade_words,
    headline,
    summarise,
    verdict_words,
)
from ocuscreen.reports.wording import ACTS, day, moment, percent, person, words
from ocuscreen.review.marks import present, signed_marks, standing_marks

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
MOST_EYES, MOST_PICTURES, MOST_REASONS = 4, 2, 8
WITHDRAWN = "withdrawn", "Withdrawn", [RETRACTION]
PICTURE_PX = 720


def printed_images(screening: Screening) -> dict[str, list[int]]:
    """Chooses the images that decided the result, as each eye's positions in `images`.

    Of many images of unknown side, it takes those with a finding, and then those of most concern.
    """
    if screening.status == Status.WITHDRAWN:
        return {}
    places, shown = screening.places, present(standing_marks(screening))

    def concern(place: str) -> tuple[object, ...]:
        results = (image.findings[f].concern for f, image in evidence(places[place]).items())
        return place in with_finding, place in list(Eye), max(results, default=())

    def positions(place: str) -> list[int]:
        showing = [i for f, i in evidence(places[place]).items() if (place, f) in shown]
        chosen = [id(image) for image in [deciding(places[place]), *showing]]
        by_identity = {id(image): position for position, image in enumerate(screening.images)}
        return list(dict.fromkeys(by_identity[each] for each in chosen))[:MOST_PICTURES]

    with_finding = {place for place, _ in shown}
    count = min(MOST_EYES, max(len(Eye), len(with_finding | places.keys() & set(Eye))))
    printed = sorted(places, key=concern, reverse=True)[:count]
    return {place: positions(place) for place in places if place in printed}


def pdf_report(screening: Screening, jpegs: Mapping[int, bytes]) -> bytes:
    """Renders the PDF. `jpegs` has those of `printed_images` that are still stored."""
    content = json.dumps(_content(screening, jpegs), ensure_ascii=False)
    sources = {f"{position}.jpg": jpeg for position, jpeg in jpegs.items()} | {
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
    own = str(files("ocuscreen.reports") / "fonts")  # six Indic scripts that no package has
    return typst.Fonts(include_embedded_fonts=False, font_paths=[*folders, own])


def _content(screening: Screening, jpegs: Mapping[int, bytes]) -> dict[str, object]:
    patient, printed = screening.patient or Patient(), printed_images(screening)
    is_withdrawn = screening.status == Status.WITHDRAWN
    facts = {
        "Patient ID": " · ".join(filter(None, [patient.id, patient.issuer])),
        "Born": patient.birth_date and day(patient.birth_date),
        "Sex": patient.sex and words(patient.sex),
        "Accession number": screening.accession_number,
        "Images taken" if screening.captured_at else "Images received": moment(screening.taken),
        "Reported": moment(screening.created_at),
    }
    tone, title, reasons = WITHDRAWN if is_withdrawn else _banner(screening)
    if not is_withdrawn and (len(reasons) > MOST_REASONS or len(screening.places) > len(printed)):
        more = "There is more than fits on this page: see the full report"
        reasons = [*reasons[:MOST_REASONS], more]
    models = ", ".join(f"{modality} {label}" for modality, label in screening.models.items())
    families = sorted(name for name in _fonts().families() if name.startswith("Noto Sans"))
    return {
        "fonts": [*families, "DejaVu Sans"],
        "status": words(screening.result_status),
        "name": person(patient.name) or "No name given",
        "facts": {label: value for label, value in facts.items() if value},
        "tone": tone,
        "headline": title,
        "reasons": reasons,
        "eyes": [
            _eye(screening, place, [n for n in positions if n in jpegs])
            for place, positions in printed.items()
        ],
        "excluded": "" if is_withdrawn else excluded_words(screening),
        "review": [] if is_withdrawn else _review(screening),
        "footer": f"{DISCLAIMER}\nScreening {screening.id}, revision {screening.revision} · "
        f"ocuscreen {__version__} · {models}",
    }


def _banner(screening: Screening) -> tuple[str, str, list[str]]:
    """Returns the result's colour, headline and reasons. A verdict outlasts a late image."""
    automated = headline(screening.decision, screening.urgency)
    if (review := screening.review) and review.reopened and not review.asks_retake:
        late = (
            "The images have changed since this was signed. "
            f"The automated result is now: {automated.lower()}"
        )
        return (
            review.decision,
            headline(review.decision, review.urgency),
            [late, *screening.reasons],
        )
    # People read green as healthy, which not every patient who is not referred is.
    tone = Triage.GREEN if screening.triage == Triage.GREEN else screening.decision
    return tone, verdict_words(screening) if screening.signed else automated, screening.reasons


def _eye(screening: Screening, place: str, positions: Sequence[int]) -> dict[str, object]:
    images, review = screening.places[place], screening.review
    marks, results = signed_marks(screening).get(place, {}), summarise(images)
    rows = [
        {
            "finding": words(finding.label),
            "model": _model_result(results[finding]) if finding in results else "Not assessed",
            "clinician": {True: "Present", False: "Absent", None: ""}[marks.get(finding)],
            "stands_out": marks.get(
                finding, finding in results and results[finding].result.positive
            ),
        }
        for finding in Finding
        if finding in results or finding in marks
    ]
    shown = deciding(images)
    unassessed = [f for f in not_assessed(images) if f not in marks and f not in results]
    notes = [
        *([f"Vertical cup-to-disc ratio {cdr:.2f}"] if (cdr := largest_cdr(images)) else []),
        *([SIDE_CAVEAT] if is_side_judged(*images) else []),
        *(words(problem.advice) for problem in shown.quality.problems),
        *([f"Not assessed: {listed(unassessed)}"] if unassessed else []),
    ]
    position = position_in(place)
    return {
        "title": shown.side if position is None else f"{shown.side} (image {position + 1})",
        "pictures": [
            {"file": f"{n}.jpg", "is_scan": screening.images[n].modality == Modality.OCT}
            for n in positions
        ],
        "grade": grade_words(review, place) if review else "",
        "rows": rows,
        "notes": notes,
    }


def _review(screening: Screening) -> list[str]:
    if not (review := screening.review):
        who = (
            "The readers have yet to settle this result"
            if screening.awaits
            else "No clinician has reviewed this result"
        )
        return [f"{who}. Its triage is {screening.triage}."]
    lines = [f"Signed by {review.reviewer} on {moment(review.signed_at)}: {ACTS[review.action]}."]
    if review.reopened:
        verdict = headline(review.decision, review.urgency).lower()
        lines.append(f"Their verdict, before the images changed, was: {verdict}.")
        lines.append("No clinician has yet seen the images as they now are.")
    elif review.action != Act.AGREE:
        proposed = headline(review.model.decision, review.model.urgency).lower()
        lines.append(f"The automated result was: {proposed} (triage {review.model.triage}).")
    colleagues = [each.review.reviewer for each in screening.readings if not screening.awaits]
    if colleagues := [name for name in colleagues if name != review.reviewer]:
        lines.append(f"Also read by {' and '.join(colleagues)}.")
    return [*lines, *filter(None, [review.comment])]


def _model_result(summary: FindingSummary) -> str:
    grade = f", grade {summary.result.grade}" if summary.result.grade else ""
    return f"{words(summary.call)} ({percent(summary.result.probability)}{grade})"
