"""Decodes a DICOM object's pixels a frame at a time, around the traps of real devices."""

import io
import threading
import weakref
from itertools import accumulate
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from pydicom import uid
from pydicom.encaps import (
    encapsulate,
    generate_fragmented_frames,
    generate_fragments,
    parse_basic_offsets,
)
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut

from ocuscreen.domain.arrays import Pixels
from ocuscreen.domain.errors import UnreadableImage
from ocuscreen.imaging.codestream import Codec, read_codestream
from ocuscreen.imaging.colour import (
    looks_like_ybr,
    stretched,
    to_eight_bits,
    working_pixels,
)
from ocuscreen.imaging.content import Content, blaming_memory_first, check_size
from ocuscreen.imaging.dicom import Instance, as_unreadable, open_dataset
from ocuscreen.imaging.jpeg import decode_jpeg
from ocuscreen.imaging.picture import Frames, Picture
from ocuscreen.imaging.tags import text

JPEG_2000_SYNTAXES = {
    uid.JPEG2000Lossless,
    uid.JPEG2000,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.HTJ2K,
}
SYNTAXES = {
    *uid.UncompressedTransferSyntaxes,
    uid.RLELossless,
    uid.JPEGBaseline8Bit,
    uid.JPEGExtended12Bit,
    uid.JPEGLossless,
    uid.JPEGLosslessSV1,
    *uid.JPEGLSTransferSyntaxes,
    *JPEG_2000_SYNTAXES,
}
ITEM, DELIMITER, ITEM_HEADER_BYTES = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0", 8  # PS3.5 A.4
TRUNCATED = "the DICOM file is truncated or has no pixel data"
UNUSUAL = "the DICOM file is damaged, or has pixels of a kind that is not read ({} x {} bits)"
FULL_SIZE = "full_size"
"""In the `info` of an image that was decoded smaller than it is."""
HALF_CHROMA = "YBR_FULL_422"
MAX_TINT = 4
"""Mean levels between the channels of a grey picture that was saved in colour."""


def read_picture(content: Content, instance: Instance, side_px: int) -> Picture:
    header, source = instance.header, _PixelData(content, instance)
    middle, size = source.image(header.frame_count // 2, None if header.is_tomography else side_px)
    pixels = working_pixels(middle, side_px)
    frames: Frames | tuple[Pixels, ...] = ()
    if header.frame_count > 1:
        if not header.is_tomography and np.ptp(pixels, axis=2).mean() > MAX_TINT:
            raise UnreadableImage(
                f"the DICOM file has {header.frame_count} frames; "
                "send each photograph as its own instance"
            )
        frames = Frames(range(header.frame_count), source.grey)
    elif header.is_tomography:
        frames = (np.asarray(middle.convert("L")),)
    return Picture(
        pixels,
        *size,
        not_colour=header.not_colour,
        is_wide_field=header.is_wide_field,
        frames=frames,
        spacing_um=header.spacing_um,
        is_disc_scan=header.is_disc_scan,
        is_called_disc_scan=header.is_called_disc_scan,
    )


class _PixelData:
    """Decodes an object's frames.

    Keeps the file open for as long as a picture may ask for frames.
    """

    def __init__(self, content: Content, instance: Instance) -> None:
        if not instance.pixels or instance.pixels.length == 0:
            raise UnreadableImage(TRUNCATED)
        self._dataset, self._header = instance.dataset, instance.header
        self._place, self._count = instance.pixels, instance.header.frame_count
        self._lock = threading.Lock()
        with as_unreadable():
            self._syntax = uid.UID(self._dataset.file_meta.TransferSyntaxUID)
            if self._syntax not in SYNTAXES:
                raise UnreadableImage(
                    f"pixels in the transfer syntax '{self._syntax.name}' cannot be read; export "
                    "the image as uncompressed, JPEG, JPEG-LS or JPEG 2000 DICOM"
                )
            self._options = self._described()
            check_size(self._options["columns"], self._options["rows"], self._count)
            self._stream = open_dataset(content)
            weakref.finalize(self, self._stream.close)
            self._edges = self._frame_edges() if self._syntax.is_compressed else []

    def grey(self, index: int) -> Pixels:
        return np.asarray(self.image(index)[0].convert("L"))

    def image(self, index: int, side_px: int | None = None) -> tuple[Image.Image, tuple[int, int]]:
        """One frame in 8 bits, and its full size. It may be decoded as small as `side_px`."""
        pixels = self._options["columns"] * self._options["rows"]
        with as_unreadable(), blaming_memory_first(pixels):
            is_compressed = self._syntax.is_compressed
            image = self._decoded(index, side_px) if is_compressed else self._native(index)
            size = image.info.get(FULL_SIZE, image.size)
            image.load()
            if self._options["photometric_interpretation"] == "MONOCHROME1":
                image = ImageOps.invert(image)
            if profile := self._dataset.get("ICCProfile"):
                image.info["icc_profile"] = profile
            return image, size

    def _described(self) -> dict[str, Any]:
        """The Image Pixel module as pydicom's decoders take it, with the usual gaps filled."""
        dataset = self._dataset
        samples, bits = dataset.get("SamplesPerPixel") or 1, dataset.BitsAllocated
        if samples not in (1, 3) or bits not in (8, 16, 32):
            raise UnreadableImage(UNUSUAL.format(samples, bits))
        colours = text(dataset, "PhotometricInterpretation")
        is_planar = dataset.get("PlanarConfiguration") and not self._syntax.is_compressed
        return {
            "rows": int(dataset.Rows),
            "columns": int(dataset.Columns),
            "number_of_frames": self._count,
            "samples_per_pixel": samples,
            "bits_allocated": bits,
            "bits_stored": dataset.get("BitsStored") or bits,
            "pixel_representation": dataset.get("PixelRepresentation") or 0,
            "photometric_interpretation": colours or ("RGB" if samples == 3 else "MONOCHROME2"),
            "planar_configuration": int(bool(is_planar)),
            "pixel_keyword": "PixelData",
            "pixel_vr": self._place.vr,
        }

    def _native(self, index: int) -> Image.Image:
        options, start = dict(self._options), self._place.start
        colours = options["photometric_interpretation"]
        needed = self._count * options["rows"] * options["columns"] * options["samples_per_pixel"]
        needed *= options["bits_allocated"] // 8
        with self._lock:
            present = min(self._place.length or 0, self._stream.seek(0, io.SEEK_END) - start)
            if colours == HALF_CHROMA and present < needed:
                needed, colours = needed * 2 // 3, "YBR_FULL"
            elif colours.startswith("YBR"):
                options["photometric_interpretation"] = "RGB"  # laid out as that is
            if present < needed:
                raise UnreadableImage(TRUNCATED)
            self._stream.seek(start)
            samples, _ = get_decoder(self._syntax).as_array(
                self._stream, index=index, raw=True, **options
            )
        return self._shown(samples, colours)

    def _frame_edges(self) -> list[int]:
        """Where each frame's fragments start, and the last one's end. Empty for a bare frame."""
        stream = self._stream
        stream.seek(self._place.start)
        if stream.read(len(ITEM)) != ITEM:
            return []
        stream.seek(self._place.start)
        parse_basic_offsets(stream)
        first = stream.tell()
        stream.seek(self._place.start)
        frames = generate_fragmented_frames(stream, number_of_frames=self._count)
        lengths = (sum(ITEM_HEADER_BYTES + len(part) for part in frame) for frame in frames)
        edges = list(accumulate(lengths, initial=first))
        stream.seek(edges[-1])
        is_whole = self._place.length or stream.read(len(DELIMITER)) == DELIMITER
        if len(edges) <= self._count or not is_whole:
            raise UnreadableImage(TRUNCATED)
        return edges

    def _encoded(self, index: int) -> bytes:
        with self._lock:
            if self._edges:
                self._stream.seek(self._edges[index])
                items = self._stream.read(self._edges[index + 1] - self._edges[index])
                return b"".join(generate_fragments(items))
            self._stream.seek(self._place.start)
            return self._stream.read(self._place.length or -1)

    def _decoded(self, index: int, side_px: int | None) -> Image.Image:
        frame, colours = self._encoded(index), self._options["photometric_interpretation"]
        if self._syntax == uid.RLELossless:
            options: dict[str, Any] = self._options | {"number_of_frames": 1}
            if colours == HALF_CHROMA:
                options["photometric_interpretation"] = "RGB"
            samples, _ = get_decoder(self._syntax).as_array(
                encapsulate([frame]), index=0, raw=True, **options
            )
            return self._shown(samples, colours)
        stream = read_codestream(frame, is_labelled_2000=self._syntax in JPEG_2000_SYNTAXES)
        check_size(stream.width, stream.height, self._count)
        if stream.channels not in (1, 3) or stream.bits > 16:
            raise UnreadableImage(UNUSUAL.format(stream.channels, stream.bits))
        if self._count > 1 and not self._edges:
            raise UnreadableImage("the DICOM file is damaged: its frames cannot be told apart")
        if stream.codec == Codec.LOSSY_JPEG:
            # The stream knows its own colour space and layout; the tags are often wrong.
            if stream.bits == 8:
                image = decode_jpeg(frame, side_px)
                image.info[FULL_SIZE] = stream.width, stream.height
                return image
            colours = "RGB"
        is_plain = colours != "PALETTE COLOR" and not self._options["pixel_representation"]
        if side_px and is_plain and (reduced := stream.reduced_samples(side_px)) is not None:
            image = self._shown(reduced, colours)
            image.info[FULL_SIZE] = stream.width, stream.height
            return image
        samples = stream.samples()
        if self._options["pixel_representation"] and samples.dtype.kind == "u":
            spare = 8 * samples.itemsize - stream.bits  # JPEG knows no sign
            samples = (samples << spare).view(f"i{samples.itemsize}") >> spare
        return self._shown(samples, colours)

    def _shown(self, samples: Pixels, colours: str) -> Image.Image:
        if colours == "PALETTE COLOR":
            samples = apply_color_lut(samples, self._dataset)
        is_grey_scan = self._header.is_tomography and samples.ndim == 2
        samples = stretched(samples) if is_grey_scan else to_eight_bits(samples)
        # A decompressor may convert the samples and leave the tag, or the other way about.
        if samples.ndim == 3 and (
            colours == "YBR_FULL" or (colours in (HALF_CHROMA, "RGB") and looks_like_ybr(samples))
        ):
            size = samples.shape[1], samples.shape[0]
            return Image.frombytes("YCbCr", size, samples.tobytes()).convert("RGB")
        return Image.fromarray(samples)
