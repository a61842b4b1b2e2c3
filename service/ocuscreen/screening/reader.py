"""Takes a batch of photographs through the networks, to raw evidence that no threshold has cut."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.domain.problems import Problem
from ocuscreen.domain.results import Quality
from ocuscreen.domain.vocabulary import Eye, Modality
from ocuscreen.imaging.decode import Picture
from ocuscreen.imaging.geometry import Square, cut, field_of_view
from ocuscreen.inference.fundus import Preprocessing
from ocuscreen.inference.runtime import Networks
from ocuscreen.metrics import Metrics
from ocuscreen.screening import gate
from ocuscreen.screening.structure import Structure, measure

MIN_EYE_CHANCE = 0.97


@dataclass(frozen=True)
class DiscReading:
    region: Square
    """The crop, in the full-size image."""
    structure: Structure
    logits: Floats
    """One for each dropout pass."""
    novelty: float
    heat: Floats | None


@dataclass(frozen=True)
class Reading:
    modality: Modality
    eye: Eye | None
    quality: Quality
    disc: DiscReading | None
    width: int
    height: int


@dataclass(frozen=True)
class _Glance:
    modality: Modality
    eye: Eye | None
    quality: Quality
    disc: tuple[Square, Pixels] | None = None


class Reader:
    def __init__(self, networks: Networks, sizes: Preprocessing, metrics: Metrics) -> None:
        self._networks, self._sizes, self._metrics = networks, sizes, metrics

    def __call__(self, pictures: Sequence[Picture]) -> list[Reading]:
        self._metrics.batch_size.observe(len(pictures))
        with self._metrics.timing("gate"):
            wholes = iter(self._glance([p for p in pictures if not p.is_disc_crop]))
            glances = [self._as_crop(p) if p.is_disc_crop else next(wholes) for p in pictures]
        discs = iter(self._read_discs([(*g.disc, g.eye) for g in glances if g.disc]))
        return [
            Reading(
                g.modality, g.eye, g.quality, next(discs) if g.disc else None, p.width, p.height
            )
            for p, g in zip(pictures, glances, strict=True)
        ]

    def _glance(self, pictures: Sequence[Picture]) -> list[_Glance]:
        if not pictures:
            return []
        fields = [field_of_view(picture.pixels).snapped() for picture in pictures]
        views = [
            cut(picture.pixels, field, self._sizes.whole_px)
            for picture, field in zip(pictures, fields, strict=True)
        ]
        outputs = self._networks.run("whole", pixels=np.stack(views))
        glances = []
        for n, (picture, field) in enumerate(zip(pictures, fields, strict=True)):
            modality = list(Modality)[outputs["modality"][n].argmax()]
            if picture.not_colour:
                modality = Modality.OTHER
            right = outputs["right_eye"][n]
            eye = Eye.RIGHT if right > 0.5 else Eye.LEFT
            if modality != Modality.FUNDUS:
                glances.append(_Glance(modality, None, gate.refused(Problem.NOT_FUNDUS)))
            elif outputs["disc_found"][n] < gate.MIN_DISC_CHANCE:
                quality = gate.grade(gate.measure_quality(views[n]), disc_px=None)
                glances.append(_Glance(modality, None, quality))
            else:
                region = field.part(*outputs["disc"][n].tolist()).grown(self._sizes.crop_diameters)
                is_plain = max(right, 1 - right) >= MIN_EYE_CHANCE
                glances.append(self._at_disc(picture, region, eye if is_plain else None))
        return glances

    def _as_crop(self, picture: Picture) -> _Glance:
        return self._at_disc(picture, Square.around(picture.pixels), None)

    def _at_disc(self, picture: Picture, region: Square, eye: Eye | None) -> _Glance:
        crop = cut(picture.pixels, region, self._sizes.crop_px)
        region = region.snapped().scaled(picture.shrink)
        quality = gate.grade(gate.measure_quality(crop), region.side / self._sizes.crop_diameters)
        return _Glance(Modality.FUNDUS, eye, quality, (region, crop))

    def _read_discs(self, discs: Sequence[tuple[Square, Pixels, Eye | None]]) -> list[DiscReading]:
        if not discs:
            return []
        crops = np.stack([crop for _, crop, _ in discs])
        with self._metrics.timing("outline"):
            maps = self._networks.run("outline", crops=crops)["regions"]
            structures = [measure(crop, maps[n], eye) for n, (_, crop, eye) in enumerate(discs)]
        with self._metrics.timing("classify"):
            features = np.stack([structure.features for structure in structures])
            outputs = self._networks.run("disc", crops=crops, structure=features)
        return [
            DiscReading(
                region=region,
                structure=structures[n],
                logits=outputs["logits"][n],
                novelty=float(outputs["novelty"][n]),
                heat=outputs["heat"][n] if "heat" in outputs else None,
            )
            for n, (region, _, _) in enumerate(discs)
        ]
