"""One B-scan's or one volume's result, from its reading and a bundle's thresholds and rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ocuscreen.domain.amd import (
    FLUIDS,
    MODEL_LABELLED,
    WET_STAGES,
    Amd,
    Biomarker,
    ScanHeat,
    Stage,
    Staging,
)
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.quality import Problem, Quality, refused
from ocuscreen.domain.results import FindingResult
from ocuscreen.domain.vocabulary import Triage, Urgency
from ocuscreen.inference.bundle import Calibration
from ocuscreen.inference.oct import OctDescription
from ocuscreen.inference.rules import Rules
from ocuscreen.screening.oct.quality import grade_frame, grade_scan, why_not_macula
from ocuscreen.screening.oct.reader import FrameReading, ScanReading
from ocuscreen.screening.oct.staging import stage_amd
from ocuscreen.screening.oct.volume import Joined, join

GRADED_FOR_GREEN = 0.9
"""The share of a volume's frames that must have been read."""


@dataclass(frozen=True)
class Assessment:
    quality: Quality
    findings: dict[Finding, FindingResult] = field(default_factory=dict)
    amd: Amd | None = None


def assess(
    scan: ScanReading, description: OctDescription, rules: Rules, *, grade_all: bool = False
) -> Assessment:
    """Grades a scan and gives its findings.

    A scan that failed the gate has no findings, unless `grade_all` asks for them.
    """
    grades = [grade_frame(frame, description.gate) for frame in scan.frames]
    problem = why_not_macula(scan, grades, description.gate)
    # A site measures a new scanner's findings even while its scans are foreign to the gate.
    if problem and problem != Problem.NOT_MACULA:
        return Assessment(refused(problem))
    quality = refused(problem) if problem else grade_scan(grades, description.gate)
    frames = {n + 1: scan.frames[n] for n, grade in enumerate(grades) if grade.gradable}
    if frames and not problem:
        findings, amd = _read(frames, len(grades), description, rules)
        if quality.gradable:
            return Assessment(quality, findings, amd)
        # Disease in the frames that can be read refers, however many others are spoilt.
        if any(result.positive for result in findings.values()):
            return Assessment(grades[amd.deciding_frames[0] - 1], findings, amd)
    frames = {
        n + 1: scan.frames[n]
        for n, grade in enumerate(grades)
        if grade_all and Problem.NO_RETINA not in grade.problems
    }
    if not frames:
        return Assessment(quality)
    return Assessment(quality, *_read(frames, len(grades), description, rules))


def _read(
    frames: Mapping[int, FrameReading], count: int, description: OctDescription, rules: Rules
) -> tuple[dict[Finding, FindingResult], Amd]:
    calibrations = description.calibrations
    joined = {
        name: join(frames, name, calibration, description.volume_allowances.get(name, 0))
        for name, calibration in calibrations.items()
    }
    markers = {marker: joined[marker].result for marker in description.biomarkers}
    staging = stage_amd({m: r.probability for m, r in markers.items()}, rules, MODEL_LABELLED)
    findings = {
        Finding.AMD: _amd(joined[Finding.AMD].result, staging),
        Finding.MACULAR_OEDEMA: _oedema(joined[Finding.MACULAR_OEDEMA].result, staging),
    }
    if len(frames) < GRADED_FOR_GREEN * count:
        findings = {finding: result.not_green() for finding, result in findings.items()}
    return findings, Amd(
        **dict(staging),
        uncertainties={marker: result.uncertainty for marker, result in markers.items()},
        frames=count,
        frames_graded=len(frames),
        deciding_frames=_deciding(joined),
        heat_maps={
            name: _heat(frames[part.frame], part.frame, name, calibrations[name])
            for name, part in joined.items()
        },
    )


def _amd(overall: FindingResult, staging: Staging) -> FindingResult:
    """Decides AMD.

    The probability is of AMD at any stage, and the stage says whether that refers.
    """
    if staging.stage == Stage.NONE and staging.urgency == Urgency.ROUTINE:
        if overall.positive:  # something like AMD, which no biomarker explains
            return _decided(overall, True, Triage.RED)
        return overall.not_green() if set(staging.seen) - set(FLUIDS) else overall
    may_be_worse = Stage.INTERMEDIATE in staging.stages_not_assessed
    refers = staging.stage.refers or may_be_worse or staging.urgency == Urgency.URGENT
    return _decided(overall, refers, Triage.YELLOW if overall.positive else Triage.RED)


def _oedema(overall: FindingResult, staging: Staging) -> FindingResult:
    """Decides macular oedema.

    Fluid in either place counts, unless neovascular AMD accounts for it.
    """
    if staging.stage in WET_STAGES:
        return overall.model_copy(update={"positive": False, "triage": Triage.YELLOW})
    if set(staging.seen) & set(FLUIDS) and not overall.positive:
        return _decided(overall, True, Triage.RED)
    return overall


def _decided(result: FindingResult, positive: bool, at_least: Triage) -> FindingResult:
    triage = Triage.worst(result.triage, at_least)
    return result.model_copy(update={"positive": positive, "triage": triage})


def _deciding(joined: Mapping[Finding | Biomarker, Joined]) -> list[int]:
    ranked = sorted(joined.values(), key=lambda part: -part.result.probability)
    positive = [part for part in ranked if part.result.positive]
    return list(dict.fromkeys(part.frame for part in positive or ranked[:1]))


def _heat(frame: FrameReading, number: int, name: str, calibration: Calibration) -> ScanHeat:
    """Each cell as the probability that it would give the scan, so a healthy scan stays cold."""
    logits = frame.maps[name] / calibration.temperature + calibration.offset
    return ScanHeat(
        frame=number,
        left=round(frame.band.left, 1),
        right=round(frame.band.right, 1),
        top=frame.band.top_at(logits.shape[1]).round(1).tolist(),
        depth=round(frame.band.depth, 1),
        rows=(50 * (1 + np.tanh(logits / 2))).round().astype(int).tolist(),
    )
