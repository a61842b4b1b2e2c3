"""The fundus recipes. Each replaces some of the installed bundle's networks, and refits it."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import nn

from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.findings import Finding, listed
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.evaluation.calibration.fundus import calibrated
from ocuscreen.evaluation.cards.fundus import model_card
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.evaluation.scoring import score
from ocuscreen.imaging.enhance import ENHANCEMENTS, evened
from ocuscreen.inference.bundle import StageRecord, read_bundle
from ocuscreen.inference.fundus import FEATURE_COUNT, FundusBundle, FundusDescription, RetinaView
from ocuscreen.training.baselines import cad_eye
from ocuscreen.training.core.export import export
from ocuscreen.training.core.loop import Schedule, fit
from ocuscreen.training.core.recipe import Recipe, TrainingRun, record_of
from ocuscreen.training.core.sampling import training_rows
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.fundus import gate, retina
from ocuscreen.training.fundus.backbones import CROP_DIAMETERS, CROP_PX, Transformer
from ocuscreen.training.fundus.disc import DiscNetwork
from ocuscreen.training.fundus.outline import OutlineNetwork
from ocuscreen.training.fundus.retina_views import (
    RETINA_FINDINGS,
    RETINA_OUTPUTS,
    RetinaViews,
    has_retina_labels,
)
from ocuscreen.training.fundus.stages import GlaucomaPlan, GlaucomaStages
from ocuscreen.training.fundus.whole_views import SIZE_PX

COARSE_PX, FINE_PX = 320, 448


@dataclass(frozen=True)
class FundusRecipe(Recipe):
    kind = "fundus"
    replaces: ClassVar[tuple[Finding, ...]]

    @abstractmethod
    def retrained(
        self, bundle: FundusBundle, rows: Sequence[Row], run: TrainingRun
    ) -> FundusBundle:
        """The bundle with new networks, and the record of their training."""

    def train(self, run: TrainingRun) -> tuple[FundusBundle, str]:
        rows = training_rows(run)
        bundle = self.retrained(read_bundle(FundusDescription, run.models_dir), rows, run)
        kept = {f: c for f, c in bundle.description.findings.items() if f not in self.replaces}
        bundle = bundle.described(version=run.version, findings=kept)
        # Thresholds are fitted on what the exported graphs say through the serving code.
        validation = [
            row
            for row in rows
            if row.split == "validation" and row.modality == Modality.FUNDUS and row.labels
        ]
        bundle = calibrated(bundle, score(validation, bundle), at_site=False)
        if bundle.description.findings.keys() == kept.keys():
            raise InvalidManifest(
                f"too few gradable validation images have labels for {listed(self.replaces, 'or')}"
            )
        return bundle, model_card(bundle)


@dataclass(frozen=True)
class GlaucomaRecipe(GlaucomaPlan, FundusRecipe):
    """Trains the gate, the outlines and the glaucoma network."""

    replaces: ClassVar[tuple[Finding, ...]] = (Finding.GLAUCOMA,)

    def retrained(
        self, bundle: FundusBundle, rows: Sequence[Row], run: TrainingRun
    ) -> FundusBundle:
        workspace = run.workspace
        stages = GlaucomaStages(self, self.summary, rows, workspace)
        whole, after_whole = stages.whole()
        gate_network = stages.gate(whole, after_whole)
        regions = stages.regions(whole, after_whole)
        segmenter, after_outline = stages.outline(regions, after_whole)
        taught = stages.disc_teacher(whole, regions, after_whole)
        members = []
        for seed in range(workspace.seed, workspace.seed + self.members):
            backbone, after_backbone = stages.backbone(regions, after_whole, seed, taught)
            after = [after_outline, after_backbone]
            members.append(stages.member(regions, backbone, segmenter, after, seed))
        files = glaucoma_graphs(gate_network, segmenter, DiscNetwork(members))
        sizes = {"whole_px": SIZE_PX, "crop_px": CROP_PX, "crop_diameters": CROP_DIAMETERS}
        used = [row for row in rows if row in regions or row.view == "whole"]
        return replace(bundle, files={**bundle.files, **files}).described(
            preprocessing=bundle.description.preprocessing.model_copy(update=sizes),
            training=record_of(self, run, used, stages.records),
        )


@dataclass(frozen=True)
class WholeRetinaRecipe(FundusRecipe):
    """Trains the network for every finding but glaucoma."""

    replaces: ClassVar[tuple[Finding, ...]] = RETINA_FINDINGS

    def learns_from(self, row: Row) -> bool:
        return has_retina_labels(row)

    @abstractmethod
    def retina_network(
        self, rows: Sequence[Row], workspace: Workspace
    ) -> tuple[nn.Module, int, RetinaView, list[StageRecord]]:
        """Trains the network, and gives it with the size and view of its input and its stages."""

    def retrained(
        self, bundle: FundusBundle, rows: Sequence[Row], run: TrainingRun
    ) -> FundusBundle:
        rows = [row for row in rows if self.learns_from(row)]
        network, size, view, records = self.retina_network(rows, run.workspace)
        sizes = {"retina_px": size, "retina_view": view}
        files = {**bundle.files, "retina.onnx": retina_graph(network, size)}
        return replace(bundle, files=files).described(
            preprocessing=bundle.description.preprocessing.model_copy(update=sizes),
            retina_training=record_of(self, run, rows, records),
            outputs=bundle.description.outputs.model_copy(update={"retina": list(RETINA_OUTPUTS)}),
            grade_logits={},
        )


@dataclass(frozen=True)
class RetinaRecipe(WholeRetinaRecipe):
    coarse: Schedule = Schedule(steps=4600, learning_rate=8e-4)
    fine: Schedule = Schedule(steps=4900, learning_rate=5e-4)

    def retina_network(
        self, rows: Sequence[Row], workspace: Workspace
    ) -> tuple[nn.Module, int, RetinaView, list[StageRecord]]:
        tuner, records = retina.tune(rows, {COARSE_PX: self.coarse, FINE_PX: self.fine}, workspace)
        views = RetinaViews(rows, "train", workspace, FINE_PX, evened)
        reference = retina.reference(tuner, views, workspace.seed)
        torch.manual_seed(workspace.seed)
        return retina.RetinaNetwork(tuner, reference), FINE_PX, "evened", records


@dataclass(frozen=True)
class CadEyeRecipe(WholeRetinaRecipe):
    view: RetinaView = "fluorescence"
    fusion: Schedule = Schedule(steps=400, learning_rate=6e-4)

    def retina_network(
        self, rows: Sequence[Row], workspace: Workspace
    ) -> tuple[nn.Module, int, RetinaView, list[StageRecord]]:
        torch.manual_seed(seed := workspace.seed)
        fusion, size = cad_eye.Fusion(), cad_eye.SIZE_PX
        training = RetinaViews(rows, "train", workspace, size, ENHANCEMENTS[self.view])
        validation = RetinaViews(rows, "validation", workspace, size, ENHANCEMENTS[self.view])
        checkpoint = workspace.checkpoint("fusion", rows, self.fusion, self.view)
        record = fit(fusion, training.augmented, validation.plain, self.fusion, checkpoint, seed)
        return cad_eye.with_forests(fusion, training, seed), size, self.view, [record]


def _pictures(size: int) -> torch.Tensor:
    return torch.zeros(2, size, size, 3, dtype=torch.uint8)


def retina_graph(network: nn.Module, size: int) -> bytes:
    pixels = _pictures(size)
    return export(network, {"pixels": pixels}, list(network.cpu().eval()(pixels)), halved=True)


def glaucoma_graphs(
    gate_network: gate.GateNetwork, segmenter: OutlineNetwork, disc: DiscNetwork
) -> dict[str, bytes]:
    inputs = {"crops": _pictures(CROP_PX), "structure": torch.zeros(2, FEATURE_COUNT)}
    return {
        "whole.onnx": export(
            gate_network, {"pixels": _pictures(SIZE_PX)}, gate.OUTPUTS, halved=True
        ),
        "outline.onnx": export(segmenter, {"crops": _pictures(CROP_PX)}, ["regions"], halved=True),
        "disc.onnx": export(
            disc,
            inputs,
            list(disc.cpu().eval()(*inputs.values())),
            quantised=any(isinstance(part, Transformer) for part in disc.modules()),
        ),
    }
