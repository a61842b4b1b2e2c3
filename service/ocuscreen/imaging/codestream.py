"""What a compressed frame says about itself. Decoders go by this, whatever the tags say."""

import struct
from dataclasses import dataclass

from ocuscreen.domain.errors import UnreadableImage

JPEG_START, J2K_START, JP2_START = b"\xff\xd8", b"\xff\x4f\xff\x51", b"\x00\x00\x00\x0cjP  "
LOSSY_FRAMES = {0xC0, 0xC1, 0xC2}
OTHER_FRAMES = {0xC3, 0xF7}
"""Start-of-frame markers: lossless (T.81 table B.1), and JPEG-LS (T.87 C.2.2)."""
SCRAMBLED = (
    "the pixel data is labelled JPEG 2000 but is scrambled, as Zeiss Cirrus does in its own "
    "archive format; export the scan again as standard DICOM (Ophthalmic Tomography or "
    "Photography, uncompressed), or as PNG, TIFF or JPEG pictures"
)


@dataclass(frozen=True)
class Codestream:
    width: int
    height: int
    samples: int
    bits: int
    is_plain_jpeg: bool = False


def describe_jpeg(frame: bytes) -> Codestream:
    at = len(JPEG_START)
    while frame.startswith(JPEG_START) and frame[at : at + 1] == b"\xff":
        marker, length = struct.unpack_from(">BH", frame, at + 1)
        if marker in LOSSY_FRAMES | OTHER_FRAMES:
            bits, height, width, samples = struct.unpack_from(">BHHB", frame, at + 4)
            return Codestream(width, height, samples, bits, marker in LOSSY_FRAMES and bits == 8)
        at += 1 if marker == 0xFF else 2 + length
    raise UnreadableImage("the DICOM file is damaged: its pixel data is not the JPEG it names")


def describe_jpeg_2000(frame: bytes) -> Codestream:
    at = frame.find(J2K_START)
    if at < 0 or not frame.startswith((J2K_START, JP2_START)):
        raise UnreadableImage(SCRAMBLED)
    right, bottom, left, top, samples, depth = struct.unpack_from(">4I16xHB", frame, at + 8)
    return Codestream(right - left, bottom - top, samples, (depth & 0x7F) + 1)  # T.800 A.5.1
