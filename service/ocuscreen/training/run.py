"""From a recipe and a manifest to a calibrated bundle."""

from collections import Counter
from collections.abc import Sequence

import torch

from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.fitting import calibrated
from ocuscreen.evaluation.manifest import Row
from ocuscreen.evaluation.scoring import score
from ocuscreen.inference.bundle import Bundle, Calibration, Training
from ocuscreen.inference.fundus import FundusBundle, FundusDescription, Preprocessing
from ocuscreen.screening.structure import FEATURE_COUNT
from ocuscreen.training.backbones import CROP_DIAMETERS, CROP_PX, Transformer
from ocuscreen.training.disc import DiscNetwork
from ocuscreen.training.export import export
from ocuscreen.training.outline import OutlineNetwork
from ocuscreen.training.recipes import Recipe
from ocuscreen.training.stages import Stages
from ocuscreen.training.whole import SIZE_PX, WholeNetwork, teaches_whole
from ocuscreen.training.workspace import Workspace

VALIDATION_SHARE = 0.2


def train(
    name: str,
    recipe: Recipe,
    manifest: Sequence[Row],
    workspace: Workspace,
    *,
    version: str,
    leave_out: Sequence[str] = (),
) -> FundusBundle:
    rows = _learnable(manifest, leave_out)
    stages = Stages(recipe, rows, workspace)
    whole, after_whole = stages.whole()
    regions = stages.regions(whole, after_whole)
    outliner, after_outline = stages.outline(regions, after_whole)
    members = []
    for seed in range(workspace.seed, workspace.seed + recipe.members):
        backbone, after_backbone = stages.backbone(regions, after_whole, seed)
        after = [after_outline, after_backbone]
        members.append(stages.member(regions, backbone, outliner, after, seed))

    used = [row for row in rows if row.split == "train" and (row in regions or teaches_whole(row))]
    description = FundusDescription(
        version=version,
        preprocessing=Preprocessing(
            whole_px=SIZE_PX, crop_px=CROP_PX, crop_diameters=CROP_DIAMETERS
        ),
        findings={Finding.GLAUCOMA: Calibration()},
        training=Training(
            recipe=name,
            summary=recipe.summary,
            seed=workspace.seed,
            images_by_source=dict(sorted(Counter(row.source for row in used).items())),
            left_out=list(leave_out),
            stages=stages.records,
        ),
    )
    bundle = Bundle(description, graphs(whole, outliner, DiscNetwork(members)))
    # Thresholds are fitted on what the exported graphs say through the serving code.
    validation = [row for row in rows if row.split == "validation" and row.glaucoma is not None]
    return calibrated(bundle, score(validation, bundle), at_site=False)


def graphs(whole: WholeNetwork, outliner: OutlineNetwork, disc: DiscNetwork) -> dict[str, bytes]:
    def pictures(size: int) -> torch.Tensor:
        return torch.zeros(2, size, size, 3, dtype=torch.uint8)

    inputs = {"crops": pictures(CROP_PX), "structure": torch.zeros(2, FEATURE_COUNT)}
    return {
        "whole.onnx": export(
            whole, {"pixels": pictures(SIZE_PX)}, ["modality", "right_eye", "disc_found", "disc"]
        ),
        "outline.onnx": export(outliner, {"crops": pictures(CROP_PX)}, ["regions"]),
        "disc.onnx": export(
            disc,
            inputs,
            list(disc.cpu().eval()(*inputs.values())),
            quantised=any(isinstance(part, Transformer) for part in disc.modules()),
        ),
    }


def _learnable(manifest: Sequence[Row], leave_out: Sequence[str]) -> list[Row]:
    """The train and validation rows. Those with no split are given one, by patient."""
    if unknown := set(leave_out) - {row.source for row in manifest}:
        raise InvalidManifest(f"the manifest has no source named '{min(unknown)}'")
    return [
        row
        if row.split
        else row.model_copy(
            update={"split": "validation" if row.falls_in(VALIDATION_SHARE) else "train"}
        )
        for row in manifest
        if row.source not in leave_out and row.split not in ("test", "external")
    ]
