"""Results written out by hand, for the logic that comes after the networks."""

from datetime import UTC, datetime

from ocuscreen.domain.context import Context
from ocuscreen.domain.findings import PROGRAMME
from ocuscreen.domain.glaucoma import Disc
from ocuscreen.domain.quality import Quality
from ocuscreen.domain.results import FindingResult, ImageResult, Screening
from ocuscreen.inference.bundle import read_bundle
from ocuscreen.inference.fundus import FundusDescription
from ocuscreen.screening.triage import triage

RETINA_FINDINGS = read_bundle(FundusDescription).description.outputs.retina_findings
FINDINGS = {
    "green": FindingResult(probability=0.01, uncertainty=0.05, positive=False, triage="green"),
    "yellow": FindingResult(probability=0.2, uncertainty=0.3, positive=False, triage="yellow"),
    "red": FindingResult(probability=0.4, uncertainty=0.9, positive=False, triage="red"),
    "positive": FindingResult(probability=0.94, uncertainty=0.08, positive=True, triage="yellow"),
}
UNGRADABLE = ("blur", "unreadable")


def image(eye, kind="green", cdr=0.4, **fields):
    """`kind` is its glaucoma result or its fault. Any other finding is green unless it is named."""
    others = {f: FINDINGS[fields.pop(f, "green")] for f in RETINA_FINDINGS}
    if kind in (*UNGRADABLE, "wide_field"):
        quality = Quality(gradable=False, score=0.1, problems=[kind])
        seen = {finding: result for finding, result in others.items() if result.positive}
        return ImageResult(
            name="x", modality="fundus", eye=eye, quality=quality, findings=seen, **fields
        )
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
        quality=Quality(gradable=True, score=0.9, problems=[], gradable_for=["glaucoma", *others]),
        findings={"glaucoma": FINDINGS[kind], **others},
        disc=disc,
        **fields,
    )


def disc_centred(eye):
    whole = image(eye)
    return _part(whole, "macula_out_of_frame", {"glaucoma": whole.findings["glaucoma"]}, whole.disc)


def macula_centred(eye):
    whole = image(eye)
    return _part(whole, "disc_out_of_frame", {f: whole.findings[f] for f in RETINA_FINDINGS}, None)


def _part(whole, problem, findings, disc):
    quality = Quality(gradable=True, score=0.9, problems=[problem], gradable_for=list(findings))
    return ImageResult(**dict(whole) | {"quality": quality, "findings": findings, "disc": disc})


def with_grade(photograph, grade):
    kind = "positive" if grade >= 2 else "green"
    result = FINDINGS[kind].model_copy(update={"grade": grade, "urgent": grade == 4})
    findings = {**photograph.findings, "diabetic_retinopathy": result}
    return ImageResult(**dict(photograph) | {"findings": findings})


def screening(*images, patient=None, others=(), age_years=None, **fields):
    context = Context(patient=patient or {"id": "P-1"})
    defaults = {
        "id": "7d5f1c1e-52a4-4b53-9a57-0b6f3c1f6a11",
        "revision": 1,
        "status": "preliminary",
        "created_at": datetime(2027, 1, 2, 10, tzinfo=UTC),
        **dict.fromkeys(("study_uid", "accession_number", "order_number", "captured_at")),
        "not_screened": [],
        "clinical": {},
        "programme": PROGRAMME,
        "models": {"fundus": "1.0.0+abc"},
    }
    verdict = dict(triage(images, context, others, age_years=age_years))
    return Screening(patient=context.patient, images=images, **verdict, **defaults | fields)
