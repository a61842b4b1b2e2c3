"""Joins the B-scans of a scanner that sends one instance a frame."""

from collections.abc import Sequence
from dataclasses import replace

from ocuscreen.imaging.content import check_size
from ocuscreen.imaging.picture import Frames, Picture
from ocuscreen.screening.file import File


def series_of(files: Sequence[File]) -> list[list[File]]:
    """The files of each image, in order of first arrival, and a volume's by Instance Number."""
    groups: dict[object, list[File]] = {}
    for position, file in enumerate(files):
        key: object = position
        if (header := file.header) and header.is_tomography and header.frame_count == 1:
            key = header.source.series_uid, header.eye, header.is_disc_scan, header.spacing_um
        groups.setdefault(key, []).append(file)
    return [sorted(group, key=_instance_number) for group in groups.values()]


def picture_of_series(files: Sequence[File]) -> Picture:
    """One of the groups that `series_of` gives, as one picture."""
    middle = files[len(files) // 2].picture()
    if len(files) == 1:
        return middle
    check_size(middle.width, middle.height, len(files))
    return replace(middle, frames=Frames(range(len(files)), lambda n: files[n].picture().frames[0]))


def _instance_number(file: File) -> int:
    return (file.header and file.header.instance_number) or 0
