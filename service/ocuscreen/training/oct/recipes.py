"""The OCT recipes: from a manifest to a calibrated bundle."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch

from ocuscreen.domain.amd import MODEL_LABELLED, Biomarker
from ocuscreen.evaluation.calibration.oct import calibrated_oct
from ocuscreen.evaluation.cards.oct import oct_card
from ocuscreen.evaluation.scoring import score_scans
from ocuscreen.inference.bundle import Bundle, Calibration
from ocuscreen.inference.oct import (
    GRAPH,
    OCT_FINDINGS,
    OPTIC_DISC,
    RETINA,
    RULES_FILE,
    OctBundle,
    OctDescription,
    read_oct_bundle,
)
from ocuscreen.training.core.export import export
from ocuscreen.training.core.loop import Schedule, device, fit
from ocuscreen.training.core.recipe import Recipe, TrainingRun, record_of
from ocuscreen.training.core.sampling import training_rows
from ocuscreen.training.oct import model_labels
from ocuscreen.training.oct.network import HEIGHT_PX, WIDTH_PX, ScanNetwork
from ocuscreen.training.oct.samples import ScanSamples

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

    def train(self, run: TrainingRun) -> tuple[OctBundle, str]:
        bundle = _train(self, run)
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


def _train(recipe: OctRecipe, run: TrainingRun) -> OctBundle:
    workspace, rows = run.workspace, training_rows(run)
    outputs = [*map(str, [*recipe.biomarkers, *OCT_FINDINGS]), RETINA, OPTIC_DISC]
    model_labelled, discs = model_labels.agreed(), model_labels.optic_discs()
    training = ScanSamples(rows, "train", outputs, workspace, model_labelled, discs)
    validation = ScanSamples(rows, "validation", outputs, workspace, model_labelled, discs)
    torch.manual_seed(workspace.seed)
    network = ScanNetwork(recipe.backbone, len(outputs), direct=recipe.direct)
    inputs = recipe.backbone, outputs, recipe.scan, model_labelled, discs
    checkpoint = workspace.checkpoint("scan", rows, *inputs)
    record = fit(network, training, validation, recipe.scan, checkpoint, workspace.seed)

    scans = training.sampler.rows
    usual = np.stack([training.as_served(row) for row in scans[:: -(-len(scans) // USUAL_SCANS)]])
    network.fit_novelty(torch.from_numpy(usual).to(device()))
    example = {"scans": torch.zeros(2, HEIGHT_PX, WIDTH_PX, dtype=torch.uint8)}
    files = {
        f"{GRAPH}.onnx": export(network, example, ["logits", "maps", "novelty"], halved=True),
        RULES_FILE: Path(__file__).with_name(RULES_FILE).read_bytes(),
    }
    description = OctDescription(
        version=run.version,
        width_px=WIDTH_PX,
        height_px=HEIGHT_PX,
        outputs=outputs,
        gate=read_oct_bundle(run.models_dir).description.gate,
        findings=dict.fromkeys(OCT_FINDINGS, Calibration()),
        training=record_of(recipe, run, scans + training.others, [record]),
    )
    bundle = Bundle(description, files)
    # Thresholds are fitted on what the exported graph says through the serving code.
    scored = score_scans(validation.sampler.rows, bundle)
    labelling = {
        m: model_labels.labelling_of(m, scored, model_labelled)
        for m in recipe.biomarkers
        if m in MODEL_LABELLED
    }
    detectors = [
        m for m in recipe.biomarkers if m not in labelling or model_labels.is_reliable(labelling[m])
    ]
    return calibrated_oct(
        bundle.described(labelling=labelling),
        scored,
        at_site=False,
        detectors=detectors,
        more_labels=model_labelled,
    )
