"""A decoded image, with what its file says about it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import overload

from ocuscreen.domain.arrays import Pixels
from ocuscreen.imaging.layout import Panel


class Frames(Sequence[Pixels]):
    """B-scans that are decoded each time they are asked for, so that a volume is never held.

    Asking for a damaged one raises `UnreadableImage`. Threads may share the sequence.
    """

    def __init__(self, numbers: range, read: Callable[[int], Pixels]) -> None:
        self._numbers, self._read = numbers, read

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Pixels]:
        return map(self._read, self._numbers)

    @overload
    def __getitem__(self, index: int) -> Pixels: ...
    @overload
    def __getitem__(self, index: slice) -> "Frames": ...
    def __getitem__(self, index: int | slice) -> "Pixels | Frames":
        if isinstance(index, slice):
            return Frames(self._numbers[index], self._read)
        return self._read(self._numbers[index])


@dataclass(frozen=True)
class Picture:
    pixels: Pixels
    """Upright, at working size. Of a volume, the middle frame."""
    width: int
    height: int
    """Of the full-size image, in which results give their coordinates."""
    not_colour: bool = False
    """The file's tags rule out a colour photograph. They do not rule out OCT."""
    is_disc_crop: bool = False
    is_wide_field: bool = False
    frames: Sequence[Pixels] = ()
    """Full-size and grey, in 8 bits. Only DICOM tomography and grey multi-frame files have any."""
    spacing_um: tuple[float, float] | None = None
    """Axial and lateral: between the rows of a frame, and between its columns."""
    is_disc_scan: bool = False
    """By the file's codes."""
    is_called_disc_scan: bool = False
    """By its free text, which only tips the balance where the pixels leave a doubt."""
    has_others: bool = False
    """The file holds further pictures, which were not decoded."""
    panel: Panel | None = None
    """Where the B-scan lies in `pixels`, if they hold more than that."""

    @property
    def shrink(self) -> float:
        """Full-size pixels for each working pixel."""
        return self.width / int(self.pixels.shape[1])
