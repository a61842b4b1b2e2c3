"""The CC0 photograph, changed and saved in many ways."""

import io

import numpy as np
from PIL import Image, ImageOps
from pydicom import Dataset, uid

from demo.camera import file_of as file_of
from demo.camera import photograph, retina_jpeg
from ocuscreen.imaging.decode import decode

DISC = (222, 645)
"""The centre of its optic disc, which is about 205 of its 1411 pixels across."""


def retina_image():
    return Image.open(io.BytesIO(retina_jpeg())).convert("RGB")


SMALL = retina_image().resize((240, 240)).crop((0, 20, 240, 220))


def assert_is_the_picture(content):
    picture = decode(content)
    assert (picture.width, picture.height) == SMALL.size
    assert np.abs(picture.pixels.astype(int) - np.asarray(SMALL)).mean() < 3


def saved(image, kind="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **{"quality": 95} | options if kind == "JPEG" else options)
    return buffer.getvalue()


def right_eye_jpeg():
    return saved(ImageOps.mirror(retina_image()))


def uncompressed(samples, colours="RGB", **attributes):
    """A DICOM photograph of these very samples, whatever its tags then claim."""
    dataset = photograph(saved(Image.new("RGB", samples.shape[1::-1])))
    del dataset.PixelData
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.set_pixel_data(samples, colours, 8 * samples.itemsize)
    dataset.update(attributes)
    return dataset


def item(**attributes):
    """A DICOM sequence of one item."""
    dataset = Dataset()
    dataset.update(attributes)
    return [dataset]
