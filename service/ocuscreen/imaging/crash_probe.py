"""Finds the files that crash a native decoder, by decoding them in a process of their own."""

import json
import os
import subprocess
import sys
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ocuscreen.domain.errors import UnreadableImage
from ocuscreen.imaging.file import File
from ocuscreen.imaging.picture import Picture

TRIES = 2
"""Once, the signal may have come from outside."""


class QuarantinedFile(File):
    """A file that is never decoded again."""

    def picture(self, side_px: int = 0) -> Picture:
        raise UnreadableImage("the file crashes the image decoder; export it again")


def crashing(paths: Sequence[Path]) -> Iterator[Path]:
    left, deaths = list(paths), Counter[Path]()
    while left:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps(list(map(str, left))).encode(),
            capture_output=True,
        )
        if child.returncode >= 0:
            return
        begun = child.stdout.count(b"\0")
        left = left[max(0, begun - 1) :]
        deaths[left[0]] += 1
        if deaths[left[0]] == TRIES:
            suspect = left.pop(0)
            if begun:
                yield suspect


def _decode(paths: Sequence[str]) -> None:
    for path in paths:
        print(end="\0", flush=True)
        with suppress(Exception):  # an error is for the screener to report
            deque(File.of(path, Path(path)).picture().frames, maxlen=0)


if __name__ == "__main__":
    _decode(json.load(sys.stdin))
    os._exit(0)  # or a library's crash at exit would be blamed on the last file
