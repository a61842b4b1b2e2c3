"""Fine-tunes a backbone on disc crops, for glaucoma and the cup-to-disc ratio together."""

from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.training.core.loop import Batch, Learner, Schedule, masked_mean
from ocuscreen.training.fundus.backbones import Backbone

LABEL_NOISE = 0.03
"""How often a label is taken to be wrong: some sets derive theirs from keywords."""
TYPICAL_CDR, CDR_SPREAD = 0.6, 0.12
READOUT_RATE = 0.3
"""The readout's learning rate, times its number of inputs."""


def glaucoma_loss(logits: Tensor, batch: Batch) -> Tensor:
    target = batch["glaucoma"] * (1 - 2 * LABEL_NOISE) + LABEL_NOISE
    return functional.binary_cross_entropy_with_logits(logits + batch["log_odds"], target)


class FineTuner(Learner):
    """Pooled features differ little from eye to eye, so they are normalised before the readout.

    The readout then settles during the warm-up, and the backbone is not dragged about by a
    readout that knows nothing yet.
    """

    def __init__(self, backbone: Backbone, schedule: Schedule) -> None:
        super().__init__()
        self.backbone = backbone
        self.readout_pace = READOUT_RATE / backbone.channels / schedule.learning_rate
        self.normalise = nn.BatchNorm1d(backbone.channels, affine=False)
        self.readout = nn.Linear(backbone.channels, 2)
        nn.init.zeros_(self.readout.weight)

    def pace(self, parameter_name: str) -> float:
        is_readout = "readout" in parameter_name
        return self.readout_pace if is_readout else self.backbone.pace(parameter_name)

    def forward(self, crops: Tensor) -> Tensor:
        outputs: Tensor = self.readout(self.normalise(self.backbone(crops).mean(1)))
        return outputs

    def loss(self, batch: Batch) -> Tensor:
        logits, cdr = self(batch["crop"]).unbind(1)
        miss = functional.smooth_l1_loss(
            cdr, (batch["cdr"] - TYPICAL_CDR) / CDR_SPREAD, reduction="none"
        )
        return glaucoma_loss(logits, batch) + 0.2 * masked_mean(miss, batch["cdr_known"])
