"""The OCT quality gate: is there a retina, is it the macula, and is there signal enough?"""

from collections import Counter
from collections.abc import Sequence

from ocuscreen.domain.quality import Problem, Quality, refused, score_of
from ocuscreen.inference.gate import Sign
from ocuscreen.inference.oct import OPTIC_DISC, OctGate
from ocuscreen.screening.oct.reader import FrameReading, ScanReading

CALLED_DISC_LOGITS = 2
"""What a protocol's name is worth as evidence: odds of about 7 to 1."""


def grade_frame(frame: FrameReading, gate: OctGate) -> Quality:
    if not frame.shows_retina:
        return refused(Problem.NO_RETINA)
    # Each is 1 at its limit.
    headroom = {
        Problem.LOW_SIGNAL: min(
            frame.contrast / gate.min_contrast,
            frame.contrast / (frame.noise + 1e-6) / gate.min_contrast_to_noise,
            (frame.coverage / gate.min_coverage) ** 2,
        ),
        Problem.TOO_FEW_PIXELS: min(
            frame.thickness_px / gate.min_thickness_px,
            (frame.band.right - frame.band.left) / gate.min_width_px,
        ),
    }
    problems = [problem for problem, room in headroom.items() if room < 1]
    return Quality(gradable=not problems, score=score_of(min(headroom.values())), problems=problems)


def why_not_macula(scan: ScanReading, grades: Sequence[Quality], gate: OctGate) -> Problem | None:
    """What rules a scan out whole, if anything does. A want of signal is named before the rest."""
    if _is_disc_scan(scan, grades, gate):
        return Problem.DISC_SCAN
    if scan.is_upside_down:
        return Problem.UPSIDE_DOWN
    is_readable = any(grade.gradable for grade in grades)
    return Problem.NOT_MACULA if is_readable and Sign.FOREIGN in scan.signs else None


def _is_disc_scan(scan: ScanReading, grades: Sequence[Quality], gate: OctGate) -> bool:
    """Whether the codes say so, or a disc lies near the middle and not to one side.

    Free text only lowers the evidence that is asked of the pixels.
    """
    allowance = CALLED_DISC_LOGITS * scan.called_disc
    if scan.signs.shows(Sign.CIRCLE, allowance) and any(grade.gradable for grade in grades):
        return True
    least_logit = gate.disc_logit - allowance
    crossing = sum(
        bool(grade.gradable and frame.logits[OPTIC_DISC].mean() > least_logit)
        for frame, grade in zip(scan.frames, grades, strict=True)
    )
    return scan.tagged_as_disc or crossing >= max(
        min(2, len(grades)), gate.disc_frames * len(grades)
    )


def grade_scan(grades: Sequence[Quality], gate: OctGate) -> Quality:
    """Grades a volume by the worst of the frames that must be gradable: blinks spoil a few."""
    ranked = sorted(grades, key=lambda grade: (grade.gradable, grade.score))
    limiting = ranked[int((1 - gate.min_graded_frames) * len(ranked))]
    if limiting.gradable:
        return limiting
    commonest, _ = Counter(p for grade in grades for p in grade.problems).most_common(1)[0]
    return limiting.model_copy(update={"problems": [commonest]})
