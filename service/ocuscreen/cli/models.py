"""`ocuscreen models`."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ocuscreen.cli import shared
from ocuscreen.cli.shared import Models, examples
from ocuscreen.domain.errors import NotFound
from ocuscreen.domain.vocabulary import Urgency

if TYPE_CHECKING:
    from ocuscreen.domain.results import Screening
    from ocuscreen.inference.bundle import Bundle

SHIPPED = "shipped"
app = typer.Typer(
    name="models",
    epilog=examples(
        "ocuscreen models",
        "ocuscreen models save site-models/",
        "ocuscreen models compare calibrated/ --last 200",
    ),
)


@app.callback(invoke_without_command=True)
def list_models(context: typer.Context, models: Models = None) -> None:
    """List the installed bundles, keep them, or compare them with others on stored studies."""
    if not context.invoked_subcommand:
        _list_bundles(models)
    elif models:
        raise typer.BadParameter(
            "it is for the list; set OCUSCREEN_MODELS_DIR", param_hint="--models"
        )


@app.command()
def save(folder: Annotated[Path, typer.Argument(help="A folder that holds no bundle.")]) -> None:
    """Copy the bundles in use to a folder of the site's own, which no upgrade changes."""
    from ocuscreen.inference.bundle import folder_of, refuse_to_overwrite
    from ocuscreen.settings import read_settings

    models_dir = read_settings().models_dir
    kinds = _installed(models_dir)
    for kind in kinds:
        refuse_to_overwrite(folder, kind, "choose a new folder")
    for kind in kinds:
        shutil.copytree(folder_of(kind, models_dir), folder / kind)
    print(f"Saved. To use them, set OCUSCREEN_MODELS_DIR={folder.resolve()}")


@app.command()
def compare(
    new: Annotated[str, typer.Argument(help="A folder of bundles, or 'shipped'.")],
    old: Annotated[
        str | None, typer.Option(metavar="DIR", help="In place of those in use.")
    ] = None,
    last: Annotated[int, typer.Option(min=1, help="How many of the newest screenings.")] = 500,
) -> None:
    """Screen stored studies with both, and list each outcome that would change. Stores nothing."""
    from ocuscreen.progress import tracked
    from ocuscreen.screening.models import read_models
    from ocuscreen.screening.screener import Screener
    from ocuscreen.settings import read_settings
    from ocuscreen.workflows.rescreening import rescreen

    settings, archive = read_settings(), shared.archive()
    folders = _folder(old) if old else settings.models_dir, _folder(new)
    _print_bundles(*folders)
    rows, changes, count = [], Counter[tuple[str, str]](), 0
    with (
        Screener(read_models(folders[0]), settings.device, programme=settings.programme) as before,
        Screener(read_models(folders[1]), settings.device, programme=settings.programme) as after,
    ):
        for each in tracked(rescreen(archive, before, after, last, shared.actor()), "Screening"):
            count += 1
            change, review = (_outcome(each.old), _outcome(each.new)), each.stored.review
            if change[0] != change[1]:
                changes[change] += 1
                findings = "; ".join(_differences(each.old, each.new)) or None
                rows.append((each.stored.id, *change, review and review.decision, findings))
    if not count:
        raise NotFound("no stored screening has its images, so there is nothing to compare on")
    if rows:
        shared.print_table("screening old new clinician findings", rows)
        print()
        shared.print_table("old new screenings", [(*c, n) for c, n in changes.most_common()])
        print()
    print(f"{len(rows)} of {count} screenings would change. No stored result was changed.")


def _list_bundles(models_dir: Path | None) -> None:
    from ocuscreen.inference.bundle import folder_of
    from ocuscreen.settings import read_settings

    models_dir = read_settings(models_dir).models_dir
    rows = []
    for kind, bundle in _installed(models_dir).items():
        fitting, folder = bundle.description.fitting, folder_of(kind, models_dir)
        origin = SHIPPED if folder == folder_of(kind, None) else "site"
        fitted = fitting and f"{fitting.images} {'site' if fitting.at_site else 'public'} images"
        rows.append(
            (kind, bundle.label, origin, bundle.description.training.recipe, fitted, folder)
        )
    shared.print_table("kind bundle whose recipe fitted_on folder", rows)


def _installed(models_dir: Path | None) -> dict[str, Bundle[Any]]:
    from ocuscreen.inference.bundle import read_bundle
    from ocuscreen.screening.models import read_models
    from ocuscreen.visual_field.forecast import ProgressionDescription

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
    shared.print_table("kind old new", [(k, a, "the same" if a == b else b) for k, a, b in labels])
    print(flush=True)


def _outcome(screening: Screening) -> str:
    urgently = " urgently" * (screening.urgency == Urgency.URGENT)
    return f"{screening.decision}{urgently}, {screening.triage}"


def _differences(old: Screening, new: Screening) -> Iterator[str]:
    """Describes what the two bundles make differently of each image."""
    for position, (before, after) in enumerate(zip(old.images, new.images, strict=True)):
        place = after.eye or f"image {position}"
        if before.quality.gradable != after.quality.gradable:
            yield f"{place}: now {'gradable' if after.quality.gradable else 'ungradable'}"
        for finding, now in after.findings.items():
            was = before.findings.get(finding)
            if was and (was.positive, was.triage) != (now.positive, now.triage):
                state = "positive" if now.positive else "negative" if was.positive else now.triage
                probabilities = f"{was.probability:.2f} to {now.probability:.2f}"
                yield f"{place} {finding}: now {state} ({probabilities})"
