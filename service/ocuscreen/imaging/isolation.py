"""Decodes images in child processes, so that a file that hangs or crashes a decoder fails alone.

A native decoder cannot be interrupted from Python, and its crash would end the whole service.
"""

import faulthandler
import hashlib
import os
import pickle  # only over the pipes to our own children
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

import cv2
import joblib
import structlog

from ocuscreen.domain.errors import OcuscreenError, UnreadableImage
from ocuscreen.imaging.colour import WORKING_SIDE_PX
from ocuscreen.imaging.file import File
from ocuscreen.imaging.picture import Frames, Picture

LIMIT_SECONDS, SECONDS_PER_MIB = 20, 0.5
"""For a picture or a frame. A large file has longer."""
TRIES = 2
"""Once, a child's death may have come from outside."""
HANGS = "the file hangs the image decoder; export it again"
CRASHES = "the file crashes the image decoder; export it again"
KILLED = -9
"""By SIGKILL, which is how the kernel ends a process when memory runs out."""
OPEN_SECONDS = 1
"""How long a child keeps a volume open for its further frames. An erased file must not linger."""
PIPE_BYTES = 2**20
log = structlog.get_logger()


class IsolatedFile(File):
    """A file on disk, whose pixels are decoded by this process's decoders."""

    def picture(self, side_px: int = WORKING_SIDE_PX) -> Picture:
        assert isinstance(self.content, Path)
        picture, count = cast(tuple[Picture, int], decoders.decode(self.content, side_px, None))
        if count > 1:
            read = partial(decoders.decode, self.content, side_px)
            return replace(picture, frames=Frames(range(count), read))
        return picture


@dataclass(frozen=True)
class _Request:
    path: Path
    side_px: int
    frame: int | None
    seconds: float


class _Decoder:
    """One child process. It ends by itself when this one does."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL  # what it prints may quote a header
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere)
        assert self._process.stdin and self._process.stdout  # noqa: PT018
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._is_ready = False

    def await_start(self) -> None:
        if not (self._is_ready or self._replies.read(1)):
            raise OSError(f"an image decoder did not start (status {self.end()})")
        self._is_ready = True

    def ask(self, request: _Request) -> Any:
        """The child's reply, which may be an exception. None if it has died."""
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            _send(self._requests, request)
            return pickle.load(self._replies)
        return None

    def end(self) -> int:
        with suppress(OSError), self._process:
            pass
        return self._process.wait()


class Decoders:
    """A pool of child processes, which are started as they are needed. Safe to share."""

    def __init__(self) -> None:
        self._idle: list[_Decoder] = []
        self._room = threading.Semaphore(2 * joblib.cpu_count())
        self._faults: dict[int, dict[str, str]] = {}
        """Of the files that are known to be fatal, by their size and then their digest."""

    def warm(self) -> None:
        """Starts two, so that the first patient's pictures do not wait for them."""
        self._idle += [_Decoder(), _Decoder()]

    def decode(self, path: Path, side_px: int, frame: int | None) -> Any:
        """A frame; or else the picture, without a volume's frames, and how many those are."""
        size = path.stat().st_size
        if size in self._faults and (fault := self._faults[size].get(_digest(path))):
            raise UnreadableImage(fault)
        request = _Request(path, side_px, frame, LIMIT_SECONDS + SECONDS_PER_MIB * size / 2**20)
        with self._room:
            reply = self._ask(request)
        if isinstance(reply, str):
            self._faults.setdefault(size, {})[_digest(path)] = reply
            log.error("a file is unreadable", cause=reply)
            raise UnreadableImage(reply)
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _ask(self, request: _Request) -> Any:
        """A child's reply, or else what is wrong with the file."""
        for attempt in range(TRIES):
            decoder = self._take() if not attempt else _Decoder()
            decoder.await_start()
            started = time.monotonic()
            if (reply := decoder.ask(request)) is not None:
                self._idle.append(decoder)
                return reply
            status = decoder.end()
            if time.monotonic() - started >= request.seconds:
                return HANGS
        return MemoryError("an image decoder was killed") if status == KILLED else CRASHES

    def _take(self) -> _Decoder:
        try:
            return self._idle.pop()
        except IndexError:
            return _Decoder()


decoders = Decoders()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def serve() -> None:
    """A child's life: it answers requests until its parent has gone."""
    for number in (signal.SIGINT, signal.SIGTERM):  # they reach the group while the parent drains
        signal.signal(number, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library may print
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # each read of a small pipe makes the parent wait for its GIL
            fcntl.fcntl(replies, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    cv2.setNumThreads(1)
    import ocuscreen.imaging.pixel_data  # noqa: F401 (so that its loading is no file's time)

    replies.write(b"\0")
    replies.flush()
    volumes: dict[Path, Picture] = {}
    while True:
        request: _Request = pickle.load(sys.stdin.buffer)
        # Its watchdog is a thread in C, which ends the process even if a decoder holds the GIL.
        faulthandler.dump_traceback_later(request.seconds, exit=True)
        reply = _answer(request, volumes)
        faulthandler.cancel_dump_traceback_later()
        _send(replies, reply)


def _answer(request: _Request, volumes: dict[Path, Picture]) -> object:
    try:
        picture = volumes.get(request.path) if request.frame is not None else None
        picture = picture or File.of("the file", request.path).picture(request.side_px)
        if (count := len(picture.frames)) <= 1:
            return picture, count
        if request.path not in volumes:
            volumes[request.path] = picture
            threading.Timer(OPEN_SECONDS, volumes.pop, [request.path]).start()
        if request.frame is None:
            return replace(picture, frames=()), count
        return picture.frames[request.frame]
    except (OcuscreenError, OSError) as error:
        return error
    except MemoryError:
        return MemoryError()
    except Exception as error:  # raised again in the parent; its text may quote the file
        return RuntimeError(f"decoding failed with {type(error).__name__}")
