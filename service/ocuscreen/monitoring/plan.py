"""The monitoring plan in words, from the numbers that the checks use."""

from dataclasses import dataclass

from ocuscreen.domain.review import RETAKE_DUE, Rank
from ocuscreen.monitoring import accuracy, bias, drift, monitor
from ocuscreen.monitoring.checks import CheckKind
from ocuscreen.monitoring.status import REMINDER_MONTHS
from ocuscreen.reports.wording import duration
from ocuscreen.store.tables import GROUP_COLUMNS


@dataclass(frozen=True)
class Step:
    kind: CheckKind
    when: str
    alerts_if: str


def plan() -> list[Step]:
    often = f"Every {monitor.EVERY_MINUTES} minutes"
    by_camera = f"{often}, on the latest {drift.WINDOW_IMAGES} images; and monthly"
    by_verdict = f"Hourly, on the last {duration(monitor.ROLLING_VERDICTS)}; and monthly"
    limits = ", ".join(f"{rank.label.lower()} {duration(rank.due)}" for rank in Rank)
    return [
        Step(
            CheckKind.OVERDUE,
            "Live",
            f"A case waits past its limit: {limits}, retake {duration(RETAKE_DUE)}.",
        ),
        Step(
            CheckKind.OVERTURNED_GREEN, "Live", "A clinician refers a green, or asks for a retake."
        ),
        Step(
            CheckKind.DRIFT,
            by_camera,
            "Image features, quality, uncertainty or prevalence differ from the camera's first "
            f"{drift.BASELINE_IMAGES} images, at the {drift.FALSE_ALERT_CHANCE:.0%} level over all "
            "measures, and by enough to matter.",
        ),
        Step(
            CheckKind.REFERENCE,
            by_camera,
            f"Over {drift.MOST_OUTSIDE:.0%} of a camera's patients are past the worst tenth of the "
            f"bundle's reference in sharpness or novelty, or over {drift.MOST_UNGRADABLE:.0%} "
            "are ungradable.",
        ),
        Step(
            CheckKind.NEW_CAMERA,
            often,
            f"A camera that came after the others has seen {drift.LEAST_PATIENTS} patients.",
        ),
        Step(
            CheckKind.AUC,
            by_verdict,
            f"Its whole interval is over {accuracy.AUC_MARGIN} below the bundle's AUC, or below "
            f"{accuracy.LEAST_AUC:.2f} where the bundle records none.",
        ),
        Step(
            CheckKind.CALIBRATION,
            by_verdict,
            f"The error is over {accuracy.MOST_CALIBRATION_ERROR:.2f}, and more than chance gives.",
        ),
        Step(
            CheckKind.BIAS,
            f"Quarterly, by {', '.join(GROUP_COLUMNS)}",
            f"Two groups' miss or false alarm rates are {100 * bias.LEAST_GAP:.0f} points apart, "
            "and their intervals do not meet.",
        ),
        *(Step(k, f"Every {n} months", "It is due.") for k, n in REMINDER_MONTHS.items()),
    ]
