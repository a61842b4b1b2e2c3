"""The CC0 photograph, changed and saved in many ways."""

import io

from PIL import Image, ImageOps

from demo.camera import retina_jpeg

DISC = (222, 645)
"""The centre of its optic disc, which is about 205 of its 1411 pixels across."""


def retina_image():
    return Image.open(io.BytesIO(retina_jpeg())).convert("RGB")


def saved(image, kind="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **{"quality": 95} | options if kind == "JPEG" else options)
    return buffer.getvalue()


def right_eye_jpeg():
    return saved(ImageOps.mirror(retina_image()))


def file_of(dataset):
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()
