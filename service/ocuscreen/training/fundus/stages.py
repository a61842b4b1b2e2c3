"""Trains the gate and the glaucoma networks in order. A finished stage is not redone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import torch

from ocuscreen.domain.vocabulary import Modality
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.imaging.geometry import Square
from ocuscreen.inference.bundle import StageRecord
from ocuscreen.training.baselines.classical import best_classical
from ocuscreen.training.core.loop import Batch, Schedule, device, fit
from ocuscreen.training.core.workspace import Workspace, atomic_write
from ocuscreen.training.fundus.backbones import CROP_DIAMETERS, Backbone, FineTuner, pretrained
from ocuscreen.training.fundus.crops import GlaucomaCrops, crop_logits
from ocuscreen.training.fundus.disc import EnsembleMember
from ocuscreen.training.fundus.features import drawing_from, extract, joined
from ocuscreen.training.fundus.gate import GateNetwork, train_gate
from ocuscreen.training.fundus.heads import FusionHead, Head
from ocuscreen.training.fundus.outline import OutlineNetwork, train_outlines
from ocuscreen.training.fundus.whole import (
    SELF_LABEL_CONFIDENCE,
    WholeNetwork,
    drawn_discs,
    find_discs,
    train_whole,
)

DINOV2 = "vit_small_patch14_dinov2.lvd142m"
DINOV2_BASE = "vit_base_patch14_dinov2.lvd142m"
MIN_TAUGHT_CROP_PX = 100
"""A crop of fewer pixels shows too little of the cup for a teacher to label it."""
SELF_LABELLED_SHARE = 0.3
MIN_DISC_CHANCE = 0.5
"""A photograph whose disc is found with less confidence gives no crop to train on."""


@dataclass(frozen=True)
class GlaucomaPlan:
    """A glaucoma recipe's networks and schedules."""

    network: str | None = DINOV2
    """The backbone's name in timm."""
    make_head: Callable[[Batch], Head] | None = FusionHead
    """None picks the best of several classical models."""
    members: int = 1
    whole: Schedule = Schedule(steps=1200, learning_rate=2e-3)
    gate: Schedule = Schedule(steps=900, learning_rate=1e-3)
    outline: Schedule = Schedule(steps=2000, learning_rate=2e-3)
    disc_teacher_network: str = DINOV2_BASE
    disc_teacher: Schedule | None = None
    """None trains the backbone on the labels alone."""
    backbone: Schedule | None = Schedule(steps=1400, learning_rate=4e-5)
    """None leaves the pretrained weights as they are."""
    head: Schedule = Schedule(steps=600, learning_rate=1e-3, batch_size=64, weight_decay=1.0)


@dataclass(frozen=True)
class TaughtCrops:
    """The crops that a teacher has labelled, with its logit for each, and its checkpoint."""

    regions: Mapping[Row, Square]
    logits: Mapping[Row, float]
    checkpoint: Path


@dataclass
class GlaucomaStages:
    """Trains the stages of a plan. `rows` are the train and validation splits, and no other."""

    recipe: GlaucomaPlan
    summary: str
    rows: Sequence[Row]
    workspace: Workspace
    records: list[StageRecord] = field(default_factory=list)

    def whole(self) -> tuple[WholeNetwork, Path]:
        network, checkpoint, records = train_whole(self.rows, self.recipe.whole, self.workspace)
        self.records += records
        return network, checkpoint

    def gate(self, whole: WholeNetwork, after: Path) -> GateNetwork:
        schedule, rows = self.recipe.gate, [row for row in self.rows if row.view == "whole"]
        photographs = [row for row in rows if row.modality == Modality.FUNDUS]
        some = [row for row in photographs if row.falls_in(SELF_LABELLED_SHARE)]
        discs = find_discs(whole, after, some, self.workspace, SELF_LABEL_CONFIDENCE)
        discs |= drawn_discs(photographs, self.workspace)
        checkpoint = self.workspace.checkpoint("gate", rows, schedule, after.name)
        network, record = train_gate(whole, rows, discs, schedule, checkpoint, self.workspace)
        self.records.append(record)
        return network

    def regions(self, network: WholeNetwork, checkpoint: Path) -> dict[Row, Square]:
        """Each labelled row's crop: around the drawn disc, or else the one that is found."""
        rows = [
            row
            for row in self.rows
            if row.modality == Modality.FUNDUS
            and (row.glaucoma is not None or row.has_disc_reference)
        ]
        crops = {r: Square.around(self.workspace.pixels(r)) for r in rows if r.view == "disc"}
        wholes = [row for row in rows if row.view == "whole"]
        discs = find_discs(network, checkpoint, wholes, self.workspace, MIN_DISC_CHANCE)
        discs |= drawn_discs(wholes, self.workspace)
        return crops | {row: disc.grown(CROP_DIAMETERS) for row, disc in discs.items()}

    def outline(self, regions: Mapping[Row, Square], after: Path) -> tuple[OutlineNetwork, Path]:
        schedule, rows = self.recipe.outline, [row for row in regions if row.has_disc_reference]
        checkpoint = self.workspace.checkpoint("outline", rows, schedule, after.name)
        network, record = train_outlines(regions, schedule, checkpoint, self.workspace)
        self.records.append(record)
        return network, checkpoint

    def disc_teacher(
        self, whole: WholeNetwork, regions: Mapping[Row, Square], after: Path
    ) -> TaughtCrops | None:
        """Trains the teacher, and has it label every training disc, on whichever camera."""
        name, schedule = self.recipe.disc_teacher_network, self.recipe.disc_teacher
        if not schedule:
            return None
        checkpoint = self.workspace.checkpoint("disc-teacher", regions, name, schedule, after.name)
        torch.manual_seed(self.workspace.seed)
        tuner = FineTuner(pretrained(name), schedule)
        self._tune(tuner, *self._crops(regions), schedule, checkpoint, self.workspace.seed + 3)
        others = [
            row
            for row in self.rows
            if (row.split, row.modality, row.view) == ("train", Modality.FUNDUS, "whole")
            and row.gradable is not False
            and row not in regions
        ]
        discs = find_discs(whole, after, others, self.workspace, SELF_LABEL_CONFIDENCE)
        crops = {row: disc.grown(CROP_DIAMETERS) for row, disc in discs.items()}
        crops = {row: crop for row, crop in crops.items() if crop.side >= MIN_TAUGHT_CROP_PX}
        crops |= {row: region for row, region in regions.items() if row.split == "train"}
        # Named for the crops too, since the teacher's own name covers only the labelled rows.
        cache = self.workspace.checkpoint("disc-labels", crops, checkpoint.name)
        if not cache.exists():
            with atomic_write(cache) as unfinished:
                torch.save(list(crop_logits(tuner, crops, self.workspace).values()), unfinished)
        logits = dict(zip(crops, torch.load(cache, weights_only=True), strict=True))
        return TaughtCrops(crops, logits, cache)

    def backbone(
        self, regions: Mapping[Row, Square], after: Path, seed: int, taught: TaughtCrops | None
    ) -> tuple[Backbone | None, Path]:
        name, schedule = self.recipe.network, self.recipe.backbone
        inputs = name, schedule, seed, (taught.checkpoint if taught else after).name
        checkpoint = self.workspace.checkpoint("backbone", regions, *inputs)
        torch.manual_seed(seed)
        backbone = pretrained(name).to(device()).eval() if name else None
        if backbone and schedule:
            training, validation = self._crops(regions)
            if taught:
                training = GlaucomaCrops(taught.regions, "train", self.workspace, taught.logits)
            tuner = FineTuner(backbone, schedule)
            self._tune(tuner, training, validation, schedule, checkpoint, seed)
        return backbone, checkpoint

    def _tune(
        self,
        tuner: FineTuner,
        training: GlaucomaCrops,
        validation: GlaucomaCrops,
        schedule: Schedule,
        checkpoint: Path,
        seed: int,
    ) -> None:
        # Only a distilled recipe is long enough for a pass over every crop to cost little.
        measure = partial(validation.measured, tuner) if self.recipe.disc_teacher else None
        self.records.append(
            fit(tuner, training.augmented, validation.plain, schedule, checkpoint, seed, measure)
        )

    def member(
        self,
        regions: Mapping[Row, Square],
        backbone: Backbone | None,
        segmenter: OutlineNetwork,
        after: Sequence[Path],
        seed: int,
    ) -> EnsembleMember:
        schedule, inputs = self.recipe.head, [path.name for path in after]
        training, validation = self._crops(regions)
        plain, augmented, held_out = (
            extract(
                draw,
                count,
                backbone,
                segmenter,
                self.workspace.checkpoint(name, [], inputs, count),
                seed,
            )
            for name, draw, count in [
                ("features-plain", training.plain, 2 * schedule.steps),
                ("features-augmented", training.augmented, 3 * schedule.steps),
                ("features-validation", validation.plain, schedule.steps),
            ]
        )
        features = joined(plain, augmented)
        if self.recipe.make_head is None:
            return EnsembleMember(backbone, best_classical(features, held_out), plain)
        torch.manual_seed(seed)
        head = self.recipe.make_head(features)
        checkpoint = self.workspace.checkpoint("head", [], inputs, schedule, self.summary)
        self.records.append(
            fit(head, drawing_from(features), drawing_from(held_out), schedule, checkpoint, seed)
        )
        return EnsembleMember(backbone, head, plain)

    def _crops(self, regions: Mapping[Row, Square]) -> tuple[GlaucomaCrops, GlaucomaCrops]:
        return (
            GlaucomaCrops(regions, "train", self.workspace),
            GlaucomaCrops(regions, "validation", self.workspace),
        )
