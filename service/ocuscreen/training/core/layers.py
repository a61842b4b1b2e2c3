"""Pieces that the networks share."""

import logging
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from ocuscreen.imaging.geometry import aperture


class Standardise(nn.Module):
    """Turns 8-bit RGB rows into network input, less each picture's colour cast and contrast.

    A `round_view` keeps only the inscribed circle, which holds the same tissue at any rotation.
    """

    window: Tensor

    def __init__(self, size: int, *, round_view: bool) -> None:
        super().__init__()
        window = torch.from_numpy(aperture(size, 1.0 if round_view else 2.0)).float()
        self.register_buffer("window", window, persistent=False)
        self.share = float(window.mean())

    def forward(self, pixels: Tensor) -> Tensor:
        light = pixels.permute(0, 3, 1, 2).float() / 255 * self.window
        light = (light - light.mean((2, 3), keepdim=True) / self.share) * self.window
        spread = ((light * light).mean((2, 3), keepdim=True) / self.share).sqrt()
        return light / (spread + 0.03)  # the floor keeps a blank channel's noise small


class Pyramid(nn.Module):
    """A MobileNetV3 whose coarse maps are merged into a finer one."""

    def __init__(self, levels: tuple[int, ...], width: int) -> None:
        super().__init__()
        logging.getLogger("timm").setLevel(logging.ERROR)  # it warns of the unused classifier
        encoder: Any = timm.create_model(
            "mobilenetv3_large_100.ra_in1k", pretrained=True, features_only=True, out_indices=levels
        )
        self.encoder, channels = encoder, encoder.feature_info.channels()
        self.coarsest_channels: int = channels[-1]
        self.lateral = nn.ModuleList(nn.Conv2d(count, width, 1) for count in channels)
        self.merge = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU()
            )
            for _ in channels[1:]
        )

    def forward(self, light: Tensor) -> tuple[Tensor, Tensor]:
        """The merged map, and the encoder's coarsest."""
        maps = self.encoder(light)
        merged = self.lateral[-1](maps[-1])
        for level in reversed(range(len(self.merge))):
            coarse = functional.interpolate(merged, maps[level].shape[2:], mode="bilinear")
            merged = self.merge[level](self.lateral[level](maps[level]) + coarse)
        return merged, maps[-1]
