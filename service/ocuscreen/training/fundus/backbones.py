"""Pretrained networks that turn a disc crop into a grid of feature vectors."""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from ocuscreen.imaging.geometry import aperture
from ocuscreen.training.core.layers import Standardise

CROP_PX = 168
CROP_DIAMETERS = 2.0
"""The crop's side in disc diameters: the framing of public disc-crop sets."""


class Backbone(nn.Module):
    """Gives batch x cell x channel. `cells` says where on a `grid` x `grid` map each cell lies."""

    channels: int
    grid: int
    cells: Tensor
    net: Any

    def __init__(self) -> None:
        super().__init__()
        self.standardise = Standardise(CROP_PX, round_view=True)

    def pace(self, parameter_name: str) -> float:
        return 1.0

    def traced(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The cells, and how much each drew on each place. A convolution's draws on its own."""
        return self(crops), torch.eye(len(self.cells), device=crops.device)


class Transformer(Backbone):
    """The first blocks of a vision transformer, over the patches in the crop's inscribed circle."""

    BLOCKS = 10
    FROZEN_BLOCKS = 3
    PACE_BY_BLOCK = 0.85

    def __init__(self, name: str) -> None:
        super().__init__()
        self.net = timm.create_model(name, pretrained=True, img_size=CROP_PX, num_classes=0)
        self.net.blocks = self.net.blocks[: self.BLOCKS]
        self.net.requires_grad_(False)
        self.net.blocks[self.FROZEN_BLOCKS :].requires_grad_(True)
        self.channels, self.grid = self.net.embed_dim, self.net.patch_embed.grid_size[0]
        cells = torch.from_numpy(aperture(self.grid)).flatten().nonzero()[:, 0]
        self.register_buffer("cells", cells, persistent=False)

    def pace(self, parameter_name: str) -> float:
        block = int(parameter_name.partition("blocks.")[2].partition(".")[0])
        return self.PACE_BY_BLOCK ** (self.BLOCKS - 1 - block)

    def forward(self, crops: Tensor) -> Tensor:
        return self._finish(self._before_last_block(crops))

    def traced(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The last block copies what it finds in the disc to every cell, by its attention."""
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
