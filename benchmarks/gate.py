"""Does the gate admit only what the networks can read? Tries it on awkward pictures."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import foreign
from benchmarks.degradations import EXPORTS, LADDERS, SIDE, encoded
from ocuscreen.domain.arrays import Pixels
from ocuscreen.domain.context import Context
from ocuscreen.domain.results import Screening
from ocuscreen.evaluation.data.manifest import Row, read_manifest
from ocuscreen.evaluation.scoring import picture_of
from ocuscreen.imaging.file import File
from ocuscreen.imaging.geometry import cut, field_of_view
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener

Screen = Callable[[bytes], Screening]
PHOTOGRAPHS_A_SOURCE, SCANS_A_SOURCE, HEALTHY, DRAWN = 200, 60, 50, 25


def some(rows: Iterable[Row], per_source: int) -> list[Row]:
    """A fixed sample, with at most so many of a source."""
    counts, shuffled = Counter[str](), list(rows)
    np.random.default_rng(0).shuffle(shuffled)
    return [r for r in shuffled if counts.update([r.source]) or counts[r.source] <= per_source]


def share(flags: Iterable[object]) -> str:
    marks = [bool(flag) for flag in flags]
    return f"{sum(marks)}/{len(marks)} ({np.mean(marks):.1%})"


def causes(screenings: Iterable[Screening]) -> str:
    counts = Counter(p for each in screenings for p in each.images[0].quality.problems)
    return ", ".join(f"{problem} {count}" for problem, count in counts.most_common())


def is_refused(screening: Screening) -> bool:
    return not screening.images[0].quality.gradable


def view_of(row: Row) -> Pixels:
    pixels = picture_of(row).pixels
    return cut(pixels, field_of_view(pixels), SIDE)


def photographs(rows: Sequence[Row], screen: Screen) -> None:
    rows = some(
        (r for r in rows if (r.modality, r.view) == ("fundus", "whole")), PHOTOGRAPHS_A_SOURCE
    )
    seen = {row: screen(row.path.read_bytes()) for row in rows}
    good = [r for r in rows if r.gradable or (r.gradable is None and not r.cataract)]
    for name, own in (
        ("Gradable", good),
        ("Of those, diseased", [r for r in good if not r.seems_healthy]),
    ):
        refused = [seen[row] for row in own if is_refused(seen[row])]
        print(f"{name}, turned away: {share(is_refused(seen[r]) for r in own)}: {causes(refused)}")
    print(f"Every cause among the gradable: {causes(seen[row] for row in good)}")
    clouded = [seen[row] for row in rows if row.cataract or row.gradable is False]
    print(f"Cataract or ungradable, and green: {share(each.triage == 'green' for each in clouded)}")
    for source in sorted({row.source for row in rows if row.gradable is False}):
        own = [row for row in rows if row.source == source and row.gradable is not None]
        scores = [seen[row].images[0].quality.score for row in own]
        auc = roc_auc_score([row.gradable for row in own], scores)
        print(
            f"Ungradable AUC, {source}: {auc:.3f}, with {share(not r.gradable for r in own)} poor"
        )
    for source in sorted({row.source for row in good if row.eye}):
        told = [(r.eye, seen[r].images[0].eye) for r in good if r.eye and r.source == source]
        right, wrong = share(a == b for a, b in told), share(b and a != b for a, b in told)
        print(f"Eye told rightly, {source}: {right}; wrongly: {wrong}")
    # Only a picture that was told rightly is known to have been upright.
    upright = some((row for row in good if row.eye and row.eye == seen[row].images[0].eye), 40)
    turned = [screen(encoded(view_of(row)[::-1, ::-1])).images[0].eye for row in upright]
    named = share(eye and eye != row.eye for row, eye in zip(upright, turned, strict=True))
    print(f"Upside down, and named wrongly: {named}")


def spoilt(rows: Sequence[Row], screen: Screen) -> None:
    healthy = some(
        (r for r in rows if r.normal and (r.modality, r.view) == ("fundus", "whole")), HEALTHY
    )
    views, rng = list(map(view_of, healthy[:HEALTHY])), np.random.default_rng(0)
    steps = {f"{name} {s}": change(s) for name, (change, steps) in LADDERS.items() for s in steps}
    print("| Healthy eyes | Referred | Retake | Problems |")
    for name, change in {"clean": lambda view, _: view, **steps}.items():
        after = [screen(encoded(change(view, rng))) for view in views]
        referred, again = (share(s.decision == each for s in after) for each in ("refer", "retake"))
        print(f"| {name} | {referred} | {again} | {causes(after)} |", flush=True)


def foreign_kinds(rows: Sequence[Row], screen: Screen) -> None:
    rng = np.random.default_rng(0)
    views = [view_of(row) for row in some((r for r in rows if r.eye and r.normal), DRAWN)[:DRAWN]]
    kinds = {
        draw.__name__: [encoded(draw(rng)) for _ in range(DRAWN)]
        for draw in (foreign.cornea, foreign.anterior_chamber, foreign.skin_scan)
    }
    for name, by_laser in ("wide field, by laser", True), ("wide field, in colour", False):
        kinds[name] = [encoded(foreign.wide_field(view, rng, by_laser=by_laser)) for view in views]
    kinds["red and blue swapped"] = [encoded(view[..., ::-1]) for view in views]
    kinds["real, not of a retina"] = [r.path.read_bytes() for r in rows if r.modality == "other"]
    print("| Foreign pictures | Given findings | Problems |")
    for name, files in kinds.items():
        after = list(map(screen, files))
        print(f"| {name} | {share(s.images[0].findings for s in after)} | {causes(after)} |")


def scans(rows: Sequence[Row], screen: Screen) -> None:
    rows = some((row for row in rows if row.modality == "oct"), SCANS_A_SOURCE)
    greys = [picture_of(row).pixels[..., 1].copy() for row in rows]
    plain = [screen(encoded(grey)) for grey in greys]
    print(f"Scans turned away: {share(map(is_refused, plain))}: {causes(plain)}")
    print("| Exported scans | With the plain scan's decision and urgency | Problems |")
    for name, export in (EXPORTS | {"upside down": lambda grey: encoded(grey[::-1])}).items():
        after = [screen(export(grey)) for grey in greys[::3]]
        pairs = zip(plain[::3], after, strict=True)
        same = share((a.decision, a.urgency) == (b.decision, b.urgency) for a, b in pairs)
        print(f"| {name} | {same} | {causes(after)} |", flush=True)


PARTS = {part.__name__: part for part in (photographs, spoilt, foreign_kinds, scans)}


def screened(screener: Screener, data: bytes) -> Screening:
    return screener.screen([File.of("picture", data)], Context())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--models", type=Path)
    arguments = parser.parse_args()
    rows = [row for row in read_manifest(arguments.manifest) if row.split == arguments.split]
    with Screener(read_models(arguments.models)) as screener:
        for part in arguments.parts:
            PARTS[part](rows, partial(screened, screener))
            print(flush=True)


if __name__ == "__main__":
    main()
