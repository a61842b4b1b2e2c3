"""Each file is read in a process that may grow by far less than its decoding would take."""

import json
import os
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from demo.camera import photograph, volume
from tests.pictures import SMALL, file_of, saved

CAP_MIB = 100
READER = """
import json, pathlib, resource, sys, time
import ocuscreen.imaging.pixel_data
from ocuscreen.imaging.file import File

pages = int(pathlib.Path("/proc/self/statm").read_text().split()[0])
cap = pages * resource.getpagesize() + int(sys.argv[2]) * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in pathlib.Path(sys.argv[1]).iterdir():
    start = time.process_time()
    try:
        picture = File.of("x", path).picture()
        outcome = f"{picture.width} x {picture.height} x {sum(1 for _ in picture.frames)}"
    except Exception as error:
        outcome = repr(error)
    print(json.dumps([path.name, outcome, time.process_time() - start]))
"""
PIXEL_DATA = b"\xe0\x7f\x10\x00"
FRAME = np.zeros((8, 8), np.uint8)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds to a memory cap")


def patched(data, marker, offset, value):
    at = data.index(marker) + offset
    return data[:at] + value + data[at + len(value) :]


def jpeg(side):
    return patched(saved(SMALL), b"\xff\xc0", 5, struct.pack(">2H", side, side))


def png(width, height):
    data = patched(saved(SMALL, "PNG"), b"IHDR", 4, struct.pack(">2I", width, height))
    return patched(data, b"IHDR", 17, zlib.crc32(data[12:29]).to_bytes(4))


def tiff(side):
    data = patched(saved(SMALL, "TIFF"), b"\x00\x01\x04\x00", 8, struct.pack("<I", side))
    return patched(data, b"\x01\x01\x04\x00", 8, struct.pack("<I", side))


def under_small_tags(frame, syntax):
    dataset = photograph(saved(SMALL), PixelData=encapsulate([frame]))
    dataset.file_meta.TransferSyntaxUID = syntax
    return file_of(dataset)


def inflating_to_a_gibibyte():
    dataset = volume([FRAME])
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    data = file_of(dataset)
    meta = data[: 144 + int.from_bytes(data[140:144], "little")]
    packer = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    return meta + (packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH)) * 1024


def with_empty_items(count):
    data = file_of(volume([FRAME], None))
    items = b"\xfe\xff\x00\xe0\0\0\0\0" * count
    groups = b"\x00\x52\x30\x92SQ\0\0" + len(items).to_bytes(4, "little") + items
    return data.replace(PIXEL_DATA, groups + PIXEL_DATA)


def sized(**tags):
    return file_of(volume([FRAME], **tags))


HUGE = struct.pack(">2H", 20000, 20000)
PAST_A_LIMIT = {
    "JPEG just past": lambda: jpeg(8100),
    "JPEG far past": lambda: jpeg(30000),
    "PNG": lambda: png(9000, 9000),
    "PNG one pixel wide": lambda: png(1, 60_000_000),
    "TIFF": lambda: tiff(9000),
    "BMP": lambda: patched(saved(SMALL, "BMP"), b"BM", 18, struct.pack("<2I", 9000, 9000)),
    "WebP": lambda: patched(saved(SMALL, "WEBP"), b"RIFF", 26, struct.pack("<2H", 16000, 16000)),
    "lossless WebP": lambda: patched(
        saved(SMALL, "WEBP", lossless=True), b"RIFF", 21, b"\xff\xff\xff\x0f"
    ),
    "AVIF": lambda: patched(saved(SMALL, "AVIF"), b"ispe", 8, struct.pack(">2I", 9000, 9000)),
    "DICOM": lambda: sized(Rows=9000, Columns=9000),
    "too many frames": lambda: sized(NumberOfFrames=1025),
    "too large a volume": lambda: sized(NumberOfFrames=1000, Rows=2000, Columns=2000),
    "JPEG in DICOM": lambda: under_small_tags(jpeg(20000), uid.JPEGBaseline8Bit),
    "JPEG-LS in DICOM": lambda: under_small_tags(
        patched(bytes(imagecodecs.jpegls_encode(FRAME)), b"\xff\xf7", 5, HUGE), uid.JPEGLSLossless
    ),
    "JPEG 2000 in DICOM": lambda: under_small_tags(
        patched(saved(SMALL, "JPEG2000"), b"\xff\x4f\xff\x51", 8, struct.pack(">2I", 20000, 20000)),
        uid.JPEG2000,
    ),
    "deflated DICOM": inflating_to_a_gibibyte,
    "a million items": lambda: with_empty_items(1_000_000),
    "too many bytes": lambda: saved(SMALL),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, make in PAST_A_LIMIT.items():
        (folder / name).write_bytes(make())
    os.truncate(folder / "too many bytes", 512 * 2**20 + 1)
    (folder / "50 megapixels").write_bytes(saved(SMALL.resize((8688, 5792), 0), quality=50))
    length = 512 * 1024 * 1000
    large = sized(NumberOfFrames=512, Rows=1024, Columns=1000)
    (folder / "volume").write_bytes(patched(large, PIXEL_DATA, 8, length.to_bytes(4, "little")))
    os.truncate(folder / "volume", len(large) - FRAME.size + length)
    broken = patched(file_of(photograph(saved(SMALL))), PIXEL_DATA, 28, b"\xf0\xff\xff\xff")
    (folder / "a damaged length").write_bytes(broken)
    said = subprocess.check_output([sys.executable, "-c", READER, folder, str(CAP_MIB)], text=True)
    return {name: rest for name, *rest in map(json.loads, said.splitlines())}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_past_a_limit_the_refusal_is_quick_and_comes_before_the_decode(outcomes, name):
    outcome, cpu_seconds = outcomes[name]
    assert outcome.startswith("TooLarge")
    assert cpu_seconds < (10 if name == "deflated DICOM" else 1)  # that is inflated to the limit


def test_the_largest_that_users_bring_is_read_within_the_cap(outcomes):
    assert outcomes["50 megapixels"][0] == "8688 x 5792 x 0"
    assert outcomes["volume"][0] == "1000 x 1024 x 512"


def test_a_damaged_length_reserves_no_memory(outcomes):
    assert outcomes["a damaged length"][0].startswith("UnreadableImage")
