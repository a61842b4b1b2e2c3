"""However a photograph is saved, framed or sized, do its findings stay near the clean copy's?"""

import argparse
import random
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.variants import FRAMINGS, SAVINGS
from ocuscreen.domain.context import Context
from ocuscreen.domain.results import ImageResult
from ocuscreen.evaluation.data.manifest import read_manifest
from ocuscreen.imaging.file import File
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener

TOLERANCE = 0.05
CLEAN = "as it is", "BMP"
COPIES = [
    *((framing, CLEAN[1]) for framing in FRAMINGS if framing != CLEAN[0]),
    *((CLEAN[0], saving) for saving in SAVINGS if saving != CLEAN[1]),
]


def shifts(clean: ImageResult, copy: ImageResult) -> dict[str, float]:
    """Measures how far each probability moved. One that only one result has moved all the way."""
    return {
        finding: abs(clean.findings[finding].probability - copy.findings[finding].probability)
        if finding in clean.findings and finding in copy.findings
        else 1.0
        for finding in clean.findings.keys() | copy.findings.keys()
    }


def _compare(screener: Screener, path: Path) -> list[dict[str, float]]:
    """Returns each copy's shifts; none, if the photograph itself is not graded."""
    image = Image.open(path).convert("RGB")

    def look(framing: str, saving: str) -> ImageResult:
        data = SAVINGS[saving](FRAMINGS[framing](image))
        return screener.screen([File.of("copy", data)], Context()).images[0]

    clean = look(*CLEAN)
    return [shifts(clean, look(*copy)) for copy in COPIES] if clean.findings else []


def _sample(manifest: Path, split: str, per_source: int) -> list[Path]:
    sources = defaultdict(list)
    for row in read_manifest(manifest):
        if (row.split, row.modality, row.view) == (split, "fundus", "whole"):
            sources[row.source].append(row.path)
    choose = random.Random(0).sample
    return [path for own in sources.values() for path in choose(own, min(per_source, len(own)))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--per-source", type=int, default=8)
    arguments = parser.parse_args()
    paths = _sample(arguments.manifest, arguments.split, arguments.per_source)
    with (
        Screener(read_models(arguments.models)) as screener,
        ThreadPoolExecutor(screener.capacity) as pool,
    ):
        graded = [copies for copies in pool.map(partial(_compare, screener), paths) if copies]
    if not graded:
        sys.exit(f"none of {len(paths)} photographs was graded")
    print(f"{len(graded)} of {len(paths)} photographs were graded.\n")
    print(f"| Copy | Within {TOLERANCE} | Lost or gained a finding | Median | Largest | In |")
    print("| --- " * 6 + "|")
    within = 0
    for copy, moved in zip(COPIES, zip(*graded, strict=True), strict=True):
        worst = [max((shift, finding) for finding, shift in each.items()) for each in moved]
        kept = [each for each in worst if each[0] < 1] or [(np.nan, "")]
        near = sum(shift <= TOLERANCE for shift, _ in worst)
        within += near
        print(
            f"| {copy[copy[0] == CLEAN[0]]} | {near} | {sum(shift == 1 for shift, _ in worst)} "
            f"| {np.median([shift for shift, _ in kept]):.3f} "
            f"| {max(kept)[0]:.3f} | {max(kept)[1]} |"
        )
    print(
        f"\n{within} of {len(graded) * len(COPIES)} copies kept every finding within {TOLERANCE}."
    )


if __name__ == "__main__":
    main()
