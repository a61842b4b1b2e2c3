"""The OCT quality gate: is there a retina, is it the macula, and is there signal enough?"""

from collections import Counter
from collections.abc import Sequence

from ocuscreen.domain.quality import Problem, Quality
from ocuscreen.inference.oct import OPTIC_DISC, RETINA
from ocuscreen.screening.fundus.quality import refused, score_of
from ocuscreen.screening.oct.reader import FrameReading, ScanReading

MIN_CONTRAST = 25
MIN_CONTRAST_TO_NOISE = 6.0
"""Noise added to validation scans changed few answers at 7, and a fifth of them at 5."""
MIN_COVERAGE = 0.6
MIN_THICKNESS_PX = 12
MIN_WIDTH_PX = 128
DISC_LOGIT = 1.0
DISC_FRAMES = 0.08
"""A 1.5 mm disc crosses a quarter of a 6 mm cube; a third of that is enough to tell."""
MIN_GRADED_FRAMES = 0.75


def grade_frame(frame: FrameReading) -> Quality:
    if frame.logits[RETINA].mean() < 0:
        return refused(Problem.NO_RETINA)
    # Each is 1 at its limit.
    headroom = {
        Problem.LOW_SIGNAL: min(
            frame.contrast / MIN_CONTRAST,
            frame.contrast / (frame.noise + 1e-6) / MIN_CONTRAST_TO_NOISE,
            (frame.coverage / MIN_COVERAGE) ** 2,
        ),
        Problem.TOO_FEW_PIXELS: min(
            frame.thickness_px / MIN_THICKNESS_PX,
            (frame.band.right - frame.band.left) / MIN_WIDTH_PX,
        ),
    }
    problems = [problem for problem, room in headroom.items() if room < 1]
    return Quality(gradable=not problems, score=score_of(min(headroom.values())), problems=problems)


def is_disc_scan(scan: ScanReading, grades: Sequence[Quality]) -> bool:
    """By its tags, or by a disc near the middle. A wide macular scan has it near one side."""
    crossing = sum(
        bool(grade.gradable and frame.logits[OPTIC_DISC].mean() > DISC_LOGIT)
        for frame, grade in zip(scan.frames, grades, strict=True)
    )
    return scan.tagged_as_disc or crossing >= max(min(2, len(grades)), DISC_FRAMES * len(grades))


def grade_scan(grades: Sequence[Quality]) -> Quality:
    """A volume is as good as the worst of its best three quarters: blinks spoil a few frames."""
    ranked = sorted(grades, key=lambda grade: (grade.gradable, grade.score))
    limiting = ranked[int((1 - MIN_GRADED_FRAMES) * len(ranked))]
    if limiting.gradable:
        return limiting
    commonest, _ = Counter(p for grade in grades for p in grade.problems).most_common(1)[0]
    return limiting.model_copy(update={"problems": [commonest]})
