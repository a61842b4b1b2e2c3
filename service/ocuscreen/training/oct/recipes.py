"""The OCT recipes: from a manifest to a calibrated bundle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from ocuscreen.domain.amd import MODEL_LABELLED, Biomarker
from ocuscreen.evaluation.calibration.oct import calibrated_oct
from ocuscreen.evaluation.calibration.temperature import LEAST_OF_EACH_CLASS
from ocuscreen.evaluation.cards.oct import oct_card
from ocuscreen.evaluation.scoring import ScoredScan, score_scans
from ocuscreen.inference.bundle import Bundle, Calibration
from ocuscreen.inference.oct import (
    GRAPH,
    OCT_FINDINGS,
    OPTIC_DISC,
    RETINA,
    RULES_FILE,
    Labelling,
    OctBundle,
    OctDescription,
    read_oct_bundle,
)
from ocuscreen.training.core.export import export
from ocuscreen.training.core.loop import Schedule, device, fit
from ocuscreen.training.core.recipe import Recipe, TrainingRun, learnable, record_of
from ocuscreen.training.oct import model_labels
from ocuscreen.training.oct.network import HEIGHT_PX, WIDTH_PX, ScanNetwork
from ocuscreen.training.oct.samples import Samples

MIN_KAPPA, MIN_AUC = 0.7, 0.9
"""What a model-labelled biomarker must reach to be given a detector."""
USUAL_SCANS = 400


@dataclass(frozen=True)
class OctRecipe(Recipe):
    kind: ClassVar[str] = "oct"
    backbone: str
    """Its name in timm."""
    biomarkers: tuple[Biomarker, ...]
    scan: Schedule
    direct: bool = False
    """A stock classifier, which is never shown where a lesion lies."""

    def train(self, order: TrainingRun) -> tuple[OctBundle, str]:
        bundle = _train(self, order)
        return bundle, oct_card(bundle)


OCT_RECIPES = {
    "oct-biomarkers": OctRecipe(
        "MobileNetV4-small maps each biomarker, taught by classes and by outlines",
        "mobilenetv4_conv_small.e2400_r224_in1k",
        tuple(Biomarker),
        Schedule(steps=3000, learning_rate=1.5e-3),
    ),
    "oct-resnet18": OctRecipe(
        "ResNet-18 classifies the whole scan, by its class alone",
        "resnet18.a1_in1k",
        (Biomarker.DRUSEN, Biomarker.NEOVASCULAR),
        Schedule(steps=200, learning_rate=1.5e-3),
        direct=True,
    ),
}


def _train(recipe: OctRecipe, order: TrainingRun) -> OctBundle:
    workspace, rows = order.workspace, learnable(order)
    outputs = [*map(str, [*recipe.biomarkers, *OCT_FINDINGS]), RETINA, OPTIC_DISC]
    looked_at, discs = model_labels.agreed(), model_labels.optic_discs()
    training = Samples(rows, "train", outputs, workspace, looked_at, discs)
    validation = Samples(rows, "validation", outputs, workspace, looked_at, discs)
    torch.manual_seed(workspace.seed)
    network = ScanNetwork(recipe.backbone, len(outputs), direct=recipe.direct)
    inputs = recipe.backbone, outputs, recipe.scan, looked_at, discs
    checkpoint = workspace.checkpoint("scan", rows, *inputs)
    record = fit(network, training, validation, recipe.scan, checkpoint, workspace.seed)

    scans = training.sampler.rows
    usual = np.stack([training.as_served(row) for row in scans[:: -(-len(scans) // USUAL_SCANS)]])
    network.remember(torch.from_numpy(usual).to(device()))
    example = {"scans": torch.zeros(2, HEIGHT_PX, WIDTH_PX, dtype=torch.uint8)}
    files = {
        f"{GRAPH}.onnx": export(network, example, ["logits", "maps", "novelty"], halved=True),
        RULES_FILE: Path(__file__).with_name(RULES_FILE).read_bytes(),
    }
    description = OctDescription(
        version=order.version,
        width_px=WIDTH_PX,
        height_px=HEIGHT_PX,
        outputs=outputs,
        gate=read_oct_bundle(order.models_dir).description.gate,
        findings=dict.fromkeys(OCT_FINDINGS, Calibration()),
        training=record_of(recipe, order, scans + training.others, [record]),
    )
    bundle = Bundle(description, files)
    # Thresholds are fitted on what the exported graph says through the serving code.
    scored = score_scans(validation.sampler.rows, bundle)
    labelling = {
        m: _labelling(m, scored, looked_at) for m in recipe.biomarkers if m in MODEL_LABELLED
    }
    detectors = [m for m in recipe.biomarkers if m not in labelling or _suffices(labelling[m])]
    return calibrated_oct(
        bundle.described(labelling=labelling),
        scored,
        at_site=False,
        detectors=detectors,
        more_labels=looked_at,
    )


def _labelling(
    marker: Biomarker, scored: Sequence[ScoredScan], looked_at: Mapping[str, Mapping[str, bool]]
) -> Labelling:
    first, second = np.array(list(model_labels.passes(marker).values())).T
    cases = [case for case in scored if marker in looked_at.get(case.row.name, {})]
    labels = [looked_at[case.row.name][marker] for case in cases]
    auc = None
    if min(sum(labels), len(labels) - sum(labels)) >= LEAST_OF_EACH_CLASS:
        auc = round(
            roc_auc_score(labels, [case.strongest(marker).logits.mean() for case in cases]), 3
        )
    return Labelling(
        scans=len(first),
        positives=int((first & second).sum()),
        kappa=round(cohen_kappa_score(first, second), 2),
        validation_positives=sum(labels),
        validation_auc=auc,
    )


def _suffices(labelling: Labelling) -> bool:
    return labelling.kappa >= MIN_KAPPA and (labelling.validation_auc or 0) >= MIN_AUC
