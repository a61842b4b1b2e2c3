"""A compressed frame: what it says about itself, which outranks the tags, and its samples.

pydicom's only decoder of lossless JPEG outside the GPL is GDCM, which aborts the whole process on
some damaged streams. So these go to libjpeg-turbo, CharLS and OpenJPEG, through imagecodecs.
"""

import io
import struct
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

import imagecodecs
import numpy as np
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

from ocuscreen.domain.arrays import Pixels
from ocuscreen.domain.errors import UnreadableImage

JPEG_START, J2K_START, JP2_START = b"\xff\xd8", b"\xff\x4f\xff\x51", b"\x00\x00\x00\x0cjP  "
END = b"\xff\xd9"
REDUCED_ABOVE_PIXELS = 8_000_000
"""Up to this a frame is cheap to decode whole, and gives just the pixels of any lossless copy."""
SCRAMBLED = (
    "the pixel data is labelled JPEG 2000 but is scrambled, as Zeiss Cirrus does in its own "
    "archive format; export the scan again as standard DICOM (Ophthalmic Tomography or "
    "Photography, uncompressed), or as PNG, TIFF or JPEG pictures"
)


class Codec(Enum):
    LOSSY_JPEG = auto()
    LOSSLESS_JPEG = auto()
    JPEG_LS = auto()
    JPEG_2000 = auto()


FRAME_MARKERS = {
    **dict.fromkeys((0xC0, 0xC1, 0xC2), Codec.LOSSY_JPEG),
    0xC3: Codec.LOSSLESS_JPEG,
    0xF7: Codec.JPEG_LS,
}
"""T.81 table B.1, and T.87 C.2.2."""


@dataclass(frozen=True)
class Codestream:
    data: bytes
    codec: Codec
    width: int
    height: int
    channels: int
    bits: int

    def samples(self) -> Pixels:
        """Decodes the frame.

        Lossy JPEG comes out as RGB. The others keep the colour space that the tags name.
        """
        if END not in self.data:  # the decoders would fill in the rest
            raise UnreadableImage("the DICOM file's pixel data is truncated")
        match self.codec:
            case Codec.LOSSY_JPEG:
                return imagecodecs.jpeg8_decode(self.data)
            case Codec.LOSSLESS_JPEG:
                space = "RGB" if self.channels == 3 else None
                return imagecodecs.jpeg8_decode(self.data, colorspace=space, outcolorspace=space)
            case Codec.JPEG_LS:
                return imagecodecs.jpegls_decode(self.data)
            case Codec.JPEG_2000:
                return imagecodecs.jpeg2k_decode(self.data, planar=False)

    def reduced_samples(self, side_px: int) -> Pixels | None:
        """A large JPEG 2000 frame at a lower resolution, whose shorter side is at least `side_px`.

        None where the frame must be decoded whole. Only Pillow has OpenJPEG skip resolutions.
        """
        sides = self.width, self.height
        is_large = self.codec == Codec.JPEG_2000 and self.width * self.height > REDUCED_ABOVE_PIXELS
        if not is_large or END not in self.data:
            return None
        for halvings in reversed(range(1, (min(sides) // side_px).bit_length())):
            # OpenJPEG rounds a reduced side up and Pillow to the nearest, and they must agree.
            if any(0 < side % 2**halvings < 2**halvings // 2 for side in sides):
                continue
            with suppress(OSError):  # the stream may have too few resolutions
                image = Jpeg2KImageFile(io.BytesIO(self.data))
                image.reduce = halvings
                samples: Pixels = np.asarray(image)
                # Pillow scales deep samples by their stated depth. If that is overstated they come
                # out dark, and the true depth cannot be told from a reduced picture's overshoot.
                is_bright = samples.max() > np.iinfo(samples.dtype).max // 2
                return samples if self.bits == 8 or is_bright else None
        return None


def read_codestream(frame: bytes, *, is_labelled_2000: bool) -> Codestream:
    """Reads a compressed frame's header, and no further."""
    if frame.startswith((J2K_START, JP2_START)) and (at := frame.find(J2K_START)) >= 0:
        right, bottom, left, top, channels, depth = struct.unpack_from(">4I16xHB", frame, at + 8)
        bits = (depth & 0x7F) + 1  # T.800 A.5.1
        return Codestream(frame, Codec.JPEG_2000, right - left, bottom - top, channels, bits)
    at = len(JPEG_START)
    while frame.startswith(JPEG_START) and frame[at : at + 1] == b"\xff":
        marker, length = struct.unpack_from(">BH", frame, at + 1)
        if codec := FRAME_MARKERS.get(marker):
            bits, height, width, channels = struct.unpack_from(">BHHB", frame, at + 4)
            return Codestream(frame, codec, width, height, channels, bits)
        at += 1 if marker == 0xFF else 2 + length
    if is_labelled_2000:
        raise UnreadableImage(SCRAMBLED)
    raise UnreadableImage("the DICOM file is damaged: its pixel data is not the JPEG that it names")
