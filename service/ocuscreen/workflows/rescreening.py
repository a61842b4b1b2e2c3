"""Screens stored images with two sets of bundles, to show what a change would do."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import Status
from ocuscreen.screening.screener import Screener
from ocuscreen.store import results, visits
from ocuscreen.store.audit import Action
from ocuscreen.workflows.archive import Archive

PAGE = 100


@dataclass(frozen=True)
class Rescreened:
    stored: Screening
    old: Screening
    new: Screening


def rescreen(
    archive: Archive, old: Screener, new: Screener, most: int, actor: str
) -> Iterator[Rescreened]:
    """Screens again, with both, the newest screenings that stand and still have their images."""
    after = None
    with ThreadPoolExecutor(old.capacity) as pool:
        while most and (page := archive.newest(results.Search(), after, min(most, PAGE))):
            after = results.cursor_of(page[-1])
            done = [each for each in pool.map(partial(_both, archive, old, new), page) if each]
            archive.record(actor, Action.READ, [each.stored for each in done], "models compare")
            most -= len(done)
            yield from done


def _both(archive: Archive, old: Screener, new: Screener, stored: Screening) -> Rescreened | None:
    with archive.engine.connect() as connection:
        visit = visits.find(connection, stored.id)
        kept = visits.files_of(connection, stored.id)
    if stored.status == Status.WITHDRAWN or not (visit and visit.has_images):
        return None
    with archive.visit_files(visit, kept) as files:
        return Rescreened(
            stored, *(each.screen_visit(files, visit.told, {}, visit.id) for each in (old, new))
        )
