"""The running service, from C-STORE through to the delivered reports.

The sender and the PACS are DCMTK's, which take far less of the shared cores than Python's would.
"""

import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import cycle
from pathlib import Path

from pydicom import uid

from benchmarks.speed.client import post
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.served import serving
from benchmarks.speed.timing import ROUNDS, heading, load, megabytes, row, seconds_of, spread
from demo.camera import file_of, photograph
from demo.peers import LOOPBACK, Emr
from demo.service import Service, free_port, wait_for
from tests.outside import program_path

QUIET_SECONDS, SENDERS = 1, 4
Study = list[Path]


def dicom(inputs: Inputs) -> None:
    jpegs, count = inputs.jpegs("3"), inputs.count(100)
    quiet = dict.fromkeys(("study_quiet_seconds", "study_incomplete_seconds"), QUIET_SECONDS)
    with (
        tempfile.TemporaryDirectory() as camera,
        _pacs() as (pacs_url, archive),
        Emr() as emr,
        serving(pacs_url=pacs_url, emr_url=emr.url, **quiet) as service,
    ):
        study = partial(_study, Path(camera), cycle(jpegs))

        def held(kind: str) -> int:
            return sum(name.startswith(kind) for name in os.listdir(archive))  # noqa: PTH208

        def delay() -> float:
            expected = held("SR") + 1
            _push(service, [study()])
            return seconds_of(wait_for, lambda: held("SR") == expected) - QUIET_SECONDS

        def deliver(studies: list[Study]) -> None:
            expected, shares = held("SR") + len(studies), min(SENDERS, len(studies))
            load(lambda n: _push(service, studies[n::shares]), range(shares), shares, shares)
            wait_for(lambda: len(emr.received) == expected and held("SR") == expected)
            wait_for(lambda: b'queue="pacs"} 0.0' in service.fetch("/metrics"))

        first, delays, rates, ratios = delay(), [delay() for _ in range(2 * ROUNDS)], [], []
        for _ in range(ROUNDS):
            rates.append(2 * count / seconds_of(deliver, [study() for _ in range(count)]))
            posted = load(partial(post, service.url, service.key), jpegs, 8, count)
            ratios.append(rates[-1] / posted.rate)
        heading("C-STORE of pairs, through to the SR, the overlays and the ORU", "", "Target")
        row("Images a second", spread(rates), "")
        row("Over the REST rate", spread(ratios, 2), "at least 0.7")
        row("Overlays for each study", f"{held('SC') / held('SR'):.1f}", "")
        row("From a lone study going quiet to its SR, s", spread(delays, 2), "at most 2")
        row("The same for the first study after a start, s", f"{first:.2f}", "at most 2")
        row("Peak memory, MB", megabytes(service.process.pid, "VmHWM"), "under 1,000")


def _study(folder: Path, jpegs: Iterator[bytes]) -> Study:
    """Makes a new patient's study. A comment in each JPEG makes it a picture not seen before."""
    tags = {"StudyInstanceUID": uid.generate_uid(), "PatientID": uid.generate_uid()[-20:]}
    comment = b"\xff\xd8\xff\xfe\x00\x16" + tags["PatientID"].encode()
    paths = {side: folder / (tags["PatientID"] + side) for side in "RL"}
    for side, path in paths.items():
        jpeg = comment + next(jpegs)[2:]
        path.write_bytes(file_of(photograph(jpeg, ImageLaterality=side, **tags)))
    return list(paths.values())


def _dcmtk(program: str, *arguments: object) -> subprocess.Popen[bytes]:
    command = [program_path(program), *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | {"TCP_NODELAY": "1"})


def _push(service: Service, studies: list[Study]) -> None:
    paths = [path for study in studies for path in study]
    sender = _dcmtk("storescu", "-R", "--propose-jpeg8", LOOPBACK, service.dicom_port, *paths)
    assert sender.wait() == 0


@contextmanager
def _pacs() -> Iterator[tuple[str, str]]:
    """Runs a PACS, and gives its address and its folder, whose files are named by modality."""
    port = free_port()

    def listens() -> bool:
        with suppress(ConnectionError), socket.create_connection((LOOPBACK, port)):
            return True
        return False

    with (
        tempfile.TemporaryDirectory() as folder,
        _dcmtk("storescp", "--quiet", "--fork", "--bit-preserving", "-od", folder, port) as process,
    ):
        try:
            wait_for(listens)
            yield f"dicom://PACS@{LOOPBACK}:{port}", folder
        finally:
            process.terminate()
