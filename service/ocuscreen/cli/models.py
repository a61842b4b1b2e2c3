"""Lists, saves and compares bundles."""

import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ocuscreen.cli.commands import site
from ocuscreen.domain.errors import NotFound
from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import Urgency
from ocuscreen.inference.bundle import (
    Bundle,
    folder_of,
    read_bundle,
    refuse_to_overwrite,
)
from ocuscreen.progress import tracked
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener
from ocuscreen.settings import read_settings
from ocuscreen.visual_field.forecast import ProgressionDescription

SHIPPED = "shipped"


def list_bundles(models_dir: Path | None) -> None:
    models_dir = read_settings(models_dir).models_dir
    rows = []
    for kind, bundle in _installed(models_dir).items():
        fitting, folder = bundle.description.fitting, folder_of(kind, models_dir)
        owner = SHIPPED if folder == folder_of(kind, None) else "site"
        fitted = fitting and f"{fitting.images} {'site' if fitting.at_site else 'public'} images"
        rows.append((kind, bundle.label, owner, bundle.description.training.recipe, fitted, folder))
    site.print_table("kind bundle whose recipe fitted_on folder", rows)


def save_bundles(folder: Path) -> None:
    models_dir = read_settings().models_dir
    kinds = _installed(models_dir)
    for kind in kinds:
        refuse_to_overwrite(folder, kind, "choose a new folder")
    for kind in kinds:
        shutil.copytree(folder_of(kind, models_dir), folder / kind)
    print(f"Saved. To use them, set OCUSCREEN_MODELS_DIR={folder.resolve()}")


def compare_bundles(old: str | None, new: str, last: int) -> None:
    from ocuscreen.workflows.rescreening import rescreen

    settings, archive = read_settings(), site.archive()
    folders = _folder(old) if old else settings.models_dir, _folder(new)
    _print_bundles(*folders)
    rows, changes, count = [], Counter[tuple[str, str]](), 0
    with (
        Screener(read_models(folders[0]), settings.device, programme=settings.programme) as before,
        Screener(read_models(folders[1]), settings.device, programme=settings.programme) as after,
    ):
        for each in tracked(rescreen(archive, before, after, last, site.actor()), "Screening"):
            count += 1
            change, review = (_outcome(each.old), _outcome(each.new)), each.stored.review
            if change[0] != change[1]:
                changes[change] += 1
                findings = "; ".join(_turned(each.old, each.new)) or None
                rows.append((each.stored.id, *change, review and review.decision, findings))
    if not count:
        raise NotFound("no stored screening has its images, so there is nothing to compare on")
    if rows:
        site.print_table("screening old new clinician findings", rows)
        print()
        site.print_table("old new screenings", [(*c, n) for c, n in changes.most_common()])
        print()
    print(f"{len(rows)} of {count} screenings would change. No stored result was changed.")


def _installed(models_dir: Path | None) -> dict[str, Bundle[Any]]:
    bundles = (
        *vars(read_models(models_dir)).values(),
        read_bundle(ProgressionDescription, models_dir),
    )
    return {bundle.description.kind: bundle for bundle in bundles}


def _folder(named: str) -> Path | None:
    return None if named == SHIPPED else Path(named)


def _print_bundles(old_dir: Path | None, new_dir: Path | None) -> None:
    old, new = _installed(old_dir), _installed(new_dir)
    labels = [(kind, old[kind].label, new[kind].label) for kind in old]
    site.print_table("kind old new", [(k, a, "the same" if a == b else b) for k, a, b in labels])
    print(flush=True)


def _outcome(screening: Screening) -> str:
    urgently = " urgently" * (screening.urgency == Urgency.URGENT)
    return f"{screening.decision}{urgently}, {screening.triage}"


def _turned(old: Screening, new: Screening) -> Iterator[str]:
    """What the two make differently of each image."""
    for position, (before, after) in enumerate(zip(old.images, new.images, strict=True)):
        place = after.eye or f"image {position}"
        if before.quality.gradable != after.quality.gradable:
            yield f"{place}: now {'gradable' if after.quality.gradable else 'ungradable'}"
        for finding, now in after.findings.items():
            was = before.findings.get(finding)
            if was and (was.positive, was.triage) != (now.positive, now.triage):
                state = "positive" if now.positive else "negative" if was.positive else now.triage
                chances = f"{was.probability:.2f} to {now.probability:.2f}"
                yield f"{place} {finding}: now {state} ({chances})"
