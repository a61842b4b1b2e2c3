"""One training sample: a flattened scan, its labels, and its outlines on the network's cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from ocuscreen.domain.amd import Biomarker
from ocuscreen.domain.arrays import Pixels
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.evaluation.data.manifest import Row, Split
from ocuscreen.evaluation.data.oct_labels import implied, read_outlines
from ocuscreen.imaging.bscan import Band, Retina, clean, find_retina, flatten, levelled
from ocuscreen.imaging.geometry import resize
from ocuscreen.inference.oct import OPTIC_DISC, RETINA
from ocuscreen.training.core.loop import TrainingSample
from ocuscreen.training.core.sampling import Sampler
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.oct.augment import detached, device_augmentation, reframed
from ocuscreen.training.oct.network import CELL_PX, HEIGHT_PX, WIDTH_PX

GRID = (WIDTH_PX // CELL_PX, HEIGHT_PX // CELL_PX)
NO_RETINA_SHARE, DISC_SHARE, DETACHED_SHARE = 0.035, 0.035, 0.15


@dataclass(frozen=True)
class ScanExample:
    scan: Pixels
    labels: Mapping[str, bool]
    outlines: Mapping[str, Pixels]


class ScanSamples:
    """Draws one split's samples."""

    def __init__(
        self,
        rows: Sequence[Row],
        split: Split,
        outputs: Sequence[str],
        workspace: Workspace,
        model_labelled: Mapping[str, Mapping[str, bool]],
        discs: Mapping[str, float],
    ) -> None:
        self.outputs, self.workspace, self.model_labelled, self.discs = (
            outputs,
            workspace,
            model_labelled,
            discs,
        )
        scans = [row for row in rows if row.modality == Modality.OCT]
        self.sampler = Sampler(scans, split, self._group, needs="an OCT scan", balance=0.4)
        self.with_disc = [row for row in self.sampler.rows if row.name in discs]
        self.others = [row for row in rows if row.split == split and row.modality == Modality.OTHER]
        self.found = cache(self._find)
        self.drawn = cache(read_outlines)

    def _group(self, row: Row) -> tuple[object, ...]:
        seen = self.model_labelled.get(row.name, {})
        return (
            row.source,
            row.amd,
            row.macular_oedema,
            row.neovascular,
            bool(row.subretinal_fluid or seen.get(Biomarker.SUBRETINAL_FLUID)),
            bool(row.hyperreflective_material or seen.get(Biomarker.FIBROSIS)),
        )

    def _find(self, row: Row) -> tuple[Pixels, Retina]:
        grey = clean(self.workspace.pixels(row))
        return grey, find_retina(grey)

    def as_served(self, row: Row) -> Pixels:
        grey, retina = self.found(row)
        return _view(grey, retina, retina.band)

    def __call__(self, rng: Generator) -> TrainingSample:
        chance = rng.random()
        if chance < NO_RETINA_SHARE:
            example = self._without_retina(rng)
        elif chance < NO_RETINA_SHARE + DISC_SHARE and self.with_disc:
            example = self._disc_centred(rng)
        else:
            example = self._macula(self.sampler(rng), rng)
        step = -1 if rng.random() < 0.5 else 1
        cells = np.zeros((len(self.outputs), GRID[1], GRID[0]), np.float32)
        labels, known, drawn = np.zeros((3, len(self.outputs)), np.float32)
        for n, name in enumerate(self.outputs):
            labels[n], known[n] = example.labels.get(name, 0), name in example.labels
            drawn[n] = name in example.outlines or example.labels.get(name) is False
            if name in example.outlines:
                filled = cv2.resize(example.outlines[name], GRID, interpolation=cv2.INTER_AREA)
                cells[n] = (filled[:, ::step] / 100).clip(0, 1)
        return {
            "scan": device_augmentation(np.ascontiguousarray(example.scan[:, ::step]), rng),
            "labels": labels,
            "known": known,
            "outlines": cells,
            "drawn": drawn,
        }

    def _macula(self, row: Row, rng: Generator) -> ScanExample:
        grey, retina = self.found(row)
        labels = {**self.model_labelled.get(row.name, {}), **implied(row), RETINA: True}
        # Without outlines, a narrow crop could lose the lesion and keep its label.
        may_narrow = row.mask or not any(implied(row).values())
        band = reframed(retina.band, rng, 0.5 if may_narrow else 0.8)
        scan = _view(grey, retina, band)
        if row.name not in self.discs or not 0.22 < self._disc_in(row, band) < 0.78:
            labels[OPTIC_DISC] = False
        lesions: dict[str, Pixels] = {}
        if row.mask:
            for name, mask in self.drawn(row.mask).items():
                lesions[name] = np.zeros_like(scan)
                if mask.any():
                    lesions[name] = flatten(
                        resize(mask, *grey.shape[::-1]), band, *scan.shape[::-1]
                    )
                labels[name] = bool((lesions[name] > 127).sum() > 8)
            if not any(labels[name] for name in lesions):
                labels = {k: v for k, v in labels.items() if not v or k == RETINA}
        elif row.macular_oedema is False and rng.random() < DETACHED_SHARE:
            if made := detached(scan, rng):
                scan, lesions[Biomarker.SUBRETINAL_FLUID] = made
                labels |= {Biomarker.SUBRETINAL_FLUID: True, Finding.MACULAR_OEDEMA: True}
        elif rng.random() < 0.08:  # so that symmetry does not say "disc"
            scan = _slid(scan, rng.uniform(-0.5, 0.5), zoom=rng.uniform(1, 1.5))
            labels = {name: label for name, label in labels.items() if not label or name == RETINA}
            if row.name in self.discs:
                labels.pop(OPTIC_DISC, None)
        return ScanExample(scan, labels, lesions)

    def _disc_in(self, row: Row, band: Band) -> float:
        width = int(self.found(row)[0].shape[1])
        return (self.discs[row.name] * width - band.left) / (band.right - band.left)

    def _disc_centred(self, rng: Generator) -> ScanExample:
        """A macular scan that reaches the disc, slid along until the disc is in its middle."""
        row = self.with_disc[rng.integers(len(self.with_disc))]
        grey, retina = self.found(row)
        band = reframed(retina.band, rng, 1.0)
        scan = _view(grey, retina, band)
        middle = rng.uniform(0.35, 0.65)
        scan = _slid(scan, middle - self._disc_in(row, band), middle, rng.uniform(1, 2))
        return ScanExample(scan, {RETINA: True, OPTIC_DISC: True}, {})

    def _without_retina(self, rng: Generator) -> ScanExample:
        """Another kind of picture, noise, or what lies above or below a retina."""
        chance = rng.random()
        if chance < 0.3 and self.others:
            grey, retina = self.found(self.others[rng.integers(len(self.others))])
        else:
            grey, retina = self.found(self.sampler(rng))
            band = retina.band
            above, below = (
                grey[: max(0, int(band.top.min()))],
                grey[int(band.top.max() + band.depth) :],
            )
            grey = above if chance < 0.55 else below
            if len(grey) < 16 or chance > 0.8:
                shape = rng.integers(100, 400, 2)
                shade = resize(rng.uniform(10, 90, rng.integers(1, 12, 2)), *shape[::-1].tolist())
                grey = rng.normal(shade, rng.uniform(0, 40)).clip(0, 255).astype(np.uint8)
            retina = find_retina(grey)
        scan = _view(grey, retina, retina.band)
        return ScanExample(scan, {RETINA: False, OPTIC_DISC: False}, {})


def _view(grey: Pixels, retina: Retina, band: Band) -> Pixels:
    return levelled(flatten(grey, band, WIDTH_PX, HEIGHT_PX), retina)


def _slid(scan: Pixels, share: float, middle: float = 0.5, zoom: float = 1.0) -> Pixels:
    """Moves a scan sideways and widens it about `middle`, with its mirror image in the gap."""
    width = scan.shape[1]
    matrix = np.array([[zoom, 0, width * (zoom * (share - middle) + middle)], [0, 1, 0]])
    return cv2.warpAffine(scan, matrix, scan.shape[::-1], borderMode=cv2.BORDER_REFLECT)
