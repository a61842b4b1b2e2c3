"""Replays real photographs as one camera's stream, and counts the camera checks' alerts."""

import argparse
import io
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from ocuscreen.domain.context import Context
from ocuscreen.evaluation.data.manifest import Row, read_manifest
from ocuscreen.imaging.file import File
from ocuscreen.monitoring import drift
from ocuscreen.monitoring.drift import BASELINE_IMAGES, WINDOW_IMAGES, Reference, Sample
from ocuscreen.monitoring.measures import MEASURES, measured
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener

CAMERAS = ("hygd", "idrid", "origa", "papila")
"""Sources with one camera each. No network was trained on the last."""
BLUR = 0.003
"""Sigma, as a share of the picture's height: about a fiftieth of the disc."""
WITHIN_IMAGES, LOOK_EVERY = 200, 10
UNCHANGED_STREAMS, CHANGED_STREAMS = 200, 5
Patient = list[dict[str, float]]
"""The measures of each of their images."""
Stream = list[tuple[int, Mapping[str, float]]]


def two_groups(rows: Sequence[Row]) -> tuple[list[list[Row]], list[list[Row]]]:
    """Splits patients at random into a baseline, and the rest for what comes after it."""
    people = defaultdict(list)
    for row in rows:
        people[row.person].append(row)
    everyone, first, later = list(people.values()), [], []
    for index in np.random.default_rng(0).permutation(len(everyone)):
        for group, images in ((first, BASELINE_IMAGES), (later, WITHIN_IMAGES)):
            if sum(map(len, group)) < images:
                group.append(everyone[index][: drift.IMAGES_PER_SCREENING])
                break
    return first, later


def through_a_lens(row: Row, blur: float) -> File:
    image, saved = Image.open(row.path).convert("RGB"), io.BytesIO()
    image.filter(ImageFilter.GaussianBlur(blur * image.height)).save(saved, "BMP")
    return File.of(row.name, saved.getvalue())


def screened(screener: Screener, patients: Sequence[Sequence[Row]], blur: float) -> list[Patient]:
    def one(rows: Sequence[Row]) -> Patient:
        screening = screener.screen([through_a_lens(row, blur) for row in rows], Context())
        return [measured(image) for image in screening.images]

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(one, patients))


def stream_of(patients: Sequence[Patient], rng: np.random.Generator) -> Stream:
    return [
        (id(patients[n]), image) for n in rng.permutation(len(patients)) for image in patients[n]
    ]


def alerts(stream: Stream, start: int, reference: Reference) -> Iterator[tuple[int, bool, bool]]:
    """Yields at each run from `start` on the images since then, and whether each check alerts."""
    baseline = Sample.of(stream[:BASELINE_IMAGES])
    for end in range(start + LOOK_EVERY, min(len(stream), start + WITHIN_IMAGES) + 1, LOOK_EVERY):
        window = Sample.of(stream[max(BASELINE_IMAGES, end - WINDOW_IMAGES) : end])
        moved = any(s.alerts for s in drift.shifts(baseline, window, list(MEASURES.values())))
        yield end - start, moved, any(p.alerts for p in drift.positions(window, reference))


def images_until_noticed(
    camera: Mapping[str, list[Patient]], changed: list[Patient], rng: np.random.Generator
) -> int | None:
    """Counts the images until an alert, after a change that follows a full, unchanged window."""
    before = stream_of(camera["first"], rng) + stream_of(camera["later"], rng)
    looks = alerts(before + stream_of(changed, rng), len(before), {})
    return next((images for images, moved, _ in looks if moved), None)


def summary(delays: Sequence[int | None]) -> str:
    found = [delay for delay in delays if delay]
    spread = f", after {np.median(found):.0f} images (at most {max(found)})" if found else ""
    return f"{len(found)} of {len(delays)}{spread}"


def report(cameras: Mapping[str, Mapping[str, list[Patient]]], reference: Reference) -> None:
    rng = np.random.default_rng(0)
    print("| Camera | Unchanged: drift | Unchanged: reference | Another camera | Blurred lens |")
    print("| --- | --- | --- | --- | --- |")
    for name, own in cameras.items():
        streams = [stream_of(own["first"] + own["later"], rng) for _ in range(UNCHANGED_STREAMS)]
        looks = [list(alerts(stream, BASELINE_IMAGES, reference)) for stream in streams]
        false = [sum(any(look[check] for look in each) for each in looks) for check in (1, 2)]
        swapped = [
            images_until_noticed(own, cameras[other]["first"], rng)
            for one, other in permutations(cameras, 2)
            for _ in range(CHANGED_STREAMS * (one == name))
        ]
        blurred = [images_until_noticed(own, own["blurred"], rng) for _ in range(CHANGED_STREAMS)]
        cells = [f"{count} of {UNCHANGED_STREAMS}" for count in false]
        print(f"| `{name}` | {' | '.join([*cells, summary(swapped), summary(blurred)])} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the measures, to use them again")
    options = parser.parse_args()
    rows, models, cameras = read_manifest(options.manifest), read_models(options.models), {}
    with Screener(models, "auto") as screener:
        for name in CAMERAS:
            kept = options.keep and options.keep / f"{models.fundus.label}-{name}-{BLUR}.json"
            if kept and kept.exists():
                cameras[name] = json.loads(kept.read_text())
                continue
            first, later = two_groups([row for row in rows if row.source == name])
            parts = {"first": (first, 0), "later": (later, 0), "blurred": (later, BLUR)}
            cameras[name] = {part: screened(screener, *how) for part, how in parts.items()}
            if kept:
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.write_text(json.dumps(cameras[name]))
    print(f"Bundle {models.fundus.label}")
    report(cameras, drift.reference_of(models.fundus.description))


if __name__ == "__main__":
    main()
