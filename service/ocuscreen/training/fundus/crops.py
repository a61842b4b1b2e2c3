"""Draws labelled disc crops, in a way that gives a network nothing for recognising a camera."""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np
import torch
from numpy.random import Generator
from sklearn.metrics import roc_auc_score

from ocuscreen.domain.arrays import Pixels
from ocuscreen.evaluation.data.manifest import Row, Split
from ocuscreen.imaging.geometry import Square, cut
from ocuscreen.progress import tracked
from ocuscreen.training.core.loop import (
    Figures,
    TrainingSample,
    device,
    mixed_precision,
    soft_labels,
)
from ocuscreen.training.core.sampling import Sampler
from ocuscreen.training.core.workspace import Workspace
from ocuscreen.training.fundus.augment import camera_augmentation, jitter, turn
from ocuscreen.training.fundus.backbones import CROP_PX, FineTuner

MAX_SOURCE_LOG_ODDS = 1.5


class GlaucomaCrops:
    """Draws one split's disc crops, each with its source's log odds, which the loss adds.

    What the camera says about prevalence is thereby already explained, and only the eye is left
    to learn from. With `teacher_logits`, a crop needs no label of its own.
    """

    def __init__(
        self,
        regions: Mapping[Row, Square],
        split: Split,
        workspace: Workspace,
        teacher_logits: Mapping[Row, float] | None = None,
    ) -> None:
        self.regions, self.workspace = regions, workspace
        self._teacher_logits = teacher_logits or {}
        self.sampler = Sampler(
            [row for row in regions if row.glaucoma is not None or row in self._teacher_logits],
            split,
            lambda row: (row.source, row.glaucoma),
            needs="a glaucoma label and a disc that can be found",
        )
        self.counts = Counter((row.source, row.glaucoma) for row in self.sampler.rows)

    def plain(self, rng: Generator) -> TrainingSample:
        row = self.sampler(rng)
        return self._labelled(row, cut(self.workspace.pixels(row), self.regions[row], CROP_PX))

    def augmented(self, rng: Generator) -> TrainingSample:
        row = self.sampler(rng)
        region = jitter(self.regions[row], rng, shift=0.025, zoom=0.16)
        # Which rim is thin matters, so up and down may swap but never become sideways.
        degrees = rng.normal(0, 12) + 180 * (rng.random() < 0.3)
        crop = turn(
            cut(self.workspace.pixels(row), region, CROP_PX),
            degrees,
            mirror=rng.random() < 0.5,
            stretch=np.exp(rng.normal(0, 0.03)),
        )
        return self._labelled(row, camera_augmentation(crop, rng) if rng.random() < 0.9 else crop)

    def measured(self, tuner: FineTuner) -> Figures:
        """The AUC on this split's crops, in each source that has both classes."""
        logits = crop_logits(tuner, {r: self.regions[r] for r in self.sampler.rows}, self.workspace)
        aucs = {}
        for source in sorted({row.source for row in logits}):
            if self.counts[source, True] and self.counts[source, False]:
                own = [row for row in logits if row.source == source]
                aucs[source] = roc_auc_score([r.glaucoma for r in own], [logits[r] for r in own])
        return {"glaucoma AUC": aucs}

    def _labelled(self, row: Row, crop: Pixels) -> TrainingSample:
        diseased, healthy = (self.counts[row.source, label] + 1e-6 for label in (True, False))
        log_odds = math.log(diseased / healthy) / 2  # the sampler draws by the root of a count
        offset = np.float32(np.clip(log_odds, -MAX_SOURCE_LOG_ODDS, MAX_SOURCE_LOG_ODDS))
        target = np.array(row.glaucoma, np.float32)
        if row in self._teacher_logits:
            target = soft_labels(target, np.array(self._teacher_logits[row] + offset))
        return {
            "crop": crop,
            "glaucoma": target,
            "log_odds": offset,
            "cdr": np.float32(row.vertical_cdr or 0),
            "cdr_known": np.float32(row.vertical_cdr is not None),
        }


@torch.no_grad()
def crop_logits(
    tuner: FineTuner, regions: Mapping[Row, Square], workspace: Workspace
) -> dict[Row, float]:
    """Each crop's glaucoma logit: the mean over the crop and its mirror image."""
    logits = {}
    for row in tracked(list(regions), "reading discs"):
        crop = cut(workspace.pixels(row), regions[row], CROP_PX)
        with mixed_precision():
            outputs = tuner.eval()(torch.from_numpy(np.stack([crop, crop[:, ::-1]])).to(device()))
        logits[row] = outputs[:, 0].float().mean().item()
    return logits
