"""The rows of a manifest that a recipe may learn from."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.evaluation.groups import weighted
from ocuscreen.evaluation.manifest import Row, read_manifest
from ocuscreen.inference.bundle import StageRecord, Training
from ocuscreen.training.recipe import Order, Recipe

VALIDATION_SHARE = 0.2


def learnable(order: Order) -> list[Row]:
    """The train and validation rows. Those with no split are given one, by patient."""
    manifest, leave_out = read_manifest(order.data), order.leave_out
    if unknown := set(leave_out) - {row.source for row in manifest}:
        raise InvalidManifest(f"the manifest has no source named '{min(unknown)}'")
    rows = [
        row
        if row.split
        else row.model_copy(
            update={"split": "validation" if row.falls_in(VALIDATION_SHARE) else "train"}
        )
        for row in manifest
        if row.source not in leave_out and row.split not in ("test", "external")
    ]
    return weighted(rows, order.weight_by) if order.weight_by else rows


def record_of(
    recipe: Recipe, order: Order, used: Iterable[Row], stages: Sequence[StageRecord]
) -> Training:
    sources = Counter(row.source for row in used if row.split == "train")
    return Training(
        recipe=order.name,
        summary=recipe.summary,
        seed=order.workspace.seed,
        images_by_source=dict(sorted(sources.items())),
        left_out=list(order.leave_out),
        weighted_by=order.weight_by,
        stages=list(stages),
    )
