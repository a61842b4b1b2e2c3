"""Results written out by hand, for the logic that comes after the networks."""

from datetime import UTC, datetime

from ocuscreen.domain.context import Context
from ocuscreen.domain.results import Disc, FindingResult, ImageResult, Quality, Screening
from ocuscreen.screening.triage import triage

FINDINGS = {
    "green": FindingResult(probability=0.01, uncertainty=0.05, positive=False, triage="green"),
    "yellow": FindingResult(probability=0.2, uncertainty=0.3, positive=False, triage="yellow"),
    "red": FindingResult(probability=0.4, uncertainty=0.9, positive=False, triage="red"),
    "positive": FindingResult(probability=0.94, uncertainty=0.08, positive=True, triage="yellow"),
}
UNGRADABLE = ("blur", "unreadable")


def image(eye, kind="green", cdr=0.4, **fields):
    if kind in UNGRADABLE:
        quality = Quality(gradable=False, score=0.1, problems=[kind])
        return ImageResult(name="x", modality="fundus", eye=eye, quality=quality, **fields)
    disc = Disc(
        vertical_cdr=cdr,
        horizontal_cdr=cdr,
        area_cdr=cdr**2,
        disc_area_px=1000,
        rim_area_px=800,
        rim_widths_dd=dict.fromkeys(("inferior", "superior", "nasal", "temporal"), 0.3),
        follows_isnt=True,
        disc_outline=[],
        cup_outline=[],
    )
    return ImageResult(
        name="x",
        modality="fundus",
        eye=eye,
        quality=Quality(gradable=True, score=0.9, problems=[]),
        findings={"glaucoma": FINDINGS[kind]},
        disc=disc,
        **fields,
    )


def screening(*images, patient=None, **fields):
    context = Context(patient=patient or {"id": "P-1"})
    defaults = {
        "id": "7d5f1c1e-52a4-4b53-9a57-0b6f3c1f6a11",
        "revision": 1,
        "status": "preliminary",
        "created_at": datetime(2027, 1, 2, 10, tzinfo=UTC),
        **dict.fromkeys(("study_uid", "accession_number", "order_number", "captured_at")),
        "not_screened": [],
        "clinical": {},
        "models": {"fundus": "1.0.0+abc"},
    }
    verdict = dict(triage(images, context))
    return Screening(patient=context.patient, images=images, **verdict, **defaults | fields)
