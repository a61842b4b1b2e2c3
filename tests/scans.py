"""B-scans for tests: drawn ones whose geometry is known, and public ones."""

from functools import cache

import cv2
import numpy as np

from ocuscreen.evaluation.scoring import picture_of
from tests.outside import public_rows

LAYERS = [(0, 10, 170), (10, 40, 100), (40, 62, 45), (62, 74, 210), (74, 100, 70)]
"""From, to and grey level: nerve fibres, inner and outer retina, pigment epithelium, choroid."""
EPITHELIUM = 68


def surface(tilt=0.0, sag=0.0):
    across = np.linspace(-1, 1, 512)
    return 190 + tilt * across - sag * across**2


def drawn(tilt=0.0, sag=0.0, *, druse=False, cyst=False, seed=0):
    """512 by 496, with a lesion at column 350."""
    depth = np.arange(496)[:, None] - surface(tilt, sag)
    across = np.arange(512) - 350
    if druse:
        depth = depth + 24 * np.exp(-((across / 22) ** 2)) * (depth > 30)
    scan = np.full(depth.shape, 15.0)
    for start, end, level in LAYERS:
        scan[(depth >= start) & (depth < end)] = level
    if cyst:
        scan[np.hypot(across / 2, depth - 30) < 17] = 10
    speckle = np.random.default_rng(seed).normal(0, 6, scan.shape)
    return (cv2.GaussianBlur(scan, (0, 0), 1) + speckle).clip(0, 240).astype(np.uint8)


@cache
def public_scans(note, source="kermany"):
    """That class's test scans, in grey."""
    rows = [row for row in public_rows() if (row.source, row.split) == (source, "test")]
    chosen = [row for row in rows if dict(row.cells)["note"] == note]
    return [picture_of(row).pixels[..., 1].copy() for row in chosen]
