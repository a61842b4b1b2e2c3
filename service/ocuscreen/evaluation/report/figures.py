"""The figures for one group of cases: a source, a split, a subgroup, or all of them."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from ocuscreen import statistics
from ocuscreen.domain.arrays import Flags
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.glaucoma import Outline
from ocuscreen.domain.vocabulary import Triage
from ocuscreen.evaluation.cases import FindingArrays, LabelledResult, patients_of
from ocuscreen.evaluation.data.manifest import read_mask
from ocuscreen.imaging.geometry import fill
from ocuscreen.statistics import Estimate, Rate


class Confusion(BaseModel):
    true_positive: int
    false_negative: int
    false_positive: int
    true_negative: int


class Figures(BaseModel):
    images: int
    patients: int
    gate_refused: int
    """Images for which the service would not give this finding."""
    no_finding: int
    """Those of them that cannot be scored at all. They are in no figure below; the others are."""
    auc: Estimate | None
    sensitivity: Rate | None
    specificity: Rate | None
    calibration_error: float | None
    confusion: Confusion
    diseased_triage: dict[Triage, int]
    healthy_triage: dict[Triage, int]
    diseased_green: Rate | None
    healthy_green: Rate | None
    mean_uncertainty: float | None


class Measured(Estimate):
    images: int


class DiscFigures(BaseModel):
    vertical_cdr_error: Measured | None
    disc_dice: Measured | None
    cup_dice: Measured | None


def figures(cases: Sequence[LabelledResult], finding: Finding) -> Figures:
    labelled = [case for case in cases if case.row.label(finding) is not None]
    columns = FindingArrays(labelled, finding)
    diseased, positive, green = columns.diseased, columns.positive, columns.triage == Triage.GREEN

    def rate(flags: Flags, among: Flags) -> Rate | None:
        return statistics.rate(flags[among], columns.patients[among].tolist())

    def colours(among: Flags) -> dict[Triage, int]:
        return {colour: int((columns.triage[among] == colour).sum()) for colour in Triage}

    return Figures(
        images=len(labelled),
        patients=len(set(patients_of(labelled))),
        gate_refused=sum(finding not in case.served.findings for case in labelled),
        no_finding=len(labelled) - len(columns.cases),
        auc=statistics.auc(diseased, columns.probability, columns.patients.tolist()),
        sensitivity=rate(positive, diseased),
        specificity=rate(~positive, ~diseased),
        calibration_error=(
            statistics.calibration_error(diseased, columns.probability) if columns.cases else None
        ),
        confusion=Confusion(
            true_positive=int((diseased & positive).sum()),
            false_negative=int((diseased & ~positive).sum()),
            false_positive=int((~diseased & positive).sum()),
            true_negative=int((~diseased & ~positive).sum()),
        ),
        diseased_triage=colours(diseased),
        healthy_triage=colours(~diseased),
        diseased_green=rate(green, diseased),
        healthy_green=rate(green, ~diseased),
        mean_uncertainty=float(columns.uncertainty.mean()) if columns.cases else None,
    )


def disc_errors(case: LabelledResult) -> dict[str, float]:
    """Compares the outlines with whatever reference the row has. A missed disc scores 0."""
    row, disc, errors = case.row, case.image.disc, {}
    if row.vertical_cdr is not None and disc:
        errors["vertical_cdr_error"] = abs(disc.vertical_cdr - row.vertical_cdr)
    if row.mask and case.image.width and case.image.height:
        drawn = read_mask(row.mask, case.image.width, case.image.height) > 0
        outlines = (disc.disc_outline, disc.cup_outline) if disc else ([], [])
        for channel, name in enumerate(("disc_dice", "cup_dice")):
            if drawn[..., channel].any():
                errors[name] = _dice(outlines[channel], drawn[..., channel])
    return errors


def _dice(outline: Outline, drawn: Flags) -> float:
    if not outline:
        return 0.0
    predicted = fill(np.array(outline), *drawn.shape[::-1])
    return float(2 * (predicted & drawn).sum() / (predicted.sum() + drawn.sum()))


def disc_figures(measured: Sequence[tuple[LabelledResult, dict[str, float]]]) -> DiscFigures:
    def mean(name: str) -> Measured | None:
        known = [(case.row.person, errors[name]) for case, errors in measured if name in errors]
        estimate = statistics.mean(np.array([v for _, v in known]), [person for person, _ in known])
        return Measured(**dict(estimate), images=len(known)) if estimate else None

    return DiscFigures(**{name: mean(name) for name in DiscFigures.model_fields})
