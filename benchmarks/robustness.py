"""Does the score come from the disc? Changes held-out photographs and watches the result."""

import argparse
import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter
from scipy.special import logit
from scipy.stats import spearmanr

from ocuscreen.domain.context import Context
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import FindingResult, ImageResult
from ocuscreen.evaluation.cases import LabelledResult, cases_of, grouped
from ocuscreen.evaluation.data.manifest import Row, read_manifest
from ocuscreen.evaluation.scoring import score
from ocuscreen.imaging.file import File
from ocuscreen.imaging.geometry import Square, aperture, fill, resize
from ocuscreen.screening.fundus.disc import LARGE_CDR
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener

Change = Callable[[Image.Image, Square], bytes]
PER_SOURCE_AND_CLASS = 20


def saved(image: Image.Image, kind: str = "BMP", **options: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def blurred(diameters: float) -> Change:
    return lambda image, disc: saved(image.filter(ImageFilter.GaussianBlur(diameters * disc.side)))


def framed(place: float) -> Change:
    """Crops a narrower picture, with the disc that far across it."""

    def change(image: Image.Image, disc: Square) -> bytes:
        side = 5 * disc.side
        left, top = disc.x - place * side, disc.y - side / 2
        return saved(image.crop((left, top, left + side, top + side)))

    return change


def as_a_camera_saves_it(image: Image.Image, _disc: Square) -> bytes:
    large = np.asarray(image.resize((2 * image.width, 2 * image.height)))
    noise = np.random.default_rng(0).standard_normal(large.shape, np.float32) * 3
    noisy = Image.fromarray((large + noise).clip(0, 255).astype(np.uint8))
    return saved(noisy.filter(ImageFilter.UnsharpMask(2, 80, 0)), "JPEG", quality=92)


CHANGES: dict[str, Change] = {
    "none": lambda image, _: saved(image),
    "blur of 2% of the disc": blurred(0.02),
    "blur of 4% of the disc": blurred(0.04),
    "disc a quarter across": framed(0.25),
    "disc three quarters across": framed(0.75),
    "JPEG at quality 60": lambda image, _: saved(image, "JPEG", quality=60),
    "AVIF at quality 55": lambda image, _: saved(image, "AVIF", quality=55, speed=9),
    "doubled, noisy, sharpened": as_a_camera_saves_it,
}


def glaucoma(case: LabelledResult) -> FindingResult:
    return case.image.findings[Finding.GLAUCOMA]


def is_gradable(case: LabelledResult) -> bool:
    return Finding.GLAUCOMA in case.image.quality.gradable_for


def disc_of(image: ImageResult) -> Square:
    heat = image.heat_maps[Finding.GLAUCOMA]
    return Square(heat.x, heat.y, heat.side / 2)


def under_changes(cases: list[LabelledResult], screener: Screener) -> None:
    def changed(case: LabelledResult, change: Change) -> LabelledResult:
        data = change(Image.open(case.row.path).convert("RGB"), disc_of(case.image))
        screening = screener.screen([File.of("x", data)], Context(), grade_all=True)
        return LabelledResult(case.row, screening.images[0], screening.images[0])

    print(f"\n{len(cases)} photographs")
    print("| Change | Refused | Mean U | Green | Shift of the logit | Change of probability |")
    for name, change in CHANGES.items():
        with ThreadPoolExecutor(screener.capacity) as pool:
            after = list(pool.map(changed, cases, [change] * len(cases)))
        pairs = [
            (glaucoma(a), glaucoma(b)) for a, b in zip(cases, after, strict=True) if b.image.disc
        ]
        was, now = np.array([(a.probability, b.probability) for a, b in pairs]).clip(1e-4, 0.9999).T
        print(
            f"| {name} | {sum(not is_gradable(case) for case in after)} "
            f"| {np.mean([b.uncertainty for _, b in pairs]):.2f} "
            f"| {sum(b.triage == 'green' for _, b in pairs)} "
            f"| {np.mean(logit(now) - logit(was)):+.2f} | {np.abs(now - was).mean():.3f} |"
        )


def heat_on_disc(cases: list[LabelledResult], size: int = 96) -> None:
    shares = []
    for case in (case for case in cases if glaucoma(case).positive):
        heat = np.array(case.image.heat_maps[Finding.GLAUCOMA].rows, np.float32)
        heat = resize(heat, size, size).clip(0)
        outline = disc_of(case.image).grown(2).locate(np.array(case.image.disc.disc_outline))
        disc = fill(outline * size, size, size)
        peak = disc.flat[heat.argmax()]
        shares.append((disc.sum() / aperture(size).sum(), heat[disc].sum() / heat.sum(), peak))
    area, heat, peak = np.nanmean(shares, axis=0)
    print(
        f"\nIn {len(shares)} positive eyes the disc is {area:.0%} of the crop, holds {heat:.0%} "
        f"of the heat, and holds the hottest point in {peak:.0%}."
    )


def position_and_score(cases: list[LabelledResult]) -> None:
    for diseased in (True, False):
        own = [c for c in cases if (c.row.source, c.row.glaucoma) == ("hygd", diseased)]
        off_centre = [abs(disc_of(c.image).x / c.image.width - 0.5) for c in own]
        rho, p = spearmanr(off_centre, [glaucoma(case).probability for case in own])
        print(f"hygd, glaucoma {diseased:d}: score against position, rho {rho:+.2f}, p {p:.2f}")


def large_cups(cases: list[LabelledResult]) -> None:
    added = [
        case.row.glaucoma
        for case in cases
        if case.image.disc.vertical_cdr >= LARGE_CDR and not glaucoma(case).positive
    ]
    healthy = sum(not case.row.glaucoma for case in cases)
    print(
        f"Referring on a ratio of {LARGE_CDR} alone would add {sum(added)} glaucomatous eyes and "
        f"{len(added) - sum(added)} of {healthy} healthy ones."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--models", type=Path)
    arguments = parser.parse_args()
    models = read_models(arguments.models)
    bundle = models.fundus
    rows = [row for row in read_manifest(arguments.manifest) if row.glaucoma is not None]

    def gradable(rows: list[Row]) -> list[LabelledResult]:
        return [case for case in cases_of(score(rows, bundle), bundle) if is_gradable(case)]

    print("On validation:")
    large_cups(gradable([row for row in rows if row.split == "validation"]))
    sources = ("hygd", "odir", "origa")
    cases = gradable([row for row in rows if row.split == "test" and row.source in sources])
    heat_on_disc(cases)
    position_and_score(cases)
    kinds = grouped(cases, lambda case: (case.row.source, case.row.glaucoma)).values()
    sample = [case for kind in kinds for case in kind[:PER_SOURCE_AND_CLASS]]
    with Screener(models) as screener:
        under_changes(sample, screener)


if __name__ == "__main__":
    main()
