"""The ways in which cameras, phones and editors save, frame and size one photograph."""

import io
from collections.abc import Callable
from typing import Any

import cv2
import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageDraw, ImageOps
from pydicom import uid

from demo.camera import file_of, photograph

Framing = Callable[[Image.Image], Image.Image]
Saving = Callable[[Image.Image], bytes]


def saved(image: Image.Image, kind: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def _scaled(factor: float) -> Framing:
    return lambda image: ImageOps.scale(image, factor, Image.Resampling.LANCZOS)


def _margins(across: float, down: float, colour: str = "black") -> Framing:
    return lambda image: ImageOps.expand(
        image, (round(across * image.width), round(down * image.height)), colour
    )


def _off_centre(image: Image.Image) -> Image.Image:
    return ImageOps.expand(image, (image.width // 3, 7, 0, image.height // 9))


def _captioned(image: Image.Image) -> Image.Image:
    framed = _margins(0.25, 0)(image)
    size = image.width // 40
    ImageDraw.Draw(framed).text((size, size), "DOE, JANE\n2027-01-02", "white", font_size=size)
    return framed


def _turned(image: Image.Image) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return saved(image.transpose(Image.Transpose.ROTATE_90), "JPEG", quality=92, exif=exif)


def _wide_gamut(image: Image.Image) -> bytes:
    profile = imagecodecs.cms_profile("adobergb")
    source = ImageCms.createProfile("sRGB")
    converted = ImageCms.profileToProfile(image, source, io.BytesIO(profile))
    return saved(converted, "TIFF", icc_profile=profile)


def _deep(extension: str, factor: int) -> Saving:
    def save(image: Image.Image) -> bytes:
        return cv2.imencode(extension, np.asarray(image)[..., ::-1] * np.uint16(factor))[
            1
        ].tobytes()

    return save


def _dicom_16_bit(image: Image.Image) -> bytes:
    dataset = photograph(
        saved(image, "JPEG"), SOPClassUID=uid.OphthalmicPhotography16BitImageStorage
    )
    del dataset.PixelData
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.set_pixel_data(np.asarray(image) * np.uint16(16), "RGB", 16)
    return file_of(dataset)


FRAMINGS: dict[str, Framing] = {
    "as it is": lambda image: image,
    "three quarters the size": _scaled(0.75),
    "1.7 times the size": _scaled(1.7),
    "black margins, 3:2": _margins(0.25, 0),
    "black margins all round": _margins(0.1, 0.15),
    "white margins": _margins(0.1, 0.1, "white"),
    "off centre": _off_centre,
    "a caption in the margin": _captioned,
}
SAVINGS: dict[str, Saving] = {
    "BMP": lambda image: saved(image, "BMP"),
    "JPEG, quality 75": lambda image: saved(image, "JPEG", quality=75),
    "progressive JPEG": lambda image: saved(image, "JPEG", quality=95, progressive=True),
    "JPEG, turned by EXIF": _turned,
    "CMYK JPEG": lambda image: saved(image.convert("CMYK"), "JPEG", quality=95),
    "WebP, quality 85": lambda image: saved(image, "WEBP", quality=85, method=0),
    "AVIF, quality 75": lambda image: saved(image, "AVIF", quality=75, speed=10),
    "PNG with alpha": lambda image: saved(image.convert("RGBA"), "PNG", compress_level=1),
    "TIFF in Adobe RGB": _wide_gamut,
    "16-bit PNG": _deep(".png", 257),
    "12 bits in a 16-bit TIFF": _deep(".tif", 16),
    "DICOM, JPEG": lambda image: file_of(photograph(saved(image, "JPEG", quality=90))),
    "DICOM, 12 bits in 16": _dicom_16_bit,
}
