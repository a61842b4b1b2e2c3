"""Pretrained networks that turn a disc crop into feature vectors, and their fine-tuning."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.imaging.geometry import aperture
from ocuscreen.training.core.layers import Standardise
from ocuscreen.training.core.loop import Batch, Learner, Schedule, masked_mean

CROP_PX = 168
CROP_DIAMETERS = 2.0
"""The crop's side in disc diameters: the framing of public disc-crop sets."""
LABEL_NOISE = 0.03
"""How often a label is taken to be wrong: some sets derive theirs from keywords."""
TYPICAL_CDR, CDR_SPREAD = 0.6, 0.12
READOUT_RATE = 0.3
"""The readout's learning rate, times its number of inputs."""


class Backbone(nn.Module):
    """Turns crops into batch x cell x channel. `cells` places each on a `grid` x `grid` map."""

    channels: int
    grid: int
    cells: Tensor
    net: Any

    def __init__(self) -> None:
        super().__init__()
        self.standardise = Standardise(CROP_PX, round_view=True)

    def lr_scale(self, parameter_name: str) -> float:
        return 1.0

    def with_attention(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The cells, and how much each drew on each place. A convolution's draws on its own."""
        return self(crops), torch.eye(len(self.cells), device=crops.device)


class Transformer(Backbone):
    """The first blocks of a vision transformer, over the patches in the crop's inscribed circle."""

    BLOCKS = 10
    FROZEN_BLOCKS = 3
    LAYER_DECAY = 0.85

    def __init__(self, name: str) -> None:
        super().__init__()
        self.net = timm.create_model(name, pretrained=True, img_size=CROP_PX, num_classes=0)
        self.net.blocks = self.net.blocks[: self.BLOCKS]
        self.net.requires_grad_(False)
        self.net.blocks[self.FROZEN_BLOCKS :].requires_grad_(True)
        self.channels, self.grid = self.net.embed_dim, self.net.patch_embed.grid_size[0]
        cells = torch.from_numpy(aperture(self.grid)).flatten().nonzero()[:, 0]
        self.register_buffer("cells", cells, persistent=False)

    def lr_scale(self, parameter_name: str) -> float:
        block = int(parameter_name.partition("blocks.")[2].partition(".")[0])
        return self.LAYER_DECAY ** (self.BLOCKS - 1 - block)

    def forward(self, crops: Tensor) -> Tensor:
        return self._finish(self._before_last_block(crops))

    def with_attention(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The cells, and the last block's attention, by which it copies the disc to every cell."""
        tokens, last = self._before_last_block(crops), self.net.blocks[-1]
        projections = last.attn.qkv(last.norm1(tokens)).unflatten(2, (3, last.attn.num_heads, -1))
        queries, keys, _ = projections.permute(2, 0, 3, 1, 4)
        heads = (queries @ keys.transpose(2, 3) * last.attn.scale).softmax(3).unbind(1)
        attention = sum(heads[1:], heads[0]) / len(heads)  # mean()'s last bit varies with the batch
        return self._finish(tokens), attention[:, 1:, 1:]

    def _before_last_block(self, crops: Tensor) -> Tensor:
        patches = self.net.patch_embed(self.standardise(crops)) + self.net.pos_embed[:, 1:]
        summary = self.net.cls_token + self.net.pos_embed[:, :1]
        tokens = torch.cat([summary.expand(crops.shape[0], -1, -1), patches[:, self.cells]], dim=1)
        for block in list(self.net.blocks)[:-1]:
            tokens = block(tokens)
        return tokens

    def _finish(self, tokens: Tensor) -> Tensor:
        # The stock final norm was learnt for a later block, which is cut off.
        return nn.functional.layer_norm(self.net.blocks[-1](tokens)[:, 1:], (self.channels,))


class Convolutional(Backbone):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.net = timm.create_model(name, pretrained=True, num_classes=0)
        self.channels, self.grid = self.net.num_features, -(-CROP_PX // 32)
        self.register_buffer("cells", torch.arange(self.grid**2), persistent=False)

    def forward(self, crops: Tensor) -> Tensor:
        maps: Tensor = self.net.forward_features(self.standardise(crops))
        return maps.flatten(2).transpose(1, 2)


def pretrained(name: str) -> Backbone:
    """A backbone by its timm name."""
    return Transformer(name) if name.startswith("vit") else Convolutional(name)


def glaucoma_loss(logits: Tensor, batch: Batch) -> Tensor:
    target = batch["glaucoma"] * (1 - 2 * LABEL_NOISE) + LABEL_NOISE
    return functional.binary_cross_entropy_with_logits(logits + batch["log_odds"], target)


class FineTuner(Learner):
    """Trains a backbone for glaucoma and the cup-to-disc ratio together.

    Pooled features differ little from eye to eye, so they are normalised before the readout. The
    readout then settles during the warm-up, and the backbone is not dragged about by a readout
    that knows nothing yet.
    """

    def __init__(self, backbone: Backbone, schedule: Schedule) -> None:
        super().__init__()
        self.backbone = backbone
        self.readout_lr_scale = READOUT_RATE / backbone.channels / schedule.learning_rate
        self.normalise = nn.BatchNorm1d(backbone.channels, affine=False)
        self.readout = nn.Linear(backbone.channels, 2)
        nn.init.zeros_(self.readout.weight)

    def lr_scale(self, parameter_name: str) -> float:
        is_readout = "readout" in parameter_name
        return self.readout_lr_scale if is_readout else self.backbone.lr_scale(parameter_name)

    def forward(self, crops: Tensor) -> Tensor:
        outputs: Tensor = self.readout(self.normalise(self.backbone(crops).mean(1)))
        return outputs

    def loss(self, batch: Batch) -> Tensor:
        logits, cdr = self(batch["crop"]).unbind(1)
        miss = functional.smooth_l1_loss(
            cdr, (batch["cdr"] - TYPICAL_CDR) / CDR_SPREAD, reduction="none"
        )
        return glaucoma_loss(logits, batch) + 0.2 * masked_mean(miss, batch["cdr_known"])
