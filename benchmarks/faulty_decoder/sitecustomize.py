"""Gives Pillow faults, in each process that has this folder on its PYTHONPATH.

No file is known to crash or hang a decoder, so a picture's width stands for the fault.
"""

import ctypes
import os
import resource
import signal

from PIL.JpegImagePlugin import JpegImageFile

FAULTS = {
    331: lambda: ctypes.string_at(0),
    332: lambda: ctypes.PyDLL(None).sleep(3600),  # with the GIL held
    333: lambda: os.kill(os.getpid(), signal.SIGKILL),  # as when memory runs out
}

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
draft = JpegImageFile.draft  # the first step in decoding any JPEG
JpegImageFile.draft = lambda image, *to: FAULTS.get(image.width, lambda: draft(image, *to))()
