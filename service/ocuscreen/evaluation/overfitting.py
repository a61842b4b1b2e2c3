"""Signs that a model has learnt its training images rather than the disease."""

from collections.abc import Iterator, Mapping

from ocuscreen.evaluation.figures import Figures
from ocuscreen.inference.bundle import StageRecord

LOSS_RISE = 1.15
AUC_GAP = 0.05


def from_curve(stage: StageRecord) -> Iterator[str]:
    best, last = min(stage.curve, key=lambda point: point.validation_loss), stage.curve[-1]
    if last.validation_loss > LOSS_RISE * best.validation_loss and (
        last.training_loss < best.training_loss
    ):
        yield (
            f"Overfitting in the stage '{stage.name}': after step {best.step} its validation loss "
            f"rose from {best.validation_loss:.3f} to {last.validation_loss:.3f}, while its "
            "training loss fell."
        )


def from_splits(source: str, by_split: Mapping[str, Figures]) -> Iterator[str]:
    """Compared within a source, since sources differ in difficulty. The gap must beat chance."""
    seen = by_split["train"].auc if "train" in by_split else None
    for split, figures in by_split.items():
        unseen = figures.auc
        if seen and unseen and seen.value - unseen.value > AUC_GAP and seen.value > unseen.high:
            yield (
                f"Overfitting on {source}: the AUC is {seen.value:.3f} on train, and "
                f"{unseen.value:.3f} on {split}."
            )
