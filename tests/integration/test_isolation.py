"""Decoding in child processes, and decoding when memory is short."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from benchmarks import faulty_decoder
from benchmarks.faulty_decoder import fatal_jpeg
from demo.camera import photograph, volume
from ocuscreen.domain.errors import UnreadableImage
from ocuscreen.domain.findings import Finding
from ocuscreen.imaging import codestream, isolation
from ocuscreen.imaging.decode import decode
from ocuscreen.imaging.file import File
from ocuscreen.imaging.isolation import Decoders, IsolatedFile
from ocuscreen.reports.overlay import draw_overlay
from ocuscreen.workflows.archive import Archive
from tests.pictures import file_of, retina_image, saved
from tests.scans import drawn, public_scans

CAPPED = """
import pathlib, resource, sys
import ocuscreen.imaging.pixel_data
from ocuscreen.imaging.decode import decode

pages = int(pathlib.Path("/proc/self/statm").read_text().split()[0])
for mib in sys.argv[2:]:
    cap = pages * resource.getpagesize() + int(mib) * 2**20
    resource.setrlimit(resource.RLIMIT_AS, (cap, resource.RLIM_INFINITY))
    try:
        print(decode(pathlib.Path(sys.argv[1])).width)
    except Exception as error:
        print("memory" if isinstance(error, MemoryError) else error)
"""


@pytest.fixture
def opened(tmp_path):
    def opened(content):
        (path := tmp_path / str(hash(content))).write_bytes(content)
        return IsolatedFile.of("x", path)

    return opened


def test_a_child_gives_the_same_pixels_and_frames(opened, retina):
    scans = [np.roll(drawn(), 40 * n, axis=0) for n in range(3)]
    for content in retina, file_of(volume(scans[:1])), file_of(volume(scans)):
        there, here = opened(content).picture(), File.of("x", content).picture()
        assert (there.width, there.spacing_um) == (here.width, here.spacing_um)
        assert np.array_equal(there.pixels, here.pixels)
        assert np.array_equal(list(there.frames), list(here.frames))


def test_a_file_that_hangs_a_decoder_is_given_up_and_the_others_go_on(opened, retina, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", faulty_decoder.environment()["PYTHONPATH"])
    monkeypatch.setattr(isolation, "decoders", Decoders())
    hanging = opened(fatal_jpeg("hang"))
    with monkeypatch.context() as patch, ThreadPoolExecutor() as pool:
        patch.setattr(isolation, "LIMIT_SECONDS", 0.5)
        assert "hangs" in str(pool.submit(hanging.picture).exception())
    assert opened(retina).picture().width == 1411
    monkeypatch.setattr(isolation, "LIMIT_SECONDS", 3600)
    with pytest.raises(UnreadableImage, match="hangs"):  # it is not tried again
        hanging.picture()


def as_jpeg_2000(samples, **options):
    dataset = photograph(saved(Image.new("RGB", (8, 8))))
    is_grey, bits = samples.ndim == 2, 8 * samples.itemsize
    dataset.Rows, dataset.Columns = samples.shape[:2]
    dataset.SamplesPerPixel = 1 if is_grey else 3
    dataset.PhotometricInterpretation = "MONOCHROME2" if is_grey else "YBR_RCT"
    dataset.BitsAllocated = dataset.BitsStored = bits
    dataset.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
    if options:
        encoded = saved(Image.fromarray(samples), "JPEG2000", no_jp2=True, **options)
    else:
        encoded = imagecodecs.jpeg2k_encode(samples, codecformat="j2k", resolutions=4)
    dataset.PixelData = encapsulate([encoded])
    return file_of(dataset)


@pytest.mark.parametrize(
    ("size", "change", "options"),
    [
        ((800, 800), lambda rgb: rgb, {}),
        ((801, 803), lambda rgb: rgb, {}),
        ((800, 800), lambda rgb: rgb, {"tile_size": (128, 128)}),
        ((800, 800), lambda rgb: rgb, {"num_resolutions": 1}),
        ((800, 800), lambda rgb: rgb.astype(np.uint16) << 8, {}),
        ((800, 800), lambda rgb: rgb.astype(np.uint16) << 4, {}),
        ((800, 800), lambda rgb: rgb[..., 0].astype(np.uint16) << 4, {}),
        ((800, 800), lambda rgb: rgb[..., 0].astype(np.uint16) << 8, {}),
    ],
    ids=[
        "plain",
        "odd",
        "tiled",
        "one resolution",
        "deep",
        "overstated depth",
        "overstated grey",
        "deep grey",
    ],
)
def test_a_reduced_jpeg_2000_is_the_same_picture(monkeypatch, size, change, options):
    file = File.of("x", as_jpeg_2000(change(np.asarray(retina_image().resize(size))), **options))
    whole = file.picture(200)
    monkeypatch.setattr(codestream, "REDUCED_ABOVE_PIXELS", 0)
    reduced = file.picture(200)
    assert (reduced.width, reduced.height, reduced.pixels.shape) == (*size, whole.pixels.shape)
    assert np.abs(reduced.pixels.astype(int) - whole.pixels).mean() < 4


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds to a memory cap")
def test_a_large_jpeg_2000_needs_little_memory_and_too_little_is_not_called_damage(tmp_path):
    (tmp_path / "x").write_bytes(as_jpeg_2000(np.full((3000, 4000, 3), 99, np.uint8)))
    command = [sys.executable, "-c", CAPPED, tmp_path / "x", "4", "8", "80"]
    # Decoded whole, its samples alone would take OpenJPEG 144 MB.
    assert subprocess.check_output(command, text=True).split() == ["memory", "memory", "4000"]


@pytest.mark.parametrize("modality", ["fundus", "oct"])
def test_our_overlay_is_known_by_its_pixels_under_any_tags(look, retina, tmp_path, modality):
    content = (
        retina if modality == "fundus" else saved(Image.fromarray(public_scans("DRUSEN")[0]), "PNG")
    )
    overlay = draw_overlay(decode(content), look(content), Finding.AMD)
    for name, picture in {"ours": overlay, "theirs": retina_image().resize(overlay.size)}.items():
        rewritten = photograph(
            saved(picture, quality=75), SOPClassUID=uid.SecondaryCaptureImageStorage
        )
        (tmp_path / name).write_bytes(file_of(rewritten))
    ours, theirs = Archive(None, None).received([(n, tmp_path / n) for n in ("ours", "theirs")])
    assert (ours.header.is_ours, "ocuscreen's own" in ours.why_not_screened) == (True, True)
    assert (theirs.header.is_ours, theirs.why_not_screened) == (False, None)
