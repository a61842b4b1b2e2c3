"""Takes B-scans through the network, to raw evidence that no threshold has cut."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from itertools import chain

import cv2
import numpy as np

from ocuscreen.domain.arrays import Floats, Pixels
from ocuscreen.imaging.bscan import Band, Retina, clean, find_retina, flatten, levelled
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.gate import Sign
from ocuscreen.inference.oct import GRAPH, RETINA, OctDescription
from ocuscreen.inference.runtime import Runner
from ocuscreen.screening.gate import Gate, Signs

FRAMES_AT_ONCE = 4
JUDGED_AT = (0.25, 0.5, 0.75)
"""The places in a volume whose frames the gate judges it by."""
NEARLY_USUAL = 0.5
"""The headroom from being foreign that an inverted retina keeps, and other pictures do not."""


@dataclass(frozen=True)
class FrameReading:
    band: Band
    """In the full-size scan."""
    thickness_px: float
    coverage: float
    contrast: float
    """Grey levels between the vitreous and the brightest layer."""
    noise: float
    """The speckle's standard deviation after flattening, in the same grey levels."""
    logits: Mapping[str, Floats]
    """By output, one for each dropout pass."""
    maps: Mapping[str, Floats]
    novelty: float

    @property
    def shows_retina(self) -> bool:
        return bool(self.logits[RETINA].mean() >= 0)


@dataclass(frozen=True)
class ScanReading:
    """One B-scan, or a volume's in their order."""

    frames: Sequence[FrameReading]
    tagged_as_disc: bool
    width: int
    height: int
    called_disc: bool = False
    """By the file's free text."""
    signs: Signs = field(default_factory=Signs)

    @property
    def is_upside_down(self) -> bool:
        return Sign.UPSIDE_DOWN in self.signs and self.signs.headroom[Sign.FOREIGN] > NEARLY_USUAL

    @property
    def shows_retina(self) -> bool:
        return (
            self.tagged_as_disc or self.is_upside_down or any(f.shows_retina for f in self.frames)
        )


class ScanReader:
    def __init__(self, networks: Runner, description: OctDescription, gate: Gate) -> None:
        self._networks, self._description, self._gate = networks, description, gate

    def __call__(self, picture: Picture, workers: Executor | None = None) -> ScanReading:
        """Reads a scan, a few frames at a time.

        `workers` must not be the pool that runs this call.
        """
        panel = picture.panel
        scans = picture.frames or [panel.of(picture.pixels) if panel else picture.pixels]
        shrink = 1.0 if picture.frames else picture.shrink
        corner = (panel.left, panel.top) if panel else (0, 0)
        judged = sorted({int(share * len(scans)) for share in JUDGED_AT})
        signs = self._gate.scan([levelled(*self._flat(scans[number])) for number in judged])
        parts = (workers.map if workers else map)(
            lambda start: self._read(scans[start : start + FRAMES_AT_ONCE], corner, shrink),
            range(0, len(scans), FRAMES_AT_ONCE),
        )
        frames, size = list(chain.from_iterable(parts)), (picture.width, picture.height)
        return ScanReading(frames, picture.is_disc_scan, *size, picture.is_called_disc_scan, signs)

    def _read(
        self, scans: Sequence[Pixels], corner: tuple[int, int], shrink: float
    ) -> list[FrameReading]:
        found = [self._flat(scan) for scan in scans]
        views = np.stack([levelled(flat, retina) for flat, retina in found])
        outputs, names = self._networks.run(GRAPH, scans=views), self._description.outputs
        return [
            FrameReading(
                band=retina.band.moved(*corner).scaled(shrink),
                thickness_px=retina.thickness_px * shrink,
                coverage=retina.coverage,
                contrast=retina.peak - retina.background,
                noise=_noise(flat),
                logits=dict(zip(names, outputs["logits"][n], strict=True)),
                maps=dict(zip(names, outputs["maps"][n], strict=True)),
                novelty=float(outputs["novelty"][n]),
            )
            for n, (flat, retina) in enumerate(found)
        ]

    def _flat(self, scan: Pixels) -> tuple[Pixels, Retina]:
        grey = clean(scan)
        retina, sizes = find_retina(grey), self._description
        return flatten(grey, retina.band, sizes.width_px, sizes.height_px), retina


def _noise(flat: Pixels) -> float:
    """Measures speckle along the layers, where a healthy or a diseased retina changes slowly."""
    light = flat.astype(np.float32)
    return float((light - cv2.blur(light, (7, 1))).std())
