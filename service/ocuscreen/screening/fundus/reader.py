"""Takes a photograph through the networks, to raw evidence that no threshold has cut."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.domain.quality import Features, Problem, Quality, refused
from ocuscreen.domain.vocabulary import Eye, Modality
from ocuscreen.imaging.detail import DETAIL_PX
from ocuscreen.imaging.enhance import ENHANCEMENTS
from ocuscreen.imaging.geometry import Square, cut, field_around, lit_patches, resize
from ocuscreen.imaging.layout import on_black, shows_several_photographs
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.fundus import FundusDescription
from ocuscreen.inference.runtime import Runner
from ocuscreen.screening.fundus.disc import DiscReading, measure_structure
from ocuscreen.screening.fundus.findings import RetinaReading
from ocuscreen.screening.fundus.quality import (
    Exposure,
    FieldMeasures,
    grade,
    grade_crop,
    may_be_fundus,
    measure_disc,
    measure_exposure,
    measure_macula,
    why_not_fundus,
    wrong_kind,
)
from ocuscreen.screening.gate import Gate, Signs
from ocuscreen.screening.pipeline import Clock


@dataclass(frozen=True)
class FundusReading:
    modality: Modality
    quality: Quality
    width: int | None = None
    height: int | None = None
    right_eye_chance: float = 0.5
    oct_chance: float = 0.0
    disc: DiscReading | None = None
    """At the likeliest place, even if the gate saw no disc there."""
    retina: RetinaReading | None = None
    looks: Features | None = None
    """As far as the gate measured them."""

    @property
    def features(self) -> Features | None:
        return self.looks and self.looks.with_measures(
            disc_novelty=self.disc.novelty if self.disc else None,
            retina_novelty=self.retina.novelty if self.retina else None,
        )

    def eye(self, least_chance: float) -> Eye | None:
        if self.right_eye_chance >= least_chance:
            return Eye.RIGHT
        return Eye.LEFT if 1 - self.right_eye_chance >= least_chance else None


Part = tuple[Square, Pixels]
"""A region of the full-size image, and its pixels at a network's size."""


@dataclass(frozen=True)
class _Gated:
    """What the gate made of a picture, and the parts of it that are to be read further."""

    reading: FundusReading
    disc: Part | None = None
    retina: Part | None = None


class FundusReader:
    def __init__(
        self, networks: Runner, described: FundusDescription, judge: Gate, clock: Clock
    ) -> None:
        self._networks, self._described, self._clock = networks, described, clock
        self._sizes, self._gate = described.preprocessing, described.gate
        self._judge = judge

    def __call__(self, picture: Picture, workers: Executor | None = None) -> FundusReading:
        """Reads a photograph. A worker reads its retina meanwhile, if one is free in time."""
        with self._clock.timing("gate"):
            gated = self._gate_crop(picture) if picture.is_disc_crop else self._gate_whole(picture)
        if not gated.disc:
            return gated.reading
        pending = workers and gated.retina and workers.submit(self._read_retina, *gated.retina)
        eye = gated.reading.eye(self._gate.likely_eye_chance)
        reading = replace(gated.reading, disc=self._read_disc(*gated.disc, eye))
        if pending and not pending.cancel():
            return replace(reading, retina=pending.result())
        return replace(reading, retina=self._read_retina(*gated.retina) if gated.retina else None)

    def may_be_scan(self, pixels: Pixels) -> bool:
        """Whether a part of a picture looks like a B-scan."""
        view = cut(pixels, Square.around(pixels), self._sizes.whole_px)
        chances = self._run("whole", pixels=view)["modality"]
        scan = chances[self._described.outputs.modality.index(Modality.OCT)]
        return bool(scan >= self._gate.possible_oct_chance)

    def _run(self, graph: str, **inputs: Pixels | Floats) -> dict[str, Floats]:
        outputs = self._networks.run(graph, **{name: row[None] for name, row in inputs.items()})
        return {name: rows[0] for name, rows in outputs.items()}

    def _gate_whole(self, picture: Picture) -> _Gated:
        picture = replace(picture, pixels=on_black(picture.pixels))
        size, patches = (picture.width, picture.height), lit_patches(picture.pixels)
        sizes, field = self._sizes, field_around(patches, picture.pixels).snapped()
        # Never smaller than the gate measures at, or every picture would seem blurred to it.
        view = cut(picture.pixels, field, max(sizes.retina_px, DETAIL_PX))
        seen = self._run("whole", pixels=resize(view, sizes.whole_px, sizes.whole_px))
        exposure = measure_exposure(view)
        signs = (
            self._judge.photograph(view) if exposure.colour >= self._gate.min_colour else Signs()
        )
        looks = Features(
            brightness=round(exposure.brightness, 1),
            contrast=round(exposure.variation, 1),
            saturation=round(exposure.colour, 3),
        )
        refusal = self._refusal(picture, seen, exposure, signs)
        is_fundus = not refusal or refusal.modality == Modality.FUNDUS
        if picture.has_others or (is_fundus and shows_several_photographs(picture.pixels, patches)):
            return _Gated(FundusReading(Modality.FUNDUS, refused(Problem.SEVERAL_PICTURES), *size))
        if refusal:
            is_wide = Problem.WIDE_FIELD in refusal.quality.problems
            return _Gated(refusal if is_wide else replace(refusal, looks=looks))

        disc = field.part(*seen["disc"].tolist())
        region, crop = self._crop(picture, disc.grown(sizes.crop_diameters))
        found = seen["disc_found"] >= self._gate.min_disc_chance
        whole = field.scaled(picture.shrink)
        measures = measure_disc(crop, disc.side * picture.shrink) if found else None
        if measures:
            share = disc.side / field.side
            looks = looks.with_measures(sharpness=measures.sharpness, disc_size=share)
        right_eye = float(seen["right_eye"])
        light = measure_macula(view, Square(*seen["disc"].tolist()) if found else None, right_eye)
        quality = grade(
            FieldMeasures(
                float(seen["gradable"]),
                float(seen["macula_in_view"]),
                exposure,
                whole.side,
                is_glimpse=field.side < min(picture.pixels.shape[:2]) / 2,
                signs=signs,
                macula_headroom=light / self._judge.description.min_macula_light,
            ),
            measures,
            self._described,
        )
        is_narrow = found and field.side < self._gate.min_field_diameters * disc.side
        is_narrow &= Problem.MACULA_OUT_OF_FRAME in quality.problems
        if found:
            right_eye = self._judge.right_eye_chance(picture.pixels, disc, right_eye)
        reading = FundusReading(Modality.FUNDUS, quality, *size, right_eye, looks=looks)
        return _Gated(reading, (region, crop), None if is_narrow else (whole, view))

    def _refusal(
        self, picture: Picture, seen: Mapping[str, Floats], exposure: Exposure, signs: Signs
    ) -> FundusReading | None:
        """The reading of a picture that is no ordinary colour photograph of a fundus."""
        gate, size = self._gate, (picture.width, picture.height)
        chances = dict(zip(self._described.outputs.modality, seen["modality"], strict=True))
        if problem := wrong_kind(signs, exposure, gate):
            is_fundus = (
                problem == Problem.WIDE_FIELD or chances[Modality.FUNDUS] >= gate.min_fundus_chance
            )
            return FundusReading(
                Modality.FUNDUS if is_fundus else Modality.OTHER, refused(problem), *size
            )
        if picture.not_colour or not may_be_fundus(chances[Modality.FUNDUS], exposure, gate):
            scan = float(chances[Modality.OCT])
            modality = Modality.OCT if scan >= gate.sure_oct_chance else Modality.OTHER
            problem = Problem.NOT_FUNDUS if picture.not_colour else why_not_fundus(exposure, gate)
            return FundusReading(modality, refused(problem), *size, oct_chance=scan)
        if picture.is_wide_field or seen["wide_field"] > gate.max_wide_field_chance:
            return FundusReading(Modality.FUNDUS, refused(Problem.WIDE_FIELD), *size)
        return None

    def _gate_crop(self, picture: Picture) -> _Gated:
        region, crop = self._crop(picture, Square.around(picture.pixels))
        disc = measure_disc(crop, region.side / self._sizes.crop_diameters)
        quality = grade_crop(measure_exposure(crop), disc, self._described)
        reading = FundusReading(Modality.FUNDUS, quality, picture.width, picture.height)
        return _Gated(reading, (region, crop))

    def _crop(self, picture: Picture, region: Square) -> Part:
        crop = cut(picture.pixels, region, self._sizes.crop_px)
        return region.snapped().scaled(picture.shrink), crop

    def _read_disc(self, region: Square, crop: Pixels, eye: Eye | None) -> DiscReading:
        with self._clock.timing("outline"):
            structure = measure_structure(crop, self._run("outline", crops=crop)["regions"], eye)
        with self._clock.timing("classify"):
            outputs = self._run("disc", crops=crop, structure=structure.features)
        return DiscReading(
            region=region,
            structure=structure,
            logits=outputs["logits"],
            novelty=float(outputs["novelty"]),
            heat=outputs.get("heat"),
        )

    def _read_retina(self, region: Square, view: Pixels) -> RetinaReading:
        with self._clock.timing("retina"):
            view = resize(view, self._sizes.retina_px, self._sizes.retina_px)
            outputs = self._run("retina", pixels=ENHANCEMENTS[self._sizes.retina_view](view))
        return RetinaReading(
            region=region,
            logits=dict(zip(self._described.outputs.retina, outputs["logits"], strict=True)),
            novelty=float(outputs["novelty"]),
            heat=dict(
                zip(self._described.outputs.retina_findings, outputs.get("heat", ()), strict=False)
            ),
        )
