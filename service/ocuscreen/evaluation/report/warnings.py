"""The validation report's warnings: too little data, too many misses, and overfitting."""

from collections.abc import Iterator, Mapping, Sequence

from ocuscreen.domain.findings import PROGRAMME, Finding, listed
from ocuscreen.evaluation.calibration.bands import GREEN_MISS_RATE, patients_needed
from ocuscreen.evaluation.cases import (
    LabelledResult,
    held_out,
)
from ocuscreen.evaluation.report.figures import (
    Figures,
)
from ocuscreen.evaluation.report.outcomes import (
    Outcomes,
)
from ocuscreen.inference.bundle import StageRecord, Training

LOSS_RISE = 1.15
AUC_GAP = 0.05


def report_warnings(
    training: Sequence[Training],
    cases: Sequence[LabelledResult],
    eyes: Mapping[str, Outcomes],
    by_source_and_split: Mapping[Finding, Mapping[str, Mapping[str, Figures]]],
) -> Iterator[str]:
    if not any(case.row.is_held_out for case in cases):
        yield "Every image is in train or validation, so these figures may be too good."
    if not any(case.row.patient for case in cases):
        yield "There is no 'patient' column, so each image counts as a patient of its own."
    most = max(case.row.stands_for for case in cases)
    if most > 1:
        yield f"Each image is counted as often as it stands for, which is up to {most:.3g} times."
    patients = len({c.row.person for c in held_out(cases) if any(map(c.row.label, PROGRAMME))})
    if patients < (needed := round(most * patients_needed())):
        yield (
            f"Only {patients} patients have {listed(PROGRAMME, 'or')}. It takes "
            f"{needed:,} to show that at most {GREEN_MISS_RATE:.0%} come out green."
        )
    for source, outcomes in eyes.items():
        if (missed := outcomes.diseased_green) and missed.value > GREEN_MISS_RATE:
            yield (
                f"{source}: {missed.count} of {missed.of} diseased eyes came out green, which is "
                f"over {GREEN_MISS_RATE:.0%}. Calibrate to such images before releasing greens."
            )
    for stage in (stage for each in training for stage in each.stages):
        yield from overfitting_from_curve(stage)
    for finding, sources in by_source_and_split.items():
        for source, by_split in sources.items():
            yield from overfitting_from_splits(f"{source}, for {finding.label}", by_split)


def overfitting_from_curve(stage: StageRecord) -> Iterator[str]:
    best, last = min(stage.curve, key=lambda point: point.validation_loss), stage.curve[-1]
    if last.validation_loss > LOSS_RISE * best.validation_loss and (
        last.training_loss < best.training_loss
    ):
        yield (
            f"Overfitting in the stage '{stage.name}': after step {best.step} its validation loss "
            f"rose from {best.validation_loss:.3f} to {last.validation_loss:.3f}, while its "
            "training loss fell."
        )


def overfitting_from_splits(source: str, by_split: Mapping[str, Figures]) -> Iterator[str]:
    """Warns of an AUC that is higher on train beyond chance.

    Splits are compared within a source, since sources differ in difficulty.
    """
    trained = by_split["train"].auc if "train" in by_split else None
    for split, measured in by_split.items():
        held = measured.auc
        if trained and held and trained.value - held.value > AUC_GAP and trained.value > held.high:
            yield (
                f"Overfitting on {source}: the AUC is {trained.value:.3f} on train, and "
                f"{held.value:.3f} on {split}."
            )
